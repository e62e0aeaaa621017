// Package logic puts together the parts of the agent that decide. It reaches the outside only through its Config,
// so the same code runs on a host and, step by step, on a model of one.
package logic

import (
	"context"
	"errors"
	"time"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/member"
	"hostler.dev/hostler/internal/agent/virtualip"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/wire"
)

// Config is one host, as one process of the agent finds it.
type Config struct {
	HostID   string
	NodeName string
	BootID   string

	Journal  *journal.Store
	Host     work.Host
	Mechanic work.Mechanic
	Etcd     member.Etcd
	API      virtualip.API
	Network  virtualip.Network
	Log      work.Log

	Managed configure.Host
	Shelf   configure.Shelf
	// ReachServer makes a new connection to the gateway.
	ReachServer func(ctx context.Context) error

	// Now must be monotonic, as time.Now is.
	Now func() time.Time
	// Changed is called when the report may differ for a reason other than a write to Journal or Log. It must not block.
	Changed func()
	// AfterWork is the Worker's.
	AfterWork func()
}

// Logic is three parts that run side by side, each through a Step that never sleeps.
// A part is due when the wait that its Step returned is over, after an Offer, and after a write to the journal.
// A wait of zero has no end. The Worker is also due at once after a Step whose action was not work.Wait.
type Logic struct {
	Worker  *work.Worker
	Keeper  *member.Keeper
	Elector *virtualip.Elector

	configurer *configure.Machine

	journal *journal.Store
	now     func() time.Time
	changed func()
	offered chan struct{}
}

// New returns a Logic that knows only what the journal holds.
func New(config Config) *Logic {
	l := &Logic{journal: config.Journal, now: config.Now, changed: config.Changed, offered: make(chan struct{}, 1)}

	l.configurer = configure.New(configure.Config{
		BootID: config.BootID, Journal: config.Journal, Host: config.Managed, Shelf: config.Shelf,
		Print: config.Log.Print, Now: config.Now, Changed: config.Changed,
		ReachServer: config.ReachServer, APIReady: config.API.Ready, MayStop: l.mayStop, HoldsAddress: l.HoldsAddress,
	})
	l.Worker = work.New(work.Config{
		HostID: config.HostID, BootID: config.BootID, Journal: config.Journal, Host: config.Host, Configurer: l.configurer,
		Log: config.Log, Now: config.Now, Retire: l.retire, Mechanic: config.Mechanic, StandAside: l.standAside, AfterWork: config.AfterWork,
	})
	l.Keeper = member.New(member.Config{
		Journal: config.Journal, Assignment: l.Worker.Assignment, Etcd: config.Etcd, APIReady: config.API.Ready,
		Print: config.Log.Print, Now: config.Now, Changed: config.Changed,
	})
	l.Elector = virtualip.New(virtualip.Config{
		NodeName: config.NodeName, Journal: config.Journal, API: config.API, Network: config.Network,
		Print: config.Log.Print, Now: config.Now, Changed: config.Changed,
	})

	return l
}

// Offer hands over an assignment. When it returns nil, what the assignment commits the host to is stored.
func (l *Logic) Offer(assignment *wire.Assignment) error {
	if err := l.Worker.Offer(assignment); err != nil {
		return err
	}

	select {
	case l.offered <- struct{}{}:
	default:
	}

	l.changed()

	return nil
}

// Describe sets a report's Work, Config, Member and ReleasedClaimId, for a record that was just read from the journal.
func (l *Logic) Describe(report *wire.Report, record journal.Journal) {
	report.Work = l.Worker.Status(record.Claim)
	report.Config = l.configurer.Status(record.Claim)
	report.ReleasedClaimId = record.LastReleased()

	if report.Member = l.Keeper.Status(record.Claim); report.Member != nil {
		report.Member.HoldsVirtualIp, report.Member.VirtualIpFailure = l.Elector.Status(record.Claim)
	}
}

// retire gives the address up first: once its member is out of etcd, the host could no longer free the lease.
func (l *Logic) retire(ctx context.Context, claim *journal.Claim) error {
	if err := l.Elector.Resign(ctx, claim); err != nil {
		return err
	}

	return l.Keeper.Retire(ctx, claim)
}

// standAside waits until the cluster can do without the member. The elector has offered the address since the order came.
func (l *Logic) standAside(ctx context.Context, claim *journal.Claim) error {
	const handOverLimit = 15 * time.Second

	others := len(l.Keeper.Status(claim).GetEtcd().GetMembers()) > 1
	if others && l.HoldsAddress(claim) && l.now().Sub(claim.Upgrade.Ordered).Abs() < handOverLimit {
		return errors.New("handing the virtual IP over")
	}

	return l.mayStop(ctx, claim)
}

func (l *Logic) mayStop(ctx context.Context, claim *journal.Claim) error {
	return l.Keeper.MayStop(ctx, claim)
}

// HoldsAddress reports whether the host has the virtual IP.
func (l *Logic) HoldsAddress(claim *journal.Claim) bool {
	holds, _ := l.Elector.Status(claim)

	return holds
}
