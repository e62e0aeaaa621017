package managed

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/journal"
)

// signs show modules that have no entry in /sys/module when they are built in, to a container that has no list of those.
var signs = map[string]string{
	"br_netfilter": sysctlFolder + "net/bridge",
	"ip_tables":    "/proc/net/ip_tables_names",
	"ip6_tables":   "/proc/net/ip6_tables_names",
	"ip_vs":        "/proc/net/ip_vs",
}

// Loaded implements configure.Host. A module that is built in counts.
func (h *Host) Loaded(module string) bool {
	module = strings.ReplaceAll(module, "-", "_")
	if !moduleName.MatchString(module) {
		return false
	}

	if h.Disk.Exists("/sys/module/"+module) || (signs[module] != "" && h.Disk.Exists(signs[module])) {
		return true
	}

	if h.builtIn == nil {
		list := filepath.Join("/lib/modules", h.Disk.Text(sysctlFolder+"kernel/osrelease"), "modules.builtin")
		for path := range strings.FieldsSeq(h.Disk.Text(list)) {
			h.builtIn = append(h.builtIn, strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".ko"), "-", "_"))
		}
	}

	return slices.Contains(h.builtIn, module) || slices.Contains(strings.Fields(h.Disk.Text("/proc/filesystems")), module)
}

func (p *pass) moduleOriginals(known []journal.ManagedModule) []journal.ManagedModule {
	known = slices.Clone(known)

	for _, name := range p.modules {
		if !p.Loaded(name) && !slices.ContainsFunc(known, func(module journal.ManagedModule) bool { return module.Name == name }) {
			known = append(known, journal.ManagedModule{Name: name})
		}
	}

	return known
}

func (p *pass) loadModules(ctx context.Context) error {
	for _, name := range p.modules {
		if p.Loaded(name) {
			continue
		}

		if err := p.command(ctx, "modprobe", name); err != nil && p.actions.Reboot {
			p.awaitsBoot = true

			continue
		} else if err != nil {
			return fmt.Errorf("cannot load the module %s: %w", name, err)
		}

		unlisted := !p.Loaded(name)

		err := p.update(func(record *journal.Managed) {
			if index := slices.Index(record.Modules, journal.ManagedModule{Name: name}); index >= 0 {
				record.Modules[index].Unlisted = unlisted
			}
		})
		if err != nil {
			return err
		}
	}

	return nil
}

func (p *pass) unloadModules(ctx context.Context) error {
	going := func(module journal.ManagedModule) bool { return !slices.Contains(p.modules, module.Name) }

	for _, module := range slices.Backward(p.record().Modules) {
		if !going(module) || (!module.Unlisted && !p.Loaded(module.Name)) {
			continue
		}

		if err := p.command(ctx, "modprobe", "--remove", module.Name); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			p.Log.Print("leaving the module " + module.Name + " as it is")
		}
	}

	return p.update(func(record *journal.Managed) { record.Modules = slices.DeleteFunc(record.Modules, going) })
}
