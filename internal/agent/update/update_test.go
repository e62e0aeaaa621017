package update_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/cache"
	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/update"
	"hostler.dev/hostler/internal/wire"
)

const program = "/usr/local/bin/hostler-agent"

// rig is a host whose programs are words: "good" connects, "mute" runs and does not, and "alien" does not run.
type rig struct {
	update.Host

	t       *testing.T
	served  string
	journal *journal.Store
	agent   *update.Updater
	// cut, once, has a restart of the agent end with the power.
	cut context.CancelFunc
}

func digestOf(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func newRig(t *testing.T, served string) *rig {
	t.Helper()

	r := &rig{t: t, served: served}
	r.Disk, r.Programs = disk.Disk{Root: t.TempDir()}, r

	var err error

	r.Folder, err = state.Open(r.Disk.Path(state.Path))
	require.NoError(t, err)

	r.journal, err = journal.Open(r.Folder, func() {})
	require.NoError(t, err)
	require.NoError(t, r.Disk.Write(program, []byte("old"), 0o755))
	r.start()

	return r
}

func (r *rig) start() {
	r.agent = update.New(update.Config{
		Host: r.Host, Own: digestOf(r.Disk.Text(program)), Journal: r.journal, Print: func(string) {}, Changed: func() {},
		Cache: &cache.Cache{Folder: r.Folder.Path("update"), Server: "https://127.0.0.1", Client: r},
	})
}

func (r *rig) Do(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(r.served))}, nil
}

func (r *rig) Run(_ context.Context, _ io.Writer, name string, arguments ...string) error {
	switch {
	case name == update.NextPath && r.Disk.Text(name) == "alien":
		return errors.New("exec format error")
	case arguments[0] != "restart":
	case r.cut != nil:
		r.cut()
		r.cut = nil
	default:
		if r.start(); r.Disk.Text(program) == "good" {
			r.order()
		}
	}

	return nil
}

func (r *rig) order() {
	r.agent.Offer(&wire.Assignment{Agent: &wire.Artifact{Digest: digestOf(r.served), Size: int64(len(r.served))}})

	_, err := r.agent.Step(r.t.Context())
	require.NoError(r.t, err)
}

// requireEnded checks that only one program is left, and returns what its agent reports.
func (r *rig) requireEnded(content string) *wire.Report {
	report := &wire.Report{}
	r.agent.Describe(report)

	require.Equal(r.t, content, r.Disk.Text(program))
	require.Equal(r.t, digestOf(content), report.GetAgentDigest())
	require.Equal(r.t, []string{"hostler-agent"}, r.Disk.List("/usr/local/bin"))
	require.False(r.t, r.Disk.Exists(update.UnitPath))

	return report
}

func TestANewAgentStaysOnlyIfItConnectsEvenAcrossAPowerCut(t *testing.T) {
	for served, stays := range map[string]string{"good": "good", "mute": "old"} {
		r := newRig(t, served)
		r.order()

		var powered context.Context

		powered, r.cut = context.WithCancel(t.Context())
		require.Error(t, r.Try(powered, time.Hour))
		require.True(t, r.Disk.Exists(update.LinkPath), "the next boot goes on")

		require.NoError(t, r.Try(t.Context(), time.Millisecond))
		r.order()

		failure := r.requireEnded(stays).GetAgentFailure()
		require.Equal(t, served == "mute", strings.Contains(failure.GetMessage(), "did not connect"), served)
	}
}

func TestAProgramThatDoesNotRunIsNeverInstalled(t *testing.T) {
	r := newRig(t, "alien")
	r.order()

	require.Contains(t, r.requireEnded("old").GetAgentFailure().GetMessage(), "exec format error")
}

func TestAnUpdateWaitsForKubeadm(t *testing.T) {
	r := newRig(t, "good")
	require.NoError(t, r.journal.Update(func(record *journal.Journal) { record.Claim = &journal.Claim{ID: "a", Phase: journal.Bootstrapping} }))

	r.order()
	require.Nil(t, r.requireEnded("old").GetAgentFailure())
}
