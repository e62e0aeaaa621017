package configure_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

// Contents that the model gives a meaning.
const (
	unwritable   = "cannot be written"
	killsKubelet = "kills the kubelet"
	cutsOff      = "cuts the host off"
	failsCheck   = "fails the check"
	crashes      = "crashes the host"
)

var (
	restartKubelet = &wire.Effect{TryRestart: []string{configplan.KubeletUnit}}
	restartUnit    = &wire.Effect{Restart: []string{"site.service"}}
	reboot         = &wire.Effect{Reboot: true}
)

// death is what the model panics with to end the agent.
type death struct{}

// host is a model of one, on a clock of its own.
type host struct {
	t   *testing.T
	now time.Time

	stored  []byte
	shelf   map[string]*wire.Revision
	journal *journal.Store
	machine *configure.Machine
	order   *wire.ConfigOrder

	// files is the disk, and active what running programs have read of it.
	files, active              map[string]string
	boots, applies, restarts   int
	rebootDue, rebootsIgnored  bool
	failsUntil, unwellUntil    time.Time
	atBoot                     func()
	quorumAtRisk, holdsAddress bool

	// acts counts the writes and deeds. The agent dies after number dieAt, and with powerCut the host does too.
	acts, dieAt int
	powerCut    bool
	states      []wire.ConfigReport_State
}

func newHost(t *testing.T, claim journal.Claim) *host {
	h := &host{t: t, now: time.Unix(1e9, 0), shelf: map[string]*wire.Revision{}, files: map[string]string{}, active: map[string]string{}}
	h.start()

	claim.ID = "claim"
	require.NoError(t, h.journal.Update(func(record *journal.Journal) { record.Claim = &claim }))

	return h
}

// newNode returns a worker that has the revision A, with one file.
func newNode(t *testing.T) *host {
	h := newHost(t, journal.Claim{Phase: journal.Bootstrapped})
	h.give("A", "a", nil)
	h.pass(time.Minute)
	h.acts, h.applies, h.states = 0, 0, nil

	return h
}

func (h *host) start() {
	var err error

	h.journal, err = journal.Open(h, func() {})
	require.NoError(h.t, err)

	h.machine = configure.New(configure.Config{
		BootID: fmt.Sprint("boot-", h.boots), Journal: h.journal, Host: h, Shelf: h,
		Print: func(string) {}, Now: func() time.Time { return h.now }, Changed: func() {},
		ReachServer:  func(context.Context) error { return failIf(h.has(h.files, cutsOff), "no route") },
		APIReady:     func(context.Context) bool { return true },
		MayStop:      func(context.Context, *journal.Claim) error { return failIf(h.quorumAtRisk, "another member is down") },
		HoldsAddress: func(*journal.Claim) bool { return h.holdsAddress },
	})
}

func (h *host) boot() {
	h.boots++
	h.rebootDue, h.active = false, maps.Clone(h.files)

	if h.atBoot != nil {
		h.atBoot()
	}

	h.start()
}

// give orders a revision of one file, with every permit.
func (h *host) give(name, content string, effect *wire.Effect) {
	file := &wire.Item{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: "/file", Content: []byte(content)}}, Effect: effect}

	h.order = &wire.ConfigOrder{
		Id: fmt.Sprint(name, "-", h.now.Unix()), Revision: name, Permit: wire.Permit_PERMIT_REBOOT,
		Content: &wire.Revision{Items: []*wire.Item{file}, Checks: []*wire.Command{{Arguments: []string{"check"}}}},
	}
}

