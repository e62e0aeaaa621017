package managed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/wire"
)

// clockGrain is longer than the tick of any file system's clock. A second change within one tick leaves no trace.
const clockGrain = 2 * time.Second

// verifiedFile is how a file looked when it was last read and found right.
type verifiedFile struct {
	item  *wire.ManagedFile
	entry nofollow.Entry
}

// Inspect implements configure.Host.
func (h *Host) Inspect(ctx context.Context, revision *wire.Revision) []configure.Drift {
	h.hideSecrets(revision)

	var names []string

	for _, item := range revision.GetItems() {
		if steers(item.GetUnit()) {
			names = append(names, item.GetUnit().GetName())
		}
	}

	states, showErr := h.show(ctx, names...)

	var drifts []configure.Drift

	for _, item := range revision.GetItems() {
		var how string

		switch kind := item.GetKind().(type) {
		case *wire.Item_File:
			how = h.inspectFile(ctx, kind.File)
		case *wire.Item_AuthorizedKeys:
			how = h.inspectKeys(ctx, kind.AuthorizedKeys)
		case *wire.Item_Sysctl:
			how = h.inspectSetting(settingOf(kind.Sysctl))
		case *wire.Item_Module:
			how = h.inspectModule(kind.Module.GetName())
		case *wire.Item_Unit:
			if steers(kind.Unit) && showErr != nil {
				how = "cannot be checked, since systemd does not answer"
			} else if steers(kind.Unit) {
				how = h.inspectUnit(kind.Unit, states[kind.Unit.GetName()])
			}
		}

		if how != "" {
			drifts = append(drifts, configure.Drift{Item: item, How: how})
		}
	}

	return drifts
}

// inspectFile reads only a file that has been touched since it was last found right.
func (h *Host) inspectFile(ctx context.Context, item *wire.ManagedFile) string {
	path := item.GetPath()

	access, err := h.accessOf(ctx, item)
	if err = errors.Join(checkClean(path), err); err != nil {
		return unreachable(err)
	}

	if entry, err := h.Files.Look(path); err == nil && entry.Access == access && h.verified[path] == (verifiedFile{item, entry}) {
		return ""
	}

	began := time.Now()

	entry, how := h.compare(file{path: path, content: item.GetContent(), access: access})
	if how == "" && began.Sub(entry.Changed()).Abs() > clockGrain {
		if h.verified == nil {
			h.verified = map[string]verifiedFile{}
		}

		h.verified[path] = verifiedFile{item, entry}
	}

	return how
}

func (h *Host) inspectKeys(ctx context.Context, item *wire.AuthorizedKeys) string {
	block, err := h.blockOf(ctx, item)
	if err != nil {
		return "cannot be checked: " + err.Error()
	}

	content, _, err := h.readKeys(block.path)

	switch {
	case err != nil:
		return "cannot be checked: " + err.Error()
	case block.into(content) != content:
		return "are missing from " + block.path + ", or were changed"
	default:
		return ""
	}
}

func (h *Host) inspectSetting(wanted setting) string {
	switch value, err := h.readSetting(wanted.path); {
	case errors.Is(err, fs.ErrNotExist):
		return "is missing"
	case err != nil:
		return unreachable(err)
	case !h.holds(wanted, value):
		return fmt.Sprintf("is %q, not %q", value, wanted.value)
	default:
		return ""
	}
}

func (h *Host) inspectModule(name string) string {
	if h.Loaded(name) || slices.Contains(h.record().Modules, journal.ManagedModule{Name: name, Unlisted: true}) {
		return ""
	}

	return "is not loaded"
}

func (h *Host) inspectUnit(unit *wire.Unit, state unitState) string {
	known, _ := unitRecord(h.record().Units, unit.GetName())

	switch wanted := unit.GetEnabled(); {
	case !wanted && h.enabled(state):
		return "is enabled"
	case !wanted && !state.stopped():
		return "is running"
	case !wanted:
		return ""
	case state.missing():
		return "is missing"
	case h.needsEnabling(state):
		return "is not enabled"
	case !state.served(known):
		return "is not running"
	default:
		return ""
	}
}
