// Package stock installs upstream's own Cluster API on a cluster in the lab: its real programs, built from the pinned module,
// with the manifests of that module, through clusterctl. Only cert-manager is a stand-in.
package stock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hostler.dev/hostler/test/driver"
)

const (
	module = "sigs.k8s.io/cluster-api"
	// hostlerVersion is any of the series in metadata.yaml.
	hostlerVersion = "v0.1.0"
)

// provider is one of upstream's.
type provider struct {
	name, kind, label string
	// folder has its main package and its manifests.
	folder string
}

var providers = []provider{
	{"cluster-api", "CoreProvider", "cluster-api", "core"},
	{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "bootstrap/kubeadm"},
	{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "controlplane/kubeadm"},
}

// Repository is a folder from which clusterctl takes upstream's providers and Hostler.
type Repository struct {
	lab                      driver.Hostler
	checkout, folder         string
	source, version, program string
}

// Open builds what is not cached, and gives the lab the providers' images. The checkout's dist/ must have what `make provider` writes.
func Open(ctx context.Context, lab driver.Hostler, checkout, folder string) (*Repository, error) {
	r, err := locate(ctx, lab, checkout, folder)
	if err != nil {
		return nil, err
	}

	if r.program, err = r.run(ctx, "tool", "-n", module+"/cmd/clusterctl"); err != nil {
		return nil, err
	}

	settings := "providers:\n" + entry("hostler", "InfrastructureProvider", r.components("infrastructure-hostler", hostlerVersion))

	for _, each := range providers {
		if err := r.add(ctx, each); err != nil {
			return nil, fmt.Errorf("%s: %w", each.label, err)
		}

		settings += entry(each.name, each.kind, r.components(each.label, r.version))
	}

	return r, errors.Join(r.addHostler(filepath.Join(r.checkout, "dist")), os.WriteFile(r.settings(), []byte(settings), 0o600))
}

func locate(ctx context.Context, lab driver.Hostler, checkout, folder string) (*Repository, error) {
	var err, sourceErr, versionErr error

	r := &Repository{lab: lab, folder: folder}
	r.checkout, err = filepath.Abs(checkout)
	r.source, sourceErr = r.run(ctx, "list", "-m", "-f", "{{.Dir}}", module)
	r.version, versionErr = r.run(ctx, "list", "-m", "-f", "{{.Version}}", module)

	return r, errors.Join(err, sourceErr, versionErr)
}

func entry(name, kind, path string) string {
	return fmt.Sprintf("  - {name: %s, type: %s, url: %q}\n", name, kind, path)
}

func (r *Repository) settings() string { return filepath.Join(r.folder, "clusterctl.yaml") }

func (r *Repository) components(label, version string) string {
	return filepath.Join(r.folder, label, version, "infrastructure-components.yaml")
}

func (r *Repository) run(ctx context.Context, arguments ...string) (string, error) {
	var complaints bytes.Buffer

	command := exec.CommandContext(ctx, "go", arguments...)
	command.Dir, command.Env, command.Stderr = filepath.Join(r.checkout, "tools", "stock"), append(os.Environ(), "CGO_ENABLED=0"), &complaints

	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(arguments, " "), err, &complaints)
	}

	return strings.TrimSpace(string(output)), nil
}

func (r *Repository) build(ctx context.Context, each provider) (program, manifests string, err error) {
	program, buildErr := r.run(ctx, "tool", "-n", module+"/"+each.folder)
	manifests, err = r.lab.Run(ctx, "kubectl", "kustomize", filepath.Join(r.source, each.folder, "config", "default"))

	return program, manifests, errors.Join(buildErr, err)
}

func (r *Repository) add(ctx context.Context, each provider) error {
	program, manifests, buildErr := r.build(ctx, each)
	metadata, metadataErr := os.ReadFile(filepath.Join(r.source, "metadata.yaml"))

	path := r.components(each.label, r.version)
	if err := errors.Join(buildErr, metadataErr, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}

	return errors.Join(
		os.WriteFile(path, []byte(manifests), 0o600), os.WriteFile(filepath.Join(filepath.Dir(path), "metadata.yaml"), metadata, 0o600),
		r.loadImage(ctx, program, manifests),
	)
}

func (r *Repository) addHostler(dist string) error {
	path := r.components("infrastructure-hostler", hostlerVersion)
	if _, err := os.Stat(filepath.Join(dist, filepath.Base(path))); err != nil {
		return fmt.Errorf("%w; run `make provider`", err)
	}

	return errors.Join(os.MkdirAll(filepath.Dir(filepath.Dir(path)), 0o700), os.Symlink(dist, filepath.Dir(path)))
}

// Clusterctl runs it in the network of the lab's server, from which nothing leads out. Variables are NAME=VALUE.
func (r *Repository) Clusterctl(ctx context.Context, variables []string, arguments ...string) (string, error) {
	command := append([]string{"lab", "exec", "server", "--", "env", "HOME=" + r.folder, "CLUSTERCTL_DISABLE_VERSIONCHECK=true"}, variables...)

	return r.lab.Run(ctx, append(append(command, r.program, "--config", r.settings()), arguments...)...)
}

// Init is `clusterctl init` with all four providers. The kubeconfigs are the same cluster's, for outside the lab and for inside.
func (r *Repository) Init(ctx context.Context, outside, inside string, variables ...string) error {
	certificates, err := newCertManager(ctx, outside)
	if err != nil {
		return err
	}

	_, err = r.Clusterctl(ctx, variables, "init", "--kubeconfig", inside, "--core", "cluster-api:"+r.version,
		"--bootstrap", "kubeadm:"+r.version, "--control-plane", "kubeadm:"+r.version, "--infrastructure", "hostler:"+hostlerVersion)
	if err != nil {
		return err
	}

	return certificates.issue(ctx)
}
