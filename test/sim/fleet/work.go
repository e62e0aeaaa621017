package fleet

import (
	"context"
	"fmt"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/work"
)

// Point is a place at which work on a host can fail.
type Point string

// The points.
const (
	Installing     Point = "while installing"
	Initialising   Point = "half-way through init"
	BeforeLearner  Point = "before the learner is added"
	LearnerAdded   Point = "with a learner that never starts"
	LearnerStarted Point = "with a learner that has started"
	AfterVote      Point = "after its member votes"
	Registering    Point = "before the kubelet registers"
	Activating     Point = "between writing files and activating them"
	CleaningUp     Point = "while cleaning up"
)

// The points of upgrades and recoveries.
const (
	Fetching        Point = "while fetching images"
	BeforeUpgrade   Point = "before kubeadm upgrades anything"
	EtcdUpgraded    Point = "with a new etcd and the old API server"
	KubeadmUpgraded Point = "before the kubelet is upgraded"
	KubeletUpgraded Point = "after the kubelet is upgraded"
	UpgradingAddOns Point = "while upgrading the add-ons"
	Parked          Point = "with etcd stopped for a rebuild"
	Rebuilt         Point = "with the data of a rebuild in place"
)

// Work carries out an agent's actions on a host.
type Work struct {
	*Host

	// Acted is called after each step that has changed the host. It need not return.
	Acted func()
	// Claim returns the journal's.
	Claim func() *journal.Claim
	// Download asks the server for the snapshot of a rebuild.
	Download func(rebuildID string) (*Data, error)
}

var _ work.Host = Work{}

// spend takes the time that a step takes.
func (w Work) spend(ctx context.Context, low, high time.Duration) error {
	w.fleet.loop.Wait(w.fleet.loop.Between(low, high))

	return ctx.Err()
}

// pass ends one step, and goes on to the next unless that fails here.
func (w Work) pass(ctx context.Context, point Point) error {
	w.Acted()

	if err := w.spend(ctx, 300*time.Millisecond, 2*time.Second); err != nil || !w.fleet.Trouble(w.Host, point) {
		return err
	}

	w.fleet.loop.Logf("fault", "%s fails %s", w.Name, point)

	return fmt.Errorf("it failed %s", point)
}

// Install implements work.Host.
func (w Work) Install(ctx context.Context) error {
	if err := w.spend(ctx, time.Second, 8*time.Second); err != nil {
		return err
	}

	w.importImages(w.Claim().Install)

	return w.pass(ctx, Installing)
}

// Abandon implements work.Host.
func (w Work) Abandon(context.Context) (etcdStarted bool, err error) {
	w.TroubledAt = w.fleet.loop.Elapsed()

	return w.Host.Install != nil && w.Host.Install.etcdStarted, nil
}

// CleanUp implements work.Host. Like the real one, it keeps the etcd data of a join.
func (w Work) CleanUp(ctx context.Context) error {
	w.stop()

	if err := w.pass(ctx, CleaningUp); err != nil {
		return err
	}

	if install := w.Host.Install; install != nil && (install.Member == nil || install.Cluster.Founder == install.ProviderID) {
		w.wipe()
	}

	return nil
}

// Quarantine implements work.Host.
func (w Work) Quarantine(ctx context.Context) error {
	w.stop()

	return w.pass(ctx, CleaningUp)
}

// Release implements work.Host.
func (w Work) Release(ctx context.Context) error {
	if err := w.Quarantine(ctx); err != nil {
		return err
	}

	w.wipe()
	clear(w.images)

	return nil
}

func (w Work) stop() {
	if install := w.Host.Install; install != nil && !install.Stopped {
		w.fleet.perform(Act{Deed: Quarantines, Host: w.Host, Cluster: install.Cluster, Member: install.Member}, func() { install.Stopped = true })
	}
}

func (w Work) wipe() {
	if install := w.Host.Install; install != nil {
		w.fleet.perform(Act{Deed: Wipes, Host: w.Host, Cluster: install.Cluster, Member: install.Member}, func() { w.Host.Install = nil })
		w.Acted()
	}
}
