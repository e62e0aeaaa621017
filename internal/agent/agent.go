// Package agent is what runs on a host. It joins the parts, each of which has a package below this one.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"hostler.dev/hostler/internal/agent/apiserver"
	"hostler.dev/hostler/internal/agent/attach"
	"hostler.dev/hostler/internal/agent/cache"
	"hostler.dev/hostler/internal/agent/clearance"
	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/etcd"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/lan"
	"hostler.dev/hostler/internal/agent/logic"
	"hostler.dev/hostler/internal/agent/managed"
	"hostler.dev/hostler/internal/agent/node"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/update"
	"hostler.dev/hostler/internal/agent/upkeep"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/wire"
)

// Agent serves one enrolled host.
type Agent struct {
	Disk   disk.Disk
	System node.System
	Logger *slog.Logger
}

// Run serves until ctx ends. Stopping it leaves the node running.
func (a Agent) Run(ctx context.Context) error {
	folder, err := state.Open(a.Disk.Path(state.Path))
	if err != nil {
		return err
	}

	lock, err := folder.Lock("run")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	keeper, err := identity.NewKeeper(folder, a.Logger)
	if err != nil {
		return err
	}

	changed := make(chan struct{}, 1)

	reporter, err := a.assemble(folder, keeper, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}

	offer := func(assignment *wire.Assignment) error {
		if err := reporter.logic.Offer(assignment); err != nil {
			return err
		}

		reporter.upkeep.Wake()
		reporter.updater.Offer(assignment)

		return nil
	}
	connection := &attach.Connection{Identity: keeper, Reporter: reporter, Changed: changed, Offer: offer, Logger: a.Logger}

	gate := clearance.Gate{Folder: folder, BootID: reporter.inspector.BootID()}
	sentry := clearance.Sentry{
		Gate: gate, Journal: reporter.journal, Assignment: reporter.logic.Worker.Assignment,
		Superseded: reporter.api.Superseded, Supersede: reporter.logic.Worker.Supersede, Print: reporter.log.Print,
	}

	var parts sync.WaitGroup

	parts.Go(func() { reporter.logic.Run(ctx, connection.Run) })
	parts.Go(func() { reporter.upkeep.Run(ctx) })
	parts.Go(func() { reporter.updater.Run(ctx) })
	parts.Go(func() { sentry.Run(ctx) })
	parts.Go(func() { keeper.Run(ctx) })
	parts.Wait()

	return nil
}

// assemble builds the logic and the reporter that watches it.
func (a Agent) assemble(folder state.Folder, keeper *identity.Keeper, changed func()) (*reporter, error) {
	inspector := inspect.Inspector{Disk: a.Disk, Network: a.System}

	bootID := inspector.BootID()
	if bootID == "" {
		return nil, errors.New("cannot read the boot ID: mount /proc")
	}

	store, err := journal.Open(folder, changed)
	if err != nil {
		return nil, err
	}

	log, err := worklog.Open(folder, a.Logger, time.Now, changed)
	if err != nil {
		return nil, err
	}

	enrolled := keeper.Current()
	api := apiserver.New(a.Disk, func() uint32 { return store.Read().APIPort() })
	host := &node.Node{
		Journal: store, Files: a.Disk, System: a.System, Inspector: inspector, Log: log,
		APIReady: api.Ready, CheckVacant: lan.Linux{}.CheckVacant,
		Cache: &cache.Cache{Folder: folder.Path("cache"), Server: enrolled.Server, Client: keeper},
	}
	configured := &managed.Host{
		Journal: store, Log: log, Disk: a.Disk, Files: nofollow.Tree{Root: a.Disk.Root}, Settings: a.Disk, Programs: a.System,
		KubeletHealth: managed.KubeletHealthURL, StopContainers: host.StopContainers,
	}
	host.KubeletHealthy = configured.KubeletHealthy
	member := etcd.New(a.Disk, etcd.LocalURL)
	parts := logic.New(logic.Config{
		HostID: enrolled.HostID, NodeName: enrolled.Name, BootID: bootID, Journal: store, Host: host, Mechanic: host,
		Etcd: member, API: api, Network: lan.Linux{}, Log: log, Now: time.Now, Changed: changed,
		Managed: configured, Shelf: managed.Shelf{Folder: folder.Path("revisions")}, ReachServer: keeper.Reach, AfterWork: debug.FreeOSMemory,
	})
	chores := upkeep.New(upkeep.Config{
		Journal: store, Assignment: parts.Worker.Assignment, Disk: a.Disk, Programs: a.System, Etcd: member, MayStop: parts.Keeper.MayStop,
		HoldsAddress: parts.HoldsAddress, Gateway: enrolled.Gateway(keeper), Print: log.Print, Now: time.Now, Changed: changed,
	})

	own, err := update.Digest("/proc/self/exe")
	if err != nil {
		return nil, err
	}

	updater := update.New(update.Config{
		Host: update.Host{Folder: folder, Disk: a.Disk, Programs: a.System}, Own: own, Journal: store, Print: log.Print, Changed: changed,
		Cache: &cache.Cache{Folder: folder.Path("update"), Server: enrolled.Server, Client: keeper},
	})

	return &reporter{journal: store, logic: parts, upkeep: chores, updater: updater, inspector: inspector, log: log, api: api}, nil
}
