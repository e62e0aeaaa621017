package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
)

const (
	// startLimit is how long what was restarted may take to be ready.
	startLimit = 5 * time.Minute

	manifestFolder = kubernetesFolder + "/manifests"
	patchFolder    = kubernetesFolder + "/patches"
	spareManifests = kubernetesFolder + "/tmp/before-upgrade"
)

var manifests = []string{"etcd.yaml", "kube-apiserver.yaml", "kube-controller-manager.yaml", "kube-scheduler.yaml"}

// Fetch gets the files and imports the images. It changes nothing that runs.
func (n *Node) Fetch(ctx context.Context, files *journal.Install) error {
	if files.KubernetesVersion != "" {
		if err := validate(files); err != nil {
			return err
		}
	}

	ctx, cancel := context.WithCancel(ctx)
	downloads := n.download(ctx, files.Artifacts())

	defer downloads.wait()
	defer cancel()

	return n.perform(ctx, step{strings.TrimSpace("fetching images " + files.KubernetesVersion), func(ctx context.Context) error {
		for _, artifact := range files.Artifacts() {
			if _, err := downloads.path(artifact); err != nil {
				return err
			}
		}

		return errors.Join(n.importImages(ctx, downloads, files.Images), n.flush())
	}})
}

// Upgrade takes the node to the claim's Install: first what kubeadm manages, and then the kubelet, which may not be ahead of that.
func (n *Node) Upgrade(ctx context.Context) error {
	claim := n.claim()
	install := claim.Install
	n.Log.Print(fmt.Sprintf("upgrading from %s to %s", claim.Upgrade.From, install.KubernetesVersion))

	ctx, cancel := context.WithCancel(ctx)
	downloads := n.download(ctx, slices.Concat(install.Programs, install.CNIPlugins))

	defer downloads.wait()
	defer cancel()

	place := func(files *journal.Install) func(context.Context) error {
		return func(context.Context) error { return errors.Join(n.installPrograms(downloads, files), n.flush()) }
	}
	onlyKubeadm := slices.DeleteFunc(slices.Clone(install.Programs), func(program journal.Artifact) bool { return program.Name != "kubeadm" })

	return n.perform(ctx,
		step{"installing kubeadm", place(&journal.Install{Programs: onlyKubeadm})},
		step{"running kubeadm upgrade", n.runUpgrade},
		step{"installing programs", place(install)},
		step{"restarting containerd", n.restartRuntime},
		step{"restarting the kubelet", n.restartKubelet},
		step{"tidying up", n.tidyUpgrade},
	)
}

// runUpgrade skips kubeadm's checks. The server has made its own, and those of kubeadm would pull images and refuse a second try.
func (n *Node) runUpgrade(ctx context.Context) error {
	claim := n.claim()
	if !claim.ControlPlane {
		return n.run(ctx, kubeadm, "upgrade", "node", "--patches", patchFolder, "--skip-phases", "preflight")
	}

	if err := n.keepManifests(); err != nil {
		return err
	}

	// A try that was cut off may have left it restarting.
	if err := n.awaitStart(ctx, n.checkAPI); err != nil {
		return err
	}

	return n.run(ctx, kubeadm, "upgrade", "apply", claim.Install.KubernetesVersion, "--yes", "--patches", patchFolder,
		"--skip-phases", "preflight,addon")
}

// keepManifests copies each aside, or back if it is missing: kubeadm takes the old one away before it puts the new one in.
func (n *Node) keepManifests() error {
	for _, name := range manifests {
		from, to := filepath.Join(manifestFolder, name), filepath.Join(spareManifests, name)
		if n.Files.Text(from) == "" {
			from, to = to, from
		}

		if content := n.Files.Text(from); content != "" {
			if err := n.Files.Write(to, []byte(content+"\n"), 0o600); err != nil {
				return err
			}
		}
	}

	return nil
}

func (n *Node) restartKubelet(ctx context.Context) error {
	if err := errors.Join(n.flush(), n.run(ctx, "systemctl", "restart", kubeletUnit)); err != nil {
		return err
	}

	if err := n.awaitStart(ctx, n.KubeletHealthy); err != nil || !n.claim().ControlPlane {
		return err
	}

	return n.awaitStart(ctx, n.checkAPI)
}

func (n *Node) awaitStart(ctx context.Context, check func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()

	if err := await(limited, check); err != nil {
		return n.withUnitLog(ctx, fmt.Errorf("after %s, %w", startLimit, err), kubeletUnit)
	}

	return nil
}

// tidyUpgrade lets the kubelet collect the old images, and removes kubeadm's copy of etcd's data, which it would keep for ever.
func (n *Node) tidyUpgrade(ctx context.Context) error {
	claim := n.claim()

	for _, image := range claim.Upgrade.Spent {
		if imageName.MatchString(image) && claim.Install.Lacking([]journal.Artifact{{Name: image}}) != nil {
			_ = n.run(ctx, programFolder+"/ctr", "-n", "k8s.io", "images", "label", image, pinLabel+"=") // One that is gone needs nothing.
		}
	}

	folder, _ := claim.Changes.Folder(kubernetesFolder)

	return errors.Join(n.clearAroundManaged(folder.Part("tmp")), n.Cache.Prune(claim.Install.Artifacts()))
}
