package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hostler.dev/hostler/internal/agent/journal"
)

// parallelFetches is enough to keep a network, a disk and containerd busy at once.
const parallelFetches = 3

const pinLabel = "io.cri-containerd.pinned"

var (
	programs   = []string{"kubeadm", "kubelet", "containerd", "containerd-shim-runc-v2", "ctr", "runc"}
	pluginName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
	imageName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$`)
)

// Install puts in place all that kubeadm needs. Run again, it checks and repairs.
func (n *Node) Install(ctx context.Context) error {
	claim := n.claim()
	n.Log.Print(fmt.Sprintf("installing Kubernetes %s for claim %s", claim.Install.KubernetesVersion, claim.ID))

	if err := n.perform(ctx, step{"checking the host", n.check}); err != nil {
		return err
	}

	// Pruning first frees the room that the new files need.
	if err := n.Cache.Prune(claim.Install.Artifacts()); err != nil {
		return fmt.Errorf("prune the cache: %w", err)
	}

	ctx, cancel := context.WithCancel(ctx)
	downloads := n.download(ctx, claim.Install.Artifacts())

	defer downloads.wait()
	defer cancel()

	return n.perform(ctx,
		step{"installing programs", func(context.Context) error { return n.installPrograms(downloads, claim.Install) }},
		step{"configuring the kernel", n.configureKernel},
		step{"starting containerd", n.startRuntime},
		step{"importing images", func(ctx context.Context) error { return n.importImages(ctx, downloads, claim.Install.Images) }},
	)
}

func (n *Node) check(context.Context) error {
	claim := n.claim()
	if err := validate(claim.Install); err != nil {
		return err
	}

	var messages []string

	for _, problem := range n.Inspector.Problems(claim) {
		if claim.ControlPlane || !problem.GetControlPlaneOnly() {
			messages = append(messages, problem.GetMessage())
		}
	}

	if len(messages) > 0 {
		return errors.New(strings.Join(messages, "; "))
	}

	return nil
}

func validate(install *journal.Install) error {
	var names []string
	for _, program := range install.Programs {
		names = append(names, program.Name)
	}

	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(programs))) {
		return fmt.Errorf("the bundle has the programs %q, but a node needs exactly %q", names, programs)
	}

	for _, plugin := range install.CNIPlugins {
		if !pluginName.MatchString(plugin.Name) {
			return fmt.Errorf("the bundle has a CNI plugin named %q, which is not a plain file name", plugin.Name)
		}
	}

	if !imageName.MatchString(install.SandboxImage) {
		return fmt.Errorf("the sandbox image %q is not an image reference", install.SandboxImage)
	}

	return nil
}

// installPrograms changes nothing until it has every file.
func (n *Node) installPrograms(downloads *downloads, install *journal.Install) error {
	sources := map[string]string{}
	planned := intent{folders: []string{pluginFolder}}

	for index, artifact := range slices.Concat(install.Programs, install.CNIPlugins) {
		path := filepath.Join(programFolder, artifact.Name)
		if index >= len(install.Programs) {
			path = filepath.Join(pluginFolder, artifact.Name)
		}

		source, err := downloads.path(artifact)
		if err != nil {
			return err
		}

		sources[path] = source
		planned.files = append(planned.files, path)
	}

	if err := n.record(planned); err != nil {
		return err
	}

	for _, path := range planned.files {
		if err := n.Files.Place(n.location(path), sources[path]); err != nil {
			return err
		}
	}

	return nil
}

func (n *Node) importImages(ctx context.Context, downloads *downloads, images []journal.Artifact) error {
	imports, ctx := errgroup.WithContext(ctx)
	imports.SetLimit(parallelFetches)

	for _, image := range images {
		imports.Go(func() error {
			archive, err := downloads.path(image)
			if err != nil {
				return err
			}

			// The label keeps kubelet from collecting an image that the host could not pull again.
			err = n.run(ctx, programFolder+"/ctr", "-n", "k8s.io", "images", "import",
				"--local", "--label", pinLabel+"=pinned", archive)
			if err != nil {
				return fmt.Errorf("%s: %w", image.Name, err)
			}

			return nil
		})
	}

	return imports.Wait()
}
