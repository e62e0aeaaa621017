package journal

import "slices"

// Managed holds the first original of everything that a revision manages, for as long as one does.
// Each entry is stored before the change that it describes. None holds a file's content.
type Managed struct {
	Files []ManagedFile `json:"files,omitempty"`
	// Created lists, in order, folders that did not exist. They go again once they are empty.
	Created  []string         `json:"created,omitempty"`
	Keys     []KeyFile        `json:"keys,omitempty"`
	Settings []ManagedSetting `json:"settings,omitempty"`
	// Modules lists those that were not loaded.
	Modules []ManagedModule `json:"modules,omitempty"`
	Units   []ManagedUnit   `json:"units,omitempty"`

	// ReloadDue says that systemd may not have read which units are enabled.
	ReloadDue bool `json:"reloadDue,omitempty"`
	// Restarting lists units that may be at rest only because a restart did not end.
	Restarting []string `json:"restarting,omitempty"`
}

// ManagedFile is a path that a revision has a file for.
type ManagedFile struct {
	Path string `json:"path"`
	// Saved says that there was an original, of which there is a copy.
	Saved bool `json:"saved,omitempty"`
}

// KeyFile is an authorized_keys that has a block for a user.
type KeyFile struct {
	User string `json:"user"`
	Path string `json:"path"`
	// Created says that the file goes with the block, if it holds nothing else.
	Created bool `json:"created,omitempty"`
}

// ManagedSetting is a file in /proc/sys.
type ManagedSetting struct {
	Path string `json:"path"`
	// Original is the write that undoes the change. Some settings come back only through another.
	Original Setting `json:"original"`
	// ReadBack is how the kernel spells Written, if it does so in its own way.
	Written  string `json:"written,omitempty"`
	ReadBack string `json:"readBack,omitempty"`
}

// ManagedModule is a kernel module.
type ManagedModule struct {
	Name string `json:"name"`
	// Unlisted says that modprobe succeeds and the kernel still lists nothing by this name, as with an alias.
	Unlisted bool `json:"unlisted,omitempty"`
}

// ManagedUnit is the state that a unit had.
type ManagedUnit struct {
	Name string `json:"name"`
	// ID is the unit's own name, of which Name may be an alias. It is empty if the host had no such unit.
	ID      string `json:"id,omitempty"`
	Enabled bool   `json:"enabled,omitempty"`
	Active  bool   `json:"active,omitempty"`
	// Steered says that a revision has said whether it runs.
	Steered bool `json:"steered,omitempty"`
	// Ended says that it was started, and came to rest so soon that systemd kept no record of it.
	Ended bool `json:"ended,omitempty"`
}

// Paths lists the managed files and the folders that were made for them.
func (m Managed) Paths() []string {
	paths := slices.Clone(m.Created)
	for _, file := range m.Files {
		paths = append(paths, file.Path)
	}

	return paths
}

// Added reports whether there was nothing at a path before a revision.
func (m Managed) Added(path string) bool {
	return slices.Contains(m.Created, path) || slices.Contains(m.Files, ManagedFile{Path: path})
}

// OriginalSetting returns the value that a setting had before a revision changed it.
func (m Managed) OriginalSetting(path string) (string, bool) {
	index := slices.IndexFunc(m.Settings, func(setting ManagedSetting) bool { return setting.Original.Path == path })
	if index < 0 {
		return "", false
	}

	return m.Settings[index].Original.Value, true
}
