package node

import (
	"context"
	"path/filepath"
	"slices"

	"hostler.dev/hostler/internal/agent/disk"
)

// StopContainers stops kubelet, containerd and all that they run, if the claim ever started them.
func (n *Node) StopContainers(ctx context.Context) error {
	if n.claim().Changes.Runtime == nil {
		return nil
	}

	return n.perform(ctx, step{"stopping containers", n.stopContainers})
}

// survey records a folder as it was before the node configuration, which comes before kubeadm, added to it.
func (n *Node) survey(path string) (disk.Folder, error) {
	folder, err := n.Files.Survey(path)
	managed := n.claim().Managed

	if managed.Added(folder.Location) && !folder.Mounted {
		return disk.Folder{Path: folder.Path, Location: folder.Location}, err
	}

	folder.Entries = slices.DeleteFunc(folder.Entries, func(entry string) bool { return entry != folder.Location && managed.Added(entry) })

	return folder, err
}

// clearAroundManaged clears a folder but for the files of the node configuration, and the way to them.
func (n *Node) clearAroundManaged(folder disk.Folder) error {
	folder.Entries = slices.Clone(folder.Entries)

	for _, file := range n.claim().Managed.Files {
		parent, err := n.Files.Resolve(filepath.Dir(file.Path))
		if err != nil {
			return err
		}

		for path := filepath.Join(parent, filepath.Base(file.Path)); path != "/"; path = filepath.Dir(path) {
			folder.Entries = append(folder.Entries, path)
		}
	}

	return n.Files.Clear(folder)
}

// originalSetting looks past what the node configuration has set.
func (n *Node) originalSetting(path string) string {
	if value, changed := n.claim().Managed.OriginalSetting(path); changed {
		return value
	}

	return n.Files.Text(path)
}
