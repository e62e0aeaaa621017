package fleet

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

// Managed puts revisions on a host.
type Managed struct{ Work }

var _ configure.Host = Managed{}

// Apply implements configure.Host.
func (m Managed) Apply(ctx context.Context, revision *wire.Revision, actions configplan.Actions) error {
	settings, wanted := &m.Settings, FilesOf(revision)
	act := Act{Deed: Applies, Host: m.Host, Cluster: m.cluster(), Files: wanted}
	paths := settings.Disk.Differences(wanted)

	for _, path := range paths {
		effect := cmp.Or(wanted[path].item, settings.Disk[path].item).GetEffect()
		act.NeedsDrain = act.NeedsDrain || !settings.Tampered[path] && (effect.GetDrain() || readAtBoot(effect))
	}

	settings.Applies++
	m.fleet.loop.Logf(m.Name, "%s: %v, %s", act.Deed, paths, actions)
	m.fleet.OnAct(act)

	for _, path := range paths {
		if (Files{path: wanted[path]}).Has(Unwritable) {
			return errors.New(path + " is on a read-only file system")
		}

		settings.Disk.set(path, wanted)
		m.activate(m.readAtOnce)
		m.Acted()
	}

	if len(paths) > 0 {
		m.fleet.OnWritten(m.Host)

		if err := m.pass(ctx, Activating); err != nil {
			m.Unlucky = true

			return err
		}
	}

	if !actions.Reboot {
		m.restart(actions.Units())
	}

	return nil
}

// readAtOnce counts in what Kubernetes will find when it starts.
func (m Managed) readAtOnce(effect *wire.Effect) bool {
	return !readAtBoot(effect) && len(effect.GetRestart()) == 0 || !m.runs(m.cluster()) && effect.GetReboot()
}

func (m Managed) restart(units []string) {
	for _, unit := range units {
		m.Settings.Restarts++
		m.activate(func(effect *wire.Effect) bool { return slices.Contains(effect.GetRestart(), unit) })
		m.Acted()
	}
}

// Undo implements configure.Host.
func (m Managed) Undo(context.Context, configplan.Actions) error {
	m.Settings = newSettings()
	m.Touch()
	m.Acted()

	return nil
}

// Inspect implements configure.Host.
func (m Managed) Inspect(_ context.Context, revision *wire.Revision) (drifts []configure.Drift) {
	for _, item := range revision.GetItems() {
		if m.Settings.Disk[item.GetFile().GetPath()].Content != string(item.GetFile().GetContent()) {
			drifts = append(drifts, configure.Drift{Item: item, How: "has other content"})
		}
	}

	return drifts
}

// Running implements configure.Host.
func (m Managed) Running(ctx context.Context, unit string) error {
	if unit == configplan.KubeletUnit {
		return m.KubeletHealthy(ctx)
	}

	return nil
}

// KubeletHealthy implements configure.Host.
func (m Managed) KubeletHealthy(context.Context) error {
	if m.Settings.kubeletBroken {
		return errors.New("the kubelet does not answer")
	}

	return nil
}

// UnitLog implements configure.Host.
func (Managed) UnitLog(_ context.Context, unit string) string { return unit + " has exited" }

// Check implements configure.Host.
func (m Managed) Check(context.Context, []string) error {
	if m.Settings.Active.Has(FailsCheck) {
		return errors.New("exit status 1")
	}

	return nil
}

// Loaded implements configure.Host.
func (Managed) Loaded(string) bool { return false }

// Reboot implements configure.Host.
func (m Managed) Reboot(context.Context) error {
	boot := m.Boot

	m.fleet.process.After(m.fleet.loop.Between(10*time.Millisecond, shutdownTime), func() {
		if m.up && m.Boot == boot {
			m.reboot()
		}
	})
	m.Acted()

	return nil
}

// Shelf keeps a host's revisions.
type Shelf struct{ Work }

// Put implements configure.Shelf.
func (s Shelf) Put(name string, revision *wire.Revision) error {
	s.shelf[name] = revision
	s.Acted()

	return nil
}

// Get implements configure.Shelf.
func (s Shelf) Get(name string) (*wire.Revision, error) {
	if s.shelf[name] == nil {
		return nil, fs.ErrNotExist
	}

	return s.shelf[name], nil
}

// Keep implements configure.Shelf.
func (s Shelf) Keep(names ...string) error {
	maps.DeleteFunc(s.shelf, func(name string, _ *wire.Revision) bool { return !slices.Contains(names, name) })

	return nil
}
