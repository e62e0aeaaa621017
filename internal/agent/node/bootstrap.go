package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

var kubeadmCommands = map[wire.Bootstrap_Action][]string{
	wire.Bootstrap_ACTION_INIT:    {"init", "--config", kubeadmConfig, "--skip-token-print"},
	wire.Bootstrap_ACTION_RESTORE: {"init", "--config", kubeadmConfig, "--skip-token-print"},
	wire.Bootstrap_ACTION_JOIN:    {"join", "--config", kubeadmConfig},
}

// Bootstrap runs kubeadm. When it returns nil, the node survives a power cut.
func (n *Node) Bootstrap(ctx context.Context, order *wire.Bootstrap) error {
	if order.GetAction() == wire.Bootstrap_ACTION_SCRIPT {
		return n.runScript(ctx, order.GetScript())
	}

	arguments, known := kubeadmCommands[order.GetAction()]
	if !known {
		return fmt.Errorf("this agent does not know the bootstrap action %s: install a newer hostler-agent", order.GetAction())
	}

	var steps []step

	if address := order.GetVacantAddress(); address != "" {
		steps = append(steps, step{"checking the virtual IP", func(ctx context.Context) error { return n.checkVacant(ctx, address) }})
	}

	steps = append(steps, step{"writing kubeadm's files", func(context.Context) error { return n.writeFiles(order) }})

	if order.GetAction() == wire.Bootstrap_ACTION_RESTORE {
		steps = append(steps, step{"fetching the snapshot", func(ctx context.Context) error {
			data := n.etcdData(order.GetRebuildId())
			if err := n.stageSnapshot(ctx, data); err != nil {
				return err
			}

			return data.Swap()
		}})
	}

	if config := order.GetLocalKubeadmConfig(); len(config) > 0 {
		steps = append(steps, step{"writing kubeconfigs", func(ctx context.Context) error { return n.writeKubeconfigs(ctx, config) }})
	}

	steps = append(steps, step{"running kubeadm " + arguments[0], func(ctx context.Context) error { return n.runKubeadm(ctx, arguments) }})

	return n.perform(ctx, steps...)
}

// Abandon removes the join token after a run of kubeadm that did not succeed, and reports whether that started etcd.
func (n *Node) Abandon(context.Context) (etcdStarted bool, err error) {
	if n.claim().Changes.Network == nil {
		return false, nil
	}

	// A power cut can take the manifest and leave the data, which etcd flushes.
	etcdStarted = n.Files.Exists(etcdManifest) || n.Files.Exists(etcdFolder+"/member")

	return etcdStarted, errors.Join(n.removeCredentials(), n.flush())
}

// CleanUp takes away what a failed run of kubeadm left, down to containerd's data. Install prepares the next.
func (n *Node) CleanUp(ctx context.Context) error {
	return n.perform(ctx, step{"cleaning up after kubeadm", func(ctx context.Context) error {
		// Before this is recorded, no file has been written and kubeadm has not run.
		if n.claim().Changes.Network == nil {
			return nil
		}

		for _, undo := range []func(context.Context) error{n.stopContainers, n.unmount, n.cleanNetwork, n.removeAttempt} {
			if err := undo(ctx); err != nil {
				return err
			}
		}

		return n.flush()
	}})
}

func (n *Node) checkVacant(ctx context.Context, text string) error {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return fmt.Errorf("%q is not an IP address", text)
	}

	return n.CheckVacant(ctx, address)
}

// kubeadmIntent is what kubeadm and the kubelet change.
func (n *Node) kubeadmIntent() intent {
	return intent{
		folders:    kubeletFolders,
		byproducts: byproducts,
		// The bridge plugin turns on IPv6 forwarding when pods have such addresses.
		settings: slices.Concat(nodeSettings, n.forwardingSettings(ipv6Forwarding, "ipv6")),
	}
}

func (n *Node) writeFiles(order *wire.Bootstrap) error {
	planned := n.kubeadmIntent()

	for _, file := range order.GetFiles() {
		if err := n.checkPath(file.GetPath()); err != nil {
			return err
		}

		planned.files = append(planned.files, file.GetPath())
	}

	if err := n.record(planned); err != nil {
		return err
	}

	if err := n.recordNetwork(); err != nil {
		return err
	}

	for _, file := range order.GetFiles() {
		mode := fs.FileMode(file.GetMode()).Perm()
		if mode == 0 {
			mode = 0o600
		}

		if err := n.Files.Write(n.location(file.GetPath()), file.GetContent(), mode); err != nil {
			return err
		}
	}

	return n.Files.Write(kubeadmConfig, order.GetKubeadmConfig(), 0o600)
}

func (n *Node) checkPath(path string) error {
	if path != filepath.Clean(path) || !disk.Within(filepath.Dir(path), kubernetesFolder) {
		return fmt.Errorf("refusing to write %q, which is not a plain path below %s", path, kubernetesFolder)
	}

	top, topErr := n.Files.Resolve(kubernetesFolder)
	parent, parentErr := n.Files.Resolve(filepath.Dir(path))

	if err := errors.Join(topErr, parentErr); err != nil {
		return err
	}

	if !disk.Within(parent, top) {
		return fmt.Errorf("refusing to write %s, since a symbolic link leads it out of %s", path, kubernetesFolder)
	}

	return nil
}

func (n *Node) recordNetwork() error {
	if n.claim().Changes.Network != nil {
		return nil
	}

	baseline, err := n.System.SurveyFirewall()
	if err != nil {
		return err
	}

	original := &journal.Network{Namespaces: n.Files.List(namespaceFolder), Firewall: baseline}

	return n.change(func(changes *journal.Changes) { changes.Network = original })
}

// removeCredentials removes the files that hold the join token.
func (n *Node) removeCredentials() error {
	if file, given := n.claim().Changes.File(discoveryFile); given {
		if err := n.Files.Restore(file); err != nil {
			return err
		}
	}

	return n.removeConfigs()
}

func (n *Node) removeConfigs() error {
	return errors.Join(n.removeOwn(kubeadmConfig), n.removeOwn(localConfig), n.removeOwn(scriptFile))
}

// removeAttempt spares what the user put in /etc/kubernetes meanwhile, which may be the cure for the failure.
func (n *Node) removeAttempt(context.Context) error {
	claim := n.claim()
	folder, _ := claim.Changes.Folder(kubernetesFolder)

	for _, name := range kubeadmFiles {
		if err := n.clearAroundManaged(folder.Part(name)); err != nil {
			return err
		}
	}

	for _, file := range claim.Changes.Files {
		if disk.Within(file.Path, kubernetesFolder) {
			if err := n.Files.Restore(file); err != nil {
				return err
			}
		}
	}

	folders := []string{kubeletFolder, containerdRoot, containerdState, "/var/lib/cni", "/run/flannel", spareNetworkFolder}
	if claim.Install.Flannel {
		folders = append(folders, networkFolder)
	}

	// A member that joined may already be a voter. The data of a failed init never served anyone.
	if claim.Attempt.Init {
		folders = append(folders, etcdFolder)
	}

	return errors.Join(n.clear(folders...), n.removeCredentials())
}