func (h *host) pass(duration time.Duration) {
	for end, steps := h.now.Add(duration), 0; h.now.Before(end); steps++ {
		require.Less(h.t, steps, 100000, "the machine spins")

		result := h.step()
		if state := h.report().GetState(); len(h.states) == 0 || h.states[len(h.states)-1] != state {
			h.states = append(h.states, state)
		}

		if h.report().GetCurrent() == "B" && len(h.report().GetDrift()) == 0 && h.atBoot == nil {
			require.NotEqual(h.t, "a", h.active["/file"], "B is called current, and has not taken effect")
		}

		switch {
		case h.rebootDue || h.has(h.active, crashes):
			h.now = h.now.Add(time.Second)
			h.boot()
			h.active = map[string]string{"/file": h.files["/file"]}

			if h.has(h.active, crashes) {
				h.step()
				h.step()
			}
		case !result.Acted:
			h.now = h.now.Add(max(min(result.After, 10*time.Second), 250*time.Millisecond))
		}
	}
}

func (h *host) step() (result configure.Result) {
	defer func() {
		switch cause := recover(); {
		case cause == death{} && h.powerCut:
			h.boot()
		case cause == death{}:
			h.start()
		case cause != nil:
			panic(cause)
		}
	}()

	order := h.order
	if h.has(h.files, cutsOff) {
		order = nil
	}

	result, err := h.machine.Step(h.t.Context(), order)
	require.NoError(h.t, err)

	return result
}

func (h *host) report() *wire.ConfigReport { return h.machine.Status(h.journal.Read().Claim) }

func (h *host) act() {
	if h.acts++; h.acts == h.dieAt {
		panic(death{})
	}
}

func (*host) has(files map[string]string, content string) bool {
	return slices.Contains(slices.Collect(maps.Values(files)), content)
}

func failIf(failed bool, text string) error {
	if failed {
		return errors.New(text)
	}

	return nil
}

func (h *host) Read(string) ([]byte, error) {
	if h.stored == nil {
		return nil, fs.ErrNotExist
	}

	return h.stored, nil
}

func (h *host) Write(_ string, content []byte) error {
	h.stored = content
	h.act()

	return nil
}

func (h *host) Put(name string, revision *wire.Revision) error {
	h.shelf[name] = revision
	h.act()

	return nil
}

func (h *host) Get(name string) (*wire.Revision, error) {
	return h.shelf[name], failIf(h.shelf[name] == nil, "no such file")
}

func (h *host) Keep(names ...string) error {
	maps.DeleteFunc(h.shelf, func(name string, _ *wire.Revision) bool { return !slices.Contains(names, name) })

	return nil
}

func (h *host) Apply(_ context.Context, revision *wire.Revision, actions configplan.Actions) error {
	files := map[string]string{}
	for _, item := range revision.GetItems() {
		files[item.GetFile().GetPath()] = string(item.GetFile().GetContent())
	}

	if h.applies++; h.has(files, unwritable) || h.now.Before(h.failsUntil) {
		return errors.New("/file: read-only file system")
	}

	h.files = files
	h.act()

	if len(actions.Units()) > 0 && !actions.Reboot {
		h.restarts++
		h.active = maps.Clone(files)
		h.act()
	}

	return nil
}

func (h *host) Undo(ctx context.Context, actions configplan.Actions) error {
	return h.Apply(ctx, nil, actions)
}

func (h *host) Inspect(_ context.Context, revision *wire.Revision) (drifts []configure.Drift) {
	for _, item := range revision.GetItems() {
		if h.files[item.GetFile().GetPath()] != string(item.GetFile().GetContent()) {
			drifts = append(drifts, configure.Drift{Item: item, How: "has other content"})
		}
	}

	return drifts
}

func (h *host) Reboot(context.Context) error {
	h.rebootDue = !h.rebootsIgnored
	h.act()

	return nil
}

func (h *host) KubeletHealthy(context.Context) error {
	return failIf(h.has(h.active, killsKubelet) || h.now.Before(h.unwellUntil), "the kubelet does not answer")
}

func (h *host) Check(context.Context, []string) error {
	return failIf(h.has(h.files, failsCheck), "exit status 1")
}

func (*host) Running(context.Context, string) error         { return nil }
func (*host) UnitLog(_ context.Context, unit string) string { return "the log of " + unit }
func (*host) Loaded(string) bool                            { return false }
