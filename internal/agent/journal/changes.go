package journal

import (
	"slices"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/firewall"
)

// Changes holds the first original of everything that a claim may have changed.
// Each entry is stored before the change that it describes.
type Changes struct {
	Files   []disk.File   `json:"files,omitempty"`
	Folders []disk.Folder `json:"folders,omitempty"`
	// Created lists paths that did not exist, and that go again if they are empty.
	Created []string `json:"created,omitempty"`
	// Modules lists the kernel modules that were not loaded.
	Modules []string `json:"modules,omitempty"`
	// Settings are restored in this order, since writing one can reset later ones.
	Settings []Setting `json:"settings,omitempty"`
	// Runtime is set once containerd may have run.
	Runtime *Runtime `json:"runtime,omitempty"`
	// Network is set once kubelet may have run.
	Network *Network `json:"network,omitempty"`
}

// Setting is the value of a file in /proc/sys or /sys.
type Setting struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}

// Runtime is what there was before containerd first ran.
type Runtime struct {
	// Boot is the boot in which containerd's present data was begun.
	Boot string `json:"boot"`
	// Mounts lists the mount points in Kubernetes' folders, once for each mount.
	Mounts []string `json:"mounts,omitempty"`
}

// Network is what there was before kubelet first ran.
type Network struct {
	// Namespaces lists the named network namespaces.
	Namespaces []string          `json:"namespaces,omitempty"`
	Firewall   firewall.Baseline `json:"firewall"`
}

// File finds the original of a file.
func (c Changes) File(path string) (disk.File, bool) {
	index := slices.IndexFunc(c.Files, func(file disk.File) bool { return file.Path == path })
	if index < 0 {
		return disk.File{}, false
	}

	return c.Files[index], true
}

// Folder finds the original of a folder.
func (c Changes) Folder(path string) (disk.Folder, bool) {
	index := slices.IndexFunc(c.Folders, func(folder disk.Folder) bool { return folder.Path == path })
	if index < 0 {
		return disk.Folder{}, false
	}

	return c.Folders[index], true
}

// HasSetting reports whether the original of a setting is known.
func (c Changes) HasSetting(path string) bool {
	return slices.ContainsFunc(c.Settings, func(setting Setting) bool { return setting.Path == path })
}

// Covers reports whether path is a file of the claim, or lies in one of its folders.
func (c Changes) Covers(path string) bool {
	_, found := c.File(path)

	return found || slices.ContainsFunc(c.Folders, func(folder disk.Folder) bool { return disk.Within(path, folder.Path) })
}
