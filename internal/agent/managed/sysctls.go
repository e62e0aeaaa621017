package managed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const sysctlFolder = "/proc/sys/"

// rivals are pairs of which writing one zeroes the other. The zero comes back only through the other's value.
var rivals = [][2]string{
	{sysctlFolder + "vm/dirty_bytes", sysctlFolder + "vm/dirty_ratio"},
	{sysctlFolder + "vm/dirty_background_bytes", sysctlFolder + "vm/dirty_background_ratio"},
	{sysctlFolder + "vm/overcommit_kbytes", sysctlFolder + "vm/overcommit_ratio"},
}

type setting struct {
	path, value string
}

func settingOf(given *wire.Sysctl) setting {
	return setting{path: sysctlFolder + given.GetPath(), value: normalise(given.GetValue())}
}

func normalise(value string) string { return strings.Join(strings.Fields(value), " ") }

func settingName(path string) string {
	return "sysctl " + configplan.SwapSeparators(strings.TrimPrefix(path, sysctlFolder))
}

func (h *Host) readSetting(path string) (string, error) {
	content, err := os.ReadFile(h.Disk.Path(path))

	return normalise(string(content)), withoutPath(err)
}

func withoutPath(err error) error {
	if failure, is := errors.AsType[*fs.PathError](err); is {
		return failure.Err
	}

	return err
}

// holds reports whether the kernel's value is the wanted one, in whichever spelling.
func (h *Host) holds(wanted setting, value string) bool {
	return value == wanted.value || slices.ContainsFunc(h.record().Settings, func(known journal.ManagedSetting) bool {
		return known.Path == wanted.path && known.Written != known.ReadBack && known.Written == wanted.value && known.ReadBack == value
	})
}

// settingOriginals leaves out those that do not exist yet.
func (p *pass) settingOriginals(known []journal.ManagedSetting) []journal.ManagedSetting {
	known = slices.Clone(known)

	for _, wanted := range p.settings {
		value, err := p.readSetting(wanted.path)
		if err != nil || slices.ContainsFunc(known, func(other journal.ManagedSetting) bool { return other.Path == wanted.path }) {
			continue
		}

		original := journal.Setting{Path: wanted.path, Value: value}

		for _, pair := range rivals {
			if index := slices.Index(pair[:], wanted.path); index >= 0 && value == "0" {
				if other, err := p.readSetting(pair[1-index]); err == nil {
					original = journal.Setting{Path: pair[1-index], Value: other}
				}
			}
		}

		known = append(known, journal.ManagedSetting{Path: wanted.path, Original: original})
	}

	return known
}

func (p *pass) writeSettings(context.Context) error {
	// A module may have brought more.
	known := p.settingOriginals(p.record().Settings)
	if err := p.update(func(record *journal.Managed) { record.Settings = known }); err != nil {
		return err
	}

	// Writing one can reset another, so all are looked at twice.
	for _, wanted := range slices.Concat(p.settings, p.settings) {
		err := p.writeSetting(wanted)

		switch {
		case errors.Is(err, fs.ErrNotExist) && p.awaitsBoot:
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("this kernel has no %s: check the name, or load the module that brings it", settingName(wanted.path))
		case err != nil:
			return fmt.Errorf("cannot set the %s to %q: %w", settingName(wanted.path), wanted.value, err)
		}
	}

	return nil
}

func (p *pass) writeSetting(wanted setting) error {
	value, err := p.readSetting(wanted.path)
	if err != nil || p.holds(wanted, value) {
		return err
	}

	if err := p.Settings.Set(wanted.path, wanted.value); err != nil {
		return withoutPath(err)
	}

	p.Log.Print("set the " + settingName(wanted.path))

	if value, err = p.readSetting(wanted.path); err != nil || value == wanted.value {
		return err
	}

	return p.update(func(record *journal.Managed) {
		for index := range record.Settings {
			if known := &record.Settings[index]; known.Path == wanted.path {
				known.Written, known.ReadBack = wanted.value, value
			}
		}
	})
}

func (p *pass) restoreSettings(context.Context) error {
	var kept, going []journal.ManagedSetting

	for _, known := range p.record().Settings {
		if slices.ContainsFunc(p.settings, func(wanted setting) bool { return wanted.path == known.Path }) {
			kept = append(kept, known)
		} else {
			going = append(going, known)
		}
	}

	// The first original comes last, and a second round mends what the first has reset.
	for _, known := range slices.Backward(slices.Concat(going, going)) {
		original := known.Original
		if value, err := p.readSetting(original.Path); err != nil || value == original.Value {
			continue
		}

		// Some, such as kernel.modules_disabled, go only one way. To fail for them would stop every later revision.
		if err := p.Settings.Set(original.Path, original.Value); err != nil {
			p.Log.Print(fmt.Sprintf("the %s stays as it is until the next boot: %v", settingName(original.Path), withoutPath(err)))
		}
	}

	return p.update(func(record *journal.Managed) { record.Settings = kept })
}
