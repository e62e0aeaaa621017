// Package managed puts revisions of the node configuration on a real host, and takes them off again.
//
// The journal gets the first original of a thing before the thing is changed, and forgets it only when it is back.
// Apply goes by that record and the host's real state, never by the revision before, so it can be cut off anywhere.
package managed

import (
	"context"
	"io"
	"slices"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

// Files is a host's file tree, as nofollow.Tree describes it.
type Files interface {
	Look(path string) (nofollow.Entry, error)
	Read(path string, limit int64) ([]byte, nofollow.Entry, error)
	Missing(path string) ([]string, error)

	Stage(path string, content []byte, access nofollow.Access) error
	Commit(path string) error
	Discard(path string) error
	Flush(path string) error
	Copy(source, target string) error
	Remove(path string) error
	MakeFolder(path string, access nofollow.Access) error
	RemoveFolder(path string) (gone bool)
}

// Programs runs a host's programs, as system.Linux does.
type Programs interface {
	Run(ctx context.Context, output io.Writer, program string, arguments ...string) error
}

// Settings writes to /proc/sys, as disk.Disk does.
type Settings interface {
	Set(name, value string) error
}

// Host works for the claim that the journal holds. One goroutine at a time may use it.
type Host struct {
	Journal *journal.Store
	Log     *worklog.Log
	// Disk is for what only root controls: /proc, /sys, the lists of users and the agent's own folder.
	Disk     disk.Disk
	Files    Files
	Settings Settings
	Programs Programs
	// KubeletHealth is the URL of the kubelet's health check.
	KubeletHealth string
	// StopContainers stops the node, if there is one.
	StopContainers func(ctx context.Context) error

	// verified, accounts and builtIn keep Inspect cheap.
	verified map[string]verifiedFile
	accounts map[string][]string
	builtIn  []string
	// hidden is the last revision whose secrets the log was told of.
	hidden *wire.Revision
}

// pass is one call of Apply or Undo.
type pass struct {
	*Host
	target

	actions configplan.Actions
	// releasing lets the pass go on where only a host that stays a node would have to stop.
	releasing bool
	// awaitsBoot says that a module was left for the boot to load.
	awaitsBoot bool
}

// Apply implements configure.Host.
func (h *Host) Apply(ctx context.Context, revision *wire.Revision, actions configplan.Actions) error {
	h.verified, h.accounts = nil, nil
	h.hideSecrets(revision)

	wanted, err := h.targetOf(ctx, revision)
	if err != nil {
		return err
	}

	return (&pass{Host: h, target: wanted, actions: actions}).run(ctx)
}

// hideSecrets is for programs that quote the line of a file which they cannot read.
func (h *Host) hideSecrets(revision *wire.Revision) {
	if revision == h.hidden {
		return
	}

	h.hidden = revision

	for _, item := range revision.GetItems() {
		if file := item.GetFile(); file.GetSecret() {
			h.Log.Hide(file.GetContent())
		}
	}
}

// Undo implements configure.Host.
func (h *Host) Undo(ctx context.Context, actions configplan.Actions) error {
	record := h.record()

	// A pod could keep a mount unit from stopping.
	if len(record.Files)+len(record.Units)+len(record.Modules)+len(record.Settings)+len(record.Keys) > 0 {
		if err := h.StopContainers(ctx); err != nil {
			return err
		}
	}

	actions = actions.Gentle().Lenient()
	actions.DaemonReload = actions.DaemonReload || len(record.Units) > 0 || slices.ContainsFunc(record.Files, isUnitFile)

	if err := (&pass{Host: h, actions: actions, releasing: true}).run(ctx); err != nil {
		return err
	}

	h.verified = nil

	// What still holds the node's own files is empty once the release has removed those.
	return h.Journal.Update(func(record *journal.Journal) {
		claim := record.Claim
		claim.Changes.Created = sorted(claim.Changes.Created, claim.Managed.Created)
		claim.Managed = journal.Managed{}
	})
}

// run takes away before it adds, since a file that goes may be in the way of a folder that comes.
func (p *pass) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		p.stopReturningUnits, p.removeKeys, p.restoreFiles, p.recordOriginals, p.writeFiles, p.reloadSystemd,
		p.loadModules, p.restoreSettings, p.writeSettings, p.unloadModules, p.steerUnits,
	} {
		if err := ctx.Err(); err != nil {
			return err
		}

		if err := step(ctx); err != nil {
			return err
		}
	}

	return ctx.Err()
}

// recordOriginals stores, in one write, those that the journal lacks. It comes before any file is written:
// from then on a boot would load the modules, set the values and know the units.
func (p *pass) recordOriginals(ctx context.Context) error {
	found := p.record()
	found.Modules = p.moduleOriginals(found.Modules)
	found.Settings = p.settingOriginals(found.Settings)

	var err error

	if found.Units, err = p.unitOriginals(ctx, found.Units); err != nil {
		return err
	}

	if found.Keys, err = p.keyOriginals(found.Keys); err != nil {
		return err
	}

	if found.Created, err = p.folderOriginals(found.Created); err != nil {
		return err
	}

	if found.Files, err = p.fileOriginals(found.Files); err != nil {
		return err
	}

	return p.update(func(record *journal.Managed) { *record = found })
}

// record is shared with other readers, so its lists are cloned before they are changed.
func (h *Host) record() journal.Managed {
	return h.Journal.Read().Claim.Managed
}

func (h *Host) update(change func(*journal.Managed)) error {
	return h.Journal.Update(func(record *journal.Journal) { change(&record.Claim.Managed) })
}

func sorted(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// find returns the first element that fits, or the zero value.
func find[Element comparable](list []Element, fits func(Element) bool) (found Element, ok bool) {
	if index := slices.IndexFunc(list, fits); index >= 0 {
		return list[index], true
	}

	return found, false
}
