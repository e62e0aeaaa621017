package fleet

import (
	"maps"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/wire"
)

// Flaw is what is wrong with a file whose content ends in it. All but the first do their harm once the file has taken effect.
type Flaw string

// The flaws.
const (
	Sound         Flaw = ""
	Unwritable    Flaw = "cannot be written"
	BreaksKubelet Flaw = "breaks the kubelet"
	FailsCheck    Flaw = "fails the check"
	CutsOff       Flaw = "cuts the host off"
)

// The flaws that no agent can find, so that only the server can stop them.
const (
	HidesKubelet Flaw = "keeps the kubelet from the cluster"
	NeverBoots   Flaw = "keeps the host from booting"
)

// Flaws returns all that an agent rolls back by itself.
func Flaws() []Flaw { return []Flaw{Unwritable, BreaksKubelet, FailsCheck, CutsOff} }

// File is a managed file. Other kinds of item differ only on a real host.
type File struct {
	Content string
	item    *wire.Item
}

// Files are by path.
type Files map[string]File

// FilesOf returns those of a revision.
func FilesOf(revision *wire.Revision) Files {
	files := Files{}
	for _, item := range revision.GetItems() {
		files[item.GetFile().GetPath()] = File{Content: string(item.GetFile().GetContent()), item: item}
	}

	return files
}

// Has reports whether any file has the flaw.
func (f Files) Has(flaw Flaw) bool {
	for _, file := range f {
		if strings.HasSuffix(file.Content, string(flaw)) {
			return true
		}
	}

	return false
}

// Flawed reports whether any file does harm.
func (f Files) Flawed() bool {
	return slices.ContainsFunc(append(Flaws(), HidesKubelet, NeverBoots), f.Has)
}

// Differences returns the paths that are not the same in both, in order.
func (f Files) Differences(other Files) (paths []string) {
	for _, side := range []Files{f, other} {
		for path := range side {
			if f[path].Content != other[path].Content {
				paths = append(paths, path)
			}
		}
	}

	slices.Sort(paths)

	return slices.Compact(paths)
}

// set removes the path if the other files lack it.
func (f Files) set(path string, from Files) {
	if file, found := from[path]; found {
		f[path] = file
	} else {
		delete(f, path)
	}
}

// Standing is what an agent would report of its configuration at this instant, with the reboot request of its order.
type Standing struct {
	ClaimID, OrderID, Current, Desired string
	Reboot, Rebooted                   string
	State                              wire.ConfigReport_State
	Failed                             bool
}

// Settings are a host's node configuration since its last release.
type Settings struct {
	// Disk is what is written, and Active what programs have read.
	Disk, Active Files
	// Tampered has the paths that something else has ever changed. Rewritten is one that is changed after every boot.
	Tampered  map[string]bool
	Rewritten string

	Standing                   Standing
	Applies, Restarts, Reboots int

	kubeletBroken, kubeletHidden, cutOff bool
	// podsDown says that no kubelet has run since the boot, and so no etcd.
	podsDown bool
}

func newSettings() Settings {
	return Settings{Disk: Files{}, Active: Files{}, Tampered: map[string]bool{}}
}

// Lacks returns the paths at which the host is not as one that has only ever had these files, but for those that were tampered with.
func (s *Settings) Lacks(files Files) []string {
	paths := slices.Concat(s.Disk.Differences(files), s.Active.Differences(files))

	return slices.DeleteFunc(paths, func(path string) bool { return s.Tampered[path] })
}

// AwaitsBoot reports whether a change is on the disk that only a boot reads.
func (s *Settings) AwaitsBoot() bool {
	return slices.ContainsFunc(s.Disk.Differences(s.Active), func(path string) bool { return readAtBoot(s.effectAt(path)) })
}

func readAtBoot(effect *wire.Effect) bool { return effect.GetReboot() || effect.GetRebootBeforeJoin() }

func (s *Settings) effectAt(path string) *wire.Effect {
	if file, found := s.Disk[path]; found {
		return file.item.GetEffect()
	}

	return s.Active[path].item.GetEffect()
}

// activate has the files read whose effect matches.
func (h *Host) activate(matches func(*wire.Effect) bool) {
	settings := &h.Settings

	for _, path := range settings.Disk.Differences(settings.Active) {
		if matches(settings.effectAt(path)) {
			settings.Active.set(path, settings.Disk)
		}
	}

	if hidden := settings.Active.Has(HidesKubelet); hidden != settings.kubeletHidden {
		h.fleet.loop.Logf(h.Name, "has a kubelet that cannot reach the cluster: %t", hidden)
		settings.kubeletHidden, h.TroubledAt = hidden, h.fleet.loop.Elapsed()
		h.Touch()
	}

	broken, cutOff := settings.Active.Has(BreaksKubelet), settings.Active.Has(CutsOff)
	if broken != settings.kubeletBroken || cutOff != settings.cutOff {
		h.fleet.loop.Logf(h.Name, "has a broken kubelet: %t, is cut off by its files: %t", broken, cutOff)
		settings.kubeletBroken, settings.cutOff, settings.podsDown = broken, cutOff, settings.podsDown && broken
		h.Touch()
	}
}

// Paths returns those of the managed files, in order.
func (h *Host) Paths() []string { return slices.Sorted(maps.Keys(h.Settings.Disk)) }

// Tamper changes a managed file behind the agent's back.
func (h *Host) Tamper(path string) {
	if file, found := h.Settings.Disk[path]; found {
		h.fleet.loop.Logf("fault", "something changes %s on %s", path, h.Name)
		h.Settings.Disk[path], h.Settings.Tampered[path] = File{Content: "edited", item: file.item}, true
		h.Unlucky = true
		h.Touch()
	}
}

// Say notes where the host's agent stands.
func (h *Host) Say(standing Standing) {
	if before := h.Settings.Standing; standing != before {
		h.Settings.Standing = standing
		h.fleet.OnAct(Act{Deed: Reports, Host: h, Cluster: h.cluster(), Before: before})
	}
}
