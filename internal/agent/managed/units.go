package managed

import (
	"context"
	"fmt"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

func steers(unit *wire.Unit) bool { return unit != nil && unit.Enabled != nil }

func unitRecord(known []journal.ManagedUnit, name string) (journal.ManagedUnit, bool) {
	return find(known, func(unit journal.ManagedUnit) bool { return unit.Name == name })
}

func (p *pass) unitOriginals(ctx context.Context, known []journal.ManagedUnit) ([]journal.ManagedUnit, error) {
	var names []string

	for _, unit := range p.units {
		if _, found := unitRecord(known, unit.GetName()); !found {
			names = append(names, unit.GetName())
		}
	}

	states, err := p.show(ctx, names...)
	if err != nil {
		return nil, err
	}

	known = slices.Clone(known)

	for _, name := range names {
		original := journal.ManagedUnit{Name: name}
		if state := states[name]; !state.missing() {
			original.ID, original.Enabled, original.Active = state.id, p.enabled(state), state.up() || (!state.stopped() && !state.oneshot)
		}

		known = append(known, original)
	}

	for index := range known {
		known[index].Steered = known[index].Steered || steers(p.unit(known[index].Name))
	}

	return known, nil
}

// link changes what starts at boot. systemctl then has systemd reload, unless it is killed before.
func (p *pass) link(ctx context.Context, verb string, units ...string) error {
	if len(units) == 0 {
		return nil
	}

	if err := p.update(func(record *journal.Managed) { record.ReloadDue = true }); err != nil {
		return err
	}

	return p.systemctl(ctx, verb, units...)
}

func (p *pass) reloadSystemd(ctx context.Context) error {
	if !p.actions.DaemonReload {
		return nil
	}

	return p.command(ctx, "systemctl", "daemon-reload")
}

// steerUnits gives each unit its state, takes the actions, and forgets the units that are back as they were.
func (p *pass) steerUnits(ctx context.Context) error {
	names := slices.Concat(p.actions.Units(), p.record().Restarting)

	for _, original := range p.record().Units {
		if original.Steered || p.returns(original) {
			names = append(names, original.Name)
		}

		if p.returns(original) && original.ID != "" {
			names = append(names, original.ID)
		}
	}

	states, err := p.show(ctx, names...)
	if err != nil {
		return err
	}

	if err := p.setEnablement(ctx, states); err != nil {
		return err
	}

	ended, err := p.activate(ctx, states)
	if err != nil {
		return err
	}

	return p.update(func(record *journal.Managed) {
		record.ReloadDue, record.Restarting = false, nil
		record.Units = slices.DeleteFunc(record.Units, func(unit journal.ManagedUnit) bool { return p.unit(unit.Name) == nil })

		for index := range record.Units {
			unit := &record.Units[index]
			unit.Steered = steers(p.unit(unit.Name))

			if value, started := ended[unit.Name]; started || !p.unit(unit.Name).GetEnabled() {
				unit.Ended = value
			}
		}
	})
}

func (p *pass) setEnablement(ctx context.Context, states map[string]unitState) error {
	var enable, want, disable, stop []string

	switchOn := func(state unitState) {
		switch {
		case !p.needsEnabling(state):
		case state.installable():
			enable = append(enable, state.id)
		default:
			want = append(want, state.id)
		}
	}

	for _, unit := range p.units {
		switch name, state := unit.GetName(), states[unit.GetName()]; {
		case !steers(unit):
		case unit.GetEnabled() && state.load != "loaded":
			return p.withLogs(ctx, fmt.Errorf("cannot enable %s: %s", name, unloadable(state)), name)
		case unit.GetEnabled():
			switchOn(state)
		default:
			if p.enabled(state) {
				disable = append(disable, state.id)
			}

			if !state.stopped() {
				stop = append(stop, name)
			}
		}
	}

	for _, original := range p.returning() {
		if state := states[original.ID]; original.Enabled && state.load == "loaded" {
			switchOn(state)
		}
	}

	if len(want) > 0 {
		want = slices.Insert(want, 0, bootTarget)
	}

	if err := p.systemctl(ctx, "stop", stop...); err != nil {
		return err
	}

	if err := p.link(ctx, "disable", disable...); err != nil {
		return err
	}

	if err := p.link(ctx, "enable", enable...); err != nil {
		return err
	}

	return p.link(ctx, "add-wants", want...)
}

func unloadable(state unitState) string {
	switch state.load {
	case "not-found":
		return "the host has no such unit"
	case "masked":
		return "it is masked"
	default:
		return "systemd cannot load it (" + state.load + ")"
	}
}
