package revision

import (
	"path"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

var (
	// runningTypes are those of the units that are restarted when they change.
	runningTypes = []string{".service", ".socket", ".timer", ".path", ".mount", ".automount", ".swap"}
	// groupingTypes would take all of their units down in a restart.
	groupingTypes = []string{".target", ".slice"}
)

// UnitTypes lists the endings that a unit's name may have.
func UnitTypes() []string { return slices.Concat(runningTypes, groupingTypes) }

// IsTemplate reports whether a unit cannot run itself, as getty@.service.
func IsTemplate(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, path.Ext(name)), "@")
}

// UnitName completes a name in onChange as systemctl would.
func UnitName(name string) string {
	if slices.Contains(UnitTypes(), path.Ext(name)) {
		return name
	}

	return name + ".service"
}

func unitNames(given []string) (names []string) {
	for _, name := range given {
		names = append(names, UnitName(name))
	}

	return names
}

func enabledUnits(fragments []v1alpha1.Fragment) map[string]bool {
	enabled := map[string]bool{}

	for _, fragment := range fragments {
		for _, unit := range fragment.Units {
			if unit.Enabled != nil {
				enabled[unit.Name] = *unit.Enabled
			}
		}
	}

	return enabled
}

func (d *draft) addUnit(unit v1alpha1.Unit) {
	enabled, stated := d.enabled[unit.Name]
	effect := &wire.Effect{DaemonReload: true}

	switch restarts := slices.Contains(runningTypes, path.Ext(unit.Name)) && !IsTemplate(unit.Name); {
	case restarts && enabled:
		effect.Restart = []string{unit.Name}
	case restarts && !stated:
		effect.TryRestart = []string{unit.Name}
	}

	if unit.Content != "" {
		d.addFile(UnitFolder+"/"+unit.Name, unit.Content, effect)
	}

	for _, dropIn := range unit.DropIns {
		d.addFile(UnitFolder+"/"+unit.Name+".d/"+dropIn.Name, dropIn.Content, effect)
	}

	state := &wire.Unit{Name: unit.Name}
	if stated {
		state.Enabled = &enabled
	}

	item := &wire.Item{Kind: &wire.Item_Unit{Unit: state}}
	if (stated || unit.Content != "") && !IsTemplate(unit.Name) && d.items[configplan.Key(item)] == nil {
		d.add(item)
	}
}
