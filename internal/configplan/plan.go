// Package configplan works out the least that takes a host from one revision to another.
// The agent acts on it, and `hostler config diff` shows it.
package configplan

import (
	"maps"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/wire"
)

// The units whose restart puts a node at risk.
const (
	KubeletUnit    = "kubelet.service"
	ContainerdUnit = "containerd.service"
)

// Change is one item that differs. Before is nil for a new one, and After for one that goes.
type Change struct {
	Key           string
	Before, After *wire.Item
}

// Actions make written items take effect. The fields mean what those of a wire.Effect do.
// The lists are sorted, and no unit is in two of them. The agent stores them in its journal.
type Actions struct {
	DaemonReload bool     `json:"daemonReload,omitempty"`
	Reload       []string `json:"reload,omitempty"`
	Restart      []string `json:"restart,omitempty"`
	TryRestart   []string `json:"tryRestart,omitempty"`
	ResetKubelet bool     `json:"resetKubelet,omitempty"`
	Drain        bool     `json:"drain,omitempty"`
	// Reboot takes the place of the reloads and restarts.
	Reboot bool `json:"reboot,omitempty"`
}

// Changes compares two revisions, either of which may be nil. They come in the order of their keys.
func Changes(from, to *wire.Revision) []Change {
	before, after := byKey(from), byKey(to)

	all := maps.Clone(before)
	maps.Copy(all, after)

	var changes []Change

	for _, key := range slices.Sorted(maps.Keys(all)) {
		if before[key] == nil || after[key] == nil || !same(before[key], after[key]) {
			changes = append(changes, Change{Key: key, Before: before[key], After: after[key]})
		}
	}

	return changes
}

func byKey(revision *wire.Revision) map[string]*wire.Item {
	items := map[string]*wire.Item{}
	for _, item := range revision.GetItems() {
		items[Key(item)] = item
	}

	return items
}

// For returns what the changes need on a running node. What an item needed to take effect, it needs to lose it too.
func For(changes []Change) Actions {
	var all Actions

	for _, change := range changes {
		// The units of the old one may be going too.
		all = all.And(actionsOf(change.After.GetEffect())).And(actionsOf(change.Before.GetEffect()).Lenient())
	}

	return all
}

func actionsOf(effect *wire.Effect) Actions {
	reboot := effect.GetReboot() || effect.GetRebootBeforeJoin()

	return Actions{
		DaemonReload: effect.GetDaemonReload(), Reload: effect.GetReload(), Restart: effect.GetRestart(), TryRestart: effect.GetTryRestart(),
		ResetKubelet: effect.GetResetKubelet(), Drain: effect.GetDrain() || reboot, Reboot: reboot,
	}
}

// BeforeJoin returns what the changes need on a host that is no node yet.
func BeforeJoin(changes []Change, loaded func(module string) bool) Actions {
	actions := For(changes).Gentle()
	reboots := func(effect *wire.Effect) bool {
		return effect.GetRebootBeforeJoin() || effect.GetRebootIfLoaded() != "" && loaded(effect.GetRebootIfLoaded())
	}
	actions.Reboot = slices.ContainsFunc(changes, func(change Change) bool {
		return reboots(change.Before.GetEffect()) || reboots(change.After.GetEffect())
	})

	return actions
}

// And returns the actions that cover both.
func (a Actions) And(b Actions) Actions {
	restart := union(a.Restart, b.Restart, nil)
	tryRestart := union(a.TryRestart, b.TryRestart, restart)

	return Actions{
		DaemonReload: a.DaemonReload || b.DaemonReload,
		Restart:      restart, TryRestart: tryRestart, Reload: union(a.Reload, b.Reload, slices.Concat(restart, tryRestart)),
		ResetKubelet: a.ResetKubelet || b.ResetKubelet, Drain: a.Drain || b.Drain, Reboot: a.Reboot || b.Reboot,
	}
}

func union(a, b, except []string) []string {
	units := slices.DeleteFunc(slices.Concat(a, b), func(unit string) bool { return slices.Contains(except, unit) })
	if len(units) == 0 {
		return nil
	}

	slices.Sort(units)

	return slices.Compact(units)
}

// Lenient starts no unit that is missing or at rest.
func (a Actions) Lenient() Actions {
	a.Restart, a.TryRestart = nil, union(a.Restart, a.TryRestart, nil)

	return a
}

// Gentle leaves out what needs a drained node.
func (a Actions) Gentle() Actions {
	a.ResetKubelet, a.Drain, a.Reboot = false, false, false

	return a
}

// Units lists those that are reloaded or restarted.
func (a Actions) Units() []string { return slices.Concat(a.Reload, a.Restart, a.TryRestart) }

// Permit is what the agent needs from the server first.
func (a Actions) Permit() wire.Permit {
	switch units := a.Units(); {
	case a.Drain || a.Reboot:
		return wire.Permit_PERMIT_REBOOT
	case slices.Contains(units, KubeletUnit) || slices.Contains(units, ContainerdUnit):
		return wire.Permit_PERMIT_RESTART
	default:
		return wire.Permit_PERMIT_UNSPECIFIED
	}
}

// String says it in words.
func (a Actions) String() string {
	if a.Reboot {
		return "drain and reboot"
	}

	var parts []string

	if a.Drain {
		parts = append(parts, "drain")
	}

	if units := union(a.Restart, a.TryRestart, nil); len(units) > 0 {
		parts = append(parts, "restart "+strings.Join(units, ", "))
	}

	if len(a.Reload) > 0 {
		parts = append(parts, "reload "+strings.Join(a.Reload, ", "))
	}

	if len(parts) == 0 {
		return "no restart"
	}

	return strings.Join(parts, "; ")
}
