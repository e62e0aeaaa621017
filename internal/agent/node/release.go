package node

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
)

// Release undoes every step that began. It needs none of the programs that were installed.
func (n *Node) Release(ctx context.Context) error {
	claim := n.claim()
	changes := claim.Changes
	n.Log.Print("releasing claim " + claim.ID)

	var steps []step

	if changes.Runtime != nil {
		steps = append(steps, step{"stopping containers", n.stopContainers}, step{"unmounting volumes", n.unmount})
	}

	if changes.Network != nil {
		steps = append(steps, step{"removing the pod network", n.cleanNetwork})
	}

	if len(changes.Settings) > 0 || len(changes.Modules) > 0 {
		steps = append(steps, step{"restoring kernel settings", n.restoreKernel})
	}

	if len(changes.Files) > 0 {
		steps = append(steps, step{"restoring files", n.restoreFiles})
	}

	if err := n.perform(ctx, steps...); err != nil {
		return err
	}

	// The journal forgets the originals first, so that a repeat never looks for a backup that is gone.
	if err := n.change(func(changes *journal.Changes) { *changes = journal.Changes{} }); err != nil {
		return err
	}

	return n.removeOwn(backupFolder)
}

// stopContainers kills by cgroup, which works as well when containerd is dead.
func (n *Node) stopContainers(ctx context.Context) error {
	for _, unit := range []string{kubeletUnit, containerdUnit} {
		if err := n.stop(ctx, unit); err != nil {
			return err
		}
	}

	// The shims go first, so that none starts a container in a group that was just emptied.
	if err := n.System.RemoveCgroups(ctx, "system.slice/"+containerdUnit); err != nil {
		return err
	}

	if n.claim().Changes.Network == nil {
		return nil
	}

	if err := n.System.RemoveCgroups(ctx, "kubepods.slice", "kubepods"); err != nil {
		return err
	}

	// systemd remembers the slices that kubelet asked for, and would make their groups again.
	if err := n.stop(ctx, "kubepods.slice"); err != nil {
		return err
	}

	return n.System.RemoveCgroups(ctx, "kubepods.slice")
}

// unmount detaches what containerd and kubelet mounted. A disk of the user's elsewhere in their folders stays.
func (n *Node) unmount(context.Context) error {
	changes := n.claim().Changes
	kubelet, kubeletRan := changes.Folder(kubeletFolder)

	var places []string

	for _, path := range []string{containerdRoot, containerdState} {
		if folder, recorded := changes.Folder(path); recorded {
			places = append(places, folder.Location)
		}
	}

	if kubeletRan {
		places = append(places, kubelet.Part("pods").Location, kubelet.Part("plugins").Location)
	}

	mounts, err := n.System.Mounts()
	if err != nil {
		return err
	}

	original := slices.Clone(changes.Runtime.Mounts)

	var added []string

	for _, mount := range mounts {
		if index := slices.Index(original, mount.Point); index >= 0 {
			original = slices.Delete(original, index, index+1)

			continue
		}

		// kubelet binds its folder onto itself where that is not on a shared mount.
		selfBound := kubeletRan && mount.Point == kubelet.Location && mount.SelfBound
		holds := func(place string) bool { return disk.Within(filepath.Dir(mount.Point), place) }

		if selfBound || slices.ContainsFunc(places, holds) {
			added = append(added, mount.Point)
		}
	}

	// Parents go first, and take their children along without touching the mounts that those were bound from.
	slices.Sort(added)

	for _, point := range added {
		if err := n.System.Unmount(point); err != nil {
			return err
		}
	}

	return nil
}

func (n *Node) cleanNetwork(context.Context) error {
	original := n.claim().Changes.Network

	if err := n.System.RemoveLinks(inspect.PodLinks()...); err != nil {
		return err
	}

	for _, name := range n.Files.List(namespaceFolder) {
		if !strings.HasPrefix(name, "cni-") || slices.Contains(original.Namespaces, name) {
			continue
		}

		path := filepath.Join(namespaceFolder, name)
		if err := n.System.Unmount(path); err != nil {
			return err
		}

		if err := n.Files.RemoveEmpty(path); err != nil {
			return err
		}
	}

	return n.System.CleanFirewall(original.Firewall)
}

func (n *Node) restoreFiles(ctx context.Context) error {
	changes := n.claim().Changes

	for _, file := range slices.Backward(changes.Files) {
		if err := n.Files.Restore(file); err != nil {
			return err
		}
	}

	for _, folder := range changes.Folders {
		if err := n.Files.Clear(folder); err != nil {
			return err
		}
	}

	// The list is sorted, so backwards a folder comes after its content.
	for _, location := range slices.Backward(changes.Created) {
		if err := n.Files.RemoveEmpty(location); err != nil {
			return err
		}
	}

	if changes.Runtime != nil {
		if err := n.run(ctx, "systemctl", "daemon-reload"); err != nil {
			return err
		}

		// As patterns, the names match nothing rather than fail when a unit is already forgotten.
		err := n.run(ctx, "systemctl", "reset-failed", "containerd.servic[e]", "kubelet.servic[e]", "cri-containerd-*.scope")
		if err != nil {
			return err
		}
	}

	if err := n.removeConfigs(); err != nil {
		return err
	}

	return n.flush()
}

// clear returns recorded folders to what they held before.
func (n *Node) clear(paths ...string) error {
	for _, path := range paths {
		if folder, recorded := n.claim().Changes.Folder(path); recorded {
			if err := n.clearAroundManaged(folder); err != nil {
				return err
			}
		}
	}

	return nil
}

// removeOwn removes a file or folder of the agent's state.
func (n *Node) removeOwn(path string) error {
	location, err := n.Files.Resolve(path)
	if err != nil {
		return err
	}

	if err := n.Files.Clear(disk.Folder{Location: location}); err != nil {
		return err
	}

	// This finds a draft that a crash left beside it.
	return n.Files.Restore(disk.File{Location: location})
}
