package managed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
)

// jobs is what has to be asked of systemd. No unit is in two lists.
type jobs struct {
	// run are started or restarted, and fail the pass. So do those to reload.
	run, reload []string
	// revive were not up before either, so whether they must work is for the checks to say.
	revive []string
}

// activate starts, restarts and reloads. Of each enabled unit that it started, it returns whether that has ended.
func (p *pass) activate(ctx context.Context, states map[string]unitState) (ended map[string]bool, err error) {
	if p.actions.ResetKubelet {
		if err := p.resetKubelet(ctx); err != nil {
			return nil, err
		}

		states[configplan.KubeletUnit] = unitState{load: "loaded", activity: "inactive"}
	}

	if p.actions.Reboot {
		return nil, nil
	}

	due, err := p.plan(states)
	if err != nil {
		return nil, err
	}

	all := slices.Concat(due.run, due.revive)
	inherited := p.record().Restarting

	// Once its failure is reset, nothing else would show that a unit was meant to run.
	restarting := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return states[name].atRest() })
	if err := p.update(func(record *journal.Managed) { record.Restarting = sorted(inherited, restarting) }); err != nil {
		return nil, err
	}

	p.resetFailed(ctx, all...)

	if err := p.bringUp(ctx, states, due.revive); err != nil {
		p.Log.Print("going on: " + firstLine(err))
	}

	err = cmp.Or(p.bringUp(ctx, states, due.run), p.systemctl(ctx, "reload-or-restart", due.reload...))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	if p.forgive(err) != nil {
		return nil, p.withLogs(ctx, err, p.down(ctx, slices.Concat(due.run, due.reload))...)
	}

	return p.ended(ctx, due.run)
}

func (p *pass) plan(states map[string]unitState) (jobs, error) {
	var due jobs

	for _, name := range p.actions.Restart {
		if state := states[name]; state.load != "loaded" {
			return due, fmt.Errorf("cannot restart %s: %s", name, unloadable(state))
		}
	}

	record := p.record()
	returning := p.returning()

	for name, state := range states {
		unit := p.unit(name)
		known, _ := unitRecord(record.Units, name)
		original, returns := unitRecord(returning, name)
		_, resumes := find(returning, func(original journal.ManagedUnit) bool { return original.ID == name && original.Active })

		switch {
		case state.load != "loaded" || (p.releasing && isNodeUnit(name)):
		case (steers(unit) && !unit.GetEnabled()) || (returns && !original.Active && !slices.Contains(p.actions.Restart, name)):
		case slices.Contains(p.actions.Restart, name) || (unit.GetEnabled() && !state.served(known)):
			due.run = append(due.run, name)
		case name == configplan.KubeletUnit && p.actions.ResetKubelet:
			due.run = append(due.run, name)
		case state.up() && slices.Contains(p.actions.TryRestart, name):
			due.run = append(due.run, name)
		case state.up() && slices.Contains(p.actions.Reload, name):
			due.reload = append(due.reload, name)
		case state.up():
		case resumes || slices.Contains(record.Restarting, name) || (!state.atRest() && slices.Contains(p.actions.Units(), name)):
			due.revive = append(due.revive, name)
		}
	}

	slices.Sort(due.reload)

	return due, nil
}

// bringUp only starts what is stopped, so that a unit which another has just pulled in does not run twice.
func (p *pass) bringUp(ctx context.Context, states map[string]unitState, names []string) error {
	var start, restart []string

	// A socket refuses to start after its service.
	isService := func(name string) bool { return strings.HasSuffix(name, ".service") }
	names = sorted(names)
	others := slices.DeleteFunc(slices.Clone(names), isService)

	for _, name := range slices.Concat(others, slices.DeleteFunc(names, func(name string) bool { return !isService(name) })) {
		if states[name].stopped() {
			start = append(start, name)
		} else {
			restart = append(restart, name)
		}
	}

	return cmp.Or(p.systemctl(ctx, "restart", restart...), p.systemctl(ctx, "start", start...))
}

// ended finds the enabled units that systemd dropped from its memory as soon as they were done.
func (p *pass) ended(ctx context.Context, started []string) (map[string]bool, error) {
	states, err := p.show(ctx, slices.DeleteFunc(started, func(name string) bool { return !p.unit(name).GetEnabled() })...)

	ended := map[string]bool{}
	for name, state := range states {
		ended[name] = state.atRest() && (!state.tried || state.served(journal.ManagedUnit{}))
	}

	return ended, err
}

// down narrows units to those whose logs may explain a failure.
func (h *Host) down(ctx context.Context, names []string) []string {
	states, _ := h.show(ctx, names...)

	return slices.DeleteFunc(sorted(names), func(name string) bool { return len(names) > 1 && states[name].up() })
}

func (p *pass) resetKubelet(ctx context.Context) error {
	if err := p.systemctl(ctx, "stop", configplan.KubeletUnit); err != nil {
		return err
	}

	// The kubelet's folder is often a link to another disk.
	folder, err := p.Disk.Resolve("/var/lib/kubelet")
	if err != nil {
		return err
	}

	return cmp.Or(p.Files.Remove(folder+"/cpu_manager_state"), p.Files.Remove(folder+"/memory_manager_state"))
}
