package agent_test

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/cache"
	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/managed"
	"hostler.dev/hostler/internal/agent/node"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/wire"
)

// rig is the agent without its connection, on a machine, moved step by step on a clock of its own.
type rig struct {
	*machine

	blobs blobs
	now   time.Time
	// before is the machine as it was before any claim.
	before map[string]string

	apiReady bool
	// occupied is what a probe for the virtual IP finds.
	occupied error
	// kubeletHealth is the URL of a stand-in.
	kubeletHealth string

	journal    *journal.Store
	log        *worklog.Log
	worker     *work.Worker
	managed    *managed.Host
	configurer *configure.Machine
}

func newRig(t *testing.T) *rig {
	t.Helper()

	r := &rig{machine: newMachine(t), now: time.Unix(1e9, 0)}
	r.before = r.snapshot()
	r.restart()

	return r
}

// restart begins a new process, which knows only what is on disk.
func (r *rig) restart() {
	r.dead, r.dieAt = false, 0
	now := func() time.Time { return r.now }

	folder, err := state.Open(r.disk.Path(state.Path))
	require.NoError(r.t, err)

	r.journal, err = journal.Open(mortalStorage{folder, r.machine}, func() {})
	require.NoError(r.t, err)

	r.log, err = worklog.Open(folder, slog.New(slog.DiscardHandler), now, func() {})
	require.NoError(r.t, err)

	host := &node.Node{
		Journal: r.journal, Files: mortalFiles{r.disk, r.machine}, System: r.machine, Log: r.log,
		Inspector:   r.inspector(),
		APIReady:    func(context.Context) bool { return r.apiReady },
		CheckVacant: func(context.Context, netip.Addr) error { return r.occupied },
		Cache:       &cache.Cache{Folder: folder.Path("cache"), Server: "https://127.0.0.1", Client: &r.blobs},
	}
	r.managed = &managed.Host{
		Journal: r.journal, Log: r.log, Disk: r.disk, Files: mortalTree{nofollow.Tree{Root: r.disk.Root}, r.machine},
		Settings: mortalFiles{r.disk, r.machine}, Programs: r.machine, KubeletHealth: r.kubeletHealth, StopContainers: host.StopContainers,
	}
	r.configurer = configure.New(configure.Config{
		BootID: r.disk.Text(bootIDFile), Journal: r.journal, Host: r.managed, Shelf: managed.Shelf{Folder: folder.Path("revisions")},
		Print: r.log.Print, Now: now, Changed: func() {},
		ReachServer: func(context.Context) error { return nil }, APIReady: host.APIReady,
	})
	r.worker = work.New(work.Config{
		HostID: "host", BootID: r.disk.Text(bootIDFile), Journal: r.journal, Log: r.log, Now: now, Host: host, Configurer: r.configurer,
		Retire: func(context.Context, *journal.Claim) error { return nil },
	})
}

func (r *rig) inspector() inspect.Inspector {
	return inspect.Inspector{Disk: r.disk, Network: r.machine}
}

// give hands over an assignment and works until the agent waits or dies.
func (r *rig) give(assignment *wire.Assignment) work.Decision {
	if err := r.worker.Offer(assignment); !r.dead {
		require.NoError(r.t, err)
	}

	return r.work()
}

func (r *rig) work() work.Decision {
	for range 20 {
		decision, err := r.worker.Step(r.t.Context())
		if r.dead {
			return work.Decision{}
		}

		require.NoError(r.t, err)

		if decision.Action == work.Wait {
			return decision
		}
	}

	require.FailNow(r.t, "the agent works without end", r.log.String())

	return work.Decision{}
}

// retry lets the back-off of a decision pass.
func (r *rig) retry(decision work.Decision) work.Decision {
	r.now = r.now.Add(decision.After)

	return r.work()
}

func (r *rig) status() *wire.Work {
	return r.worker.Status(r.journal.Read().Claim)
}

// requireNode checks that the machine is a whole, running node.
func (r *rig) requireNode() {
	r.t.Helper()

	require.Equal(r.t, journal.Bootstrapped, phaseOf(r.journal.Read()), r.log.String())
	require.Empty(r.t, r.status().GetFailure())
	require.Subset(r.t, r.list("unit "), []string{"containerd.service", "kubelet.service"})
	require.True(r.t, r.enabled("containerd") && r.enabled("kubelet"), "both units start at boot")
	require.Len(r.t, r.disk.List(imageFolder), len(imageNames))
	require.Equal(r.t, contentOf("bridge"), r.disk.Text("/opt/cni/bin/bridge"))
	require.Equal(r.t, "1", r.disk.Text(forwarding))
	require.Empty(r.t, r.inspector().Problems(r.journal.Read().Claim))

	for name, content := range r.files("/") {
		require.NotContains(r.t, content, joinToken, name)
		require.NotContains(r.t, name, "hostler-draft")
	}
}

// requireReleased checks that the claim is confirmed as released, and the machine as it was before.
func (r *rig) requireReleased(claimID string) {
	r.t.Helper()

	require.Nil(r.t, r.journal.Read().Claim, r.log.String())
	require.Equal(r.t, claimID, r.journal.Read().LastReleased())
	require.Equal(r.t, r.before, r.snapshot())
	require.Subset(r.t, []string{"cache", "journal.json", "work.log"}, r.disk.List(state.Path))
}

// mortalStorage makes each write of the journal an effect.
type mortalStorage struct {
	state.Folder

	machine *machine
}

func (s mortalStorage) Write(name string, content []byte) error {
	return s.machine.effect("store "+name, func() error { return s.Folder.Write(name, content) })
}

// mortalFiles makes each change of a file an effect.
type mortalFiles struct {
	disk.Disk

	machine *machine
}

// replace leaves half a draft if the agent dies in it.
func (f mortalFiles) replace(name string, change func() error) error {
	alive := !f.machine.dead

	err := f.machine.effect("write "+name, change)
	if alive && errors.Is(err, errDead) {
		f.machine.write(filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".hostler-draft"), "half")
	}

	return err
}

func (f mortalFiles) Write(name string, content []byte, mode fs.FileMode) error {
	return f.replace(name, func() error { return f.Disk.Write(name, content, mode) })
}

func (f mortalFiles) Symlink(name, target string) error {
	return f.replace(name, func() error { return f.Disk.Symlink(name, target) })
}

func (f mortalFiles) Place(name, source string) error {
	return f.replace(name, func() error { return f.Disk.Place(name, source) })
}

func (f mortalFiles) Save(name, backups string) (file disk.File, err error) {
	if !f.Exists(name) {
		return f.Disk.Save(name, backups)
	}

	err = f.machine.effect("save "+name, func() error {
		file, err = f.Disk.Save(name, backups)

		return err
	})

	return file, err
}

func (f mortalFiles) Set(name, value string) error {
	return f.machine.effect("set "+name, func() error {
		f.machine.setKernel(name, value)

		return nil
	})
}

func (f mortalFiles) Restore(file disk.File) error {
	return f.machine.effect("restore "+file.Location, func() error { return f.Disk.Restore(file) })
}

func (f mortalFiles) Clear(folder disk.Folder) error {
	return f.machine.effect("clear "+folder.Location, func() error { return f.Disk.Clear(folder) })
}

func (f mortalFiles) RemoveEmpty(location string) error {
	return f.machine.effect("remove "+location, func() error { return f.Disk.RemoveEmpty(location) })
}
