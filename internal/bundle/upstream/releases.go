package upstream

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/bundle"
)

// cniPlugins names the release that holds all the reference CNI plugins.
const cniPlugins = "cni-plugins"

// Pins maps containerd, runc, cni-plugins, flannel, etcd, coredns or pause to a version.
type Pins map[string]string

var pinPattern = regexp.MustCompile(`^v?\d+\.\d+(\.\d+)?(-[0-9A-Za-z.]+)?$`)

// common holds the releases that do not depend on the Kubernetes version.
var common = Pins{
	bundle.ProgramContainerd: "v2.4.2",
	bundle.ProgramRunc:       "v1.5.3",
	cniPlugins:               "v1.10.0",
	bundle.ComponentFlannel:  "v0.28.11",
}

// kubeadmDefaults holds the images that kubeadm chooses in v1.33.4, v1.34.3, v1.35.0 and v1.36.3.
var kubeadmDefaults = map[string]Pins{
	"v1.33": {bundle.ComponentEtcd: "3.5.21-0", bundle.ComponentCoreDNS: "v1.12.0", bundle.ComponentPause: "3.10"},
	"v1.34": {bundle.ComponentEtcd: "3.6.5-0", bundle.ComponentCoreDNS: "v1.12.1", bundle.ComponentPause: "3.10.1"},
	"v1.35": {bundle.ComponentEtcd: "3.6.6-0", bundle.ComponentCoreDNS: "v1.13.1", bundle.ComponentPause: "3.10.1"},
	"v1.36": {bundle.ComponentEtcd: "3.6.8-0", bundle.ComponentCoreDNS: "v1.14.2", bundle.ComponentPause: "3.10.2"},
}

// choose returns the version of every release that goes with a Kubernetes version, each with a leading "v".
func choose(version string, pins Pins) (Pins, error) {
	minor := strings.Join(strings.Split(version, ".")[:2], ".")
	perMinor := []string{bundle.ComponentEtcd, bundle.ComponentCoreDNS, bundle.ComponentPause}
	known := slices.Concat(slices.Sorted(maps.Keys(common)), perMinor)

	for name, pinned := range pins {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("cannot pin %q; choose from %s", name, strings.Join(known, ", "))
		}

		if !pinPattern.MatchString(pinned) {
			return nil, fmt.Errorf("cannot pin %s to %q, which is not a version", name, pinned)
		}
	}

	chosen := Pins{}

	for _, layer := range []Pins{common, kubeadmDefaults[minor], pins} {
		for name, release := range layer {
			chosen[name] = "v" + strings.TrimPrefix(release, "v")
		}
	}

	if len(chosen) < len(known) {
		return nil, fmt.Errorf("this hostler does not know which images go with Kubernetes %s; look them up with "+
			"`kubeadm config images list` and pass --pin etcd=TAG,coredns=TAG,pause=TAG", minor)
	}

	return chosen, nil
}

// release is one download and the file in which its project publishes the digest.
type release struct {
	url          string
	checksumsURL string
	version      string
	// files are the bundle's files that it provides.
	files []string
	// packed means that the files are in a gzipped tar archive.
	packed bool
}

func (o Options) releases(versions Pins) []release {
	kubernetes := fmt.Sprintf("%s/release/%s/bin/linux/%s/", strings.TrimRight(o.Mirrors.Kubernetes, "/"), o.Version, o.Arch)
	gitHub := func(repository, project, asset string) string {
		return fmt.Sprintf("%s/%s/releases/download/%s/%s", strings.TrimRight(o.Mirrors.GitHub, "/"), repository, versions[project], asset)
	}

	// The static build runs on hosts whose C library is older than that of containerd's build machines.
	containerd := gitHub("containerd/containerd", bundle.ProgramContainerd, fmt.Sprintf(
		"containerd-static-%s-linux-%s.tar.gz", strings.TrimPrefix(versions[bundle.ProgramContainerd], "v"), o.Arch))
	plugins := gitHub("containernetworking/plugins", cniPlugins, fmt.Sprintf(
		"cni-plugins-linux-%s-%s.tgz", o.Arch, versions[cniPlugins]))

	return []release{
		{
			url: kubernetes + "kubeadm", checksumsURL: kubernetes + "kubeadm.sha256",
			version: o.Version, files: []string{bundle.ProgramKubeadm},
		},
		{
			url: kubernetes + "kubelet", checksumsURL: kubernetes + "kubelet.sha256",
			version: o.Version, files: []string{bundle.ProgramKubelet},
		},
		{
			url: containerd, checksumsURL: containerd + ".sha256sum", packed: true,
			version: versions[bundle.ProgramContainerd],
			files:   []string{bundle.ProgramContainerd, bundle.ProgramShim, bundle.ProgramCtr},
		},
		{
			url:          gitHub("opencontainers/runc", bundle.ProgramRunc, "runc."+o.Arch),
			checksumsURL: gitHub("opencontainers/runc", bundle.ProgramRunc, "runc.sha256sum"),
			version:      versions[bundle.ProgramRunc], files: []string{bundle.ProgramRunc},
		},
		{
			url: plugins, checksumsURL: plugins + ".sha256", packed: true,
			version: versions[cniPlugins], files: bundle.RequiredCNIPlugins(),
		},
	}
}
