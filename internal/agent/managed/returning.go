package managed

import (
	"context"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
)

// returns reports whether a unit goes back to how it was: its item is gone, or no longer says whether it runs.
func (p *pass) returns(original journal.ManagedUnit) bool {
	unit := p.unit(original.Name)

	return unit == nil || (original.Steered && !steers(unit))
}

// returning lists such units. The kubelet's original, from before the join, is nothing to go back to.
func (p *pass) returning() []journal.ManagedUnit {
	return slices.DeleteFunc(slices.Clone(p.record().Units), func(original journal.ManagedUnit) bool {
		return !p.returns(original) || isNodeUnit(original.Name)
	})
}

// stopReturningUnits comes while their files, which say how to stop and to disable them, are still there.
func (p *pass) stopReturningUnits(ctx context.Context) error {
	if p.record().ReloadDue {
		if err := p.command(ctx, "systemctl", "daemon-reload"); err != nil {
			return err
		}
	}

	var names, stop, disable, reset []string

	for _, original := range p.returning() {
		names = append(names, original.Name)
	}

	states, err := p.show(ctx, names...)
	if err != nil {
		return err
	}

	for _, original := range p.returning() {
		state := states[original.Name]

		if !original.Active && !state.stopped() {
			stop = append(stop, original.Name)
		}

		if !original.Active && !state.atRest() {
			reset = append(reset, original.Name)
		}

		// If its file was deleted, a link to it may still be there.
		if !original.Enabled && p.enabled(state) {
			disable = append(disable, state.id)
		} else if original.ID == "" && state.missing() {
			err = p.Files.Remove(bootFolder + original.Name)
		}

		if err != nil {
			return err
		}
	}

	if err := p.systemctl(ctx, "stop", stop...); err != nil {
		return err
	}

	p.resetFailed(ctx, reset...)

	return p.link(ctx, "disable", disable...)
}
