package agents

import (
	"context"
	"errors"
	"time"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// upkeepInterval is how soon the real agent tries an upload again.
const upkeepInterval = 10 * time.Second

var errNoServer = errors.New("no route to the server")

// Vault holds the snapshots by their location. It outlives the server.
type Vault map[string]*fleet.Data

// Verify stands for the real vault's.
func (v Vault) Verify(_ context.Context, snapshot *v1alpha1.EtcdSnapshot) error {
	if v[snapshot.Spec.Stored.Location] == nil {
		return errors.New(snapshot.Spec.Stored.Location + " is missing")
	}

	return nil
}

// upload stands for the agent's upkeep, which sends a snapshot until the gateway has answered.
func (r *run) upload() {
	claim, node := r.journal.Read().Claim, r.logic.Worker.Assignment().GetNode()
	order := node.GetMember().GetSnapshot()

	if order == nil || order.GetId() == r.uploaded || claim == nil || claim.ID != node.GetClaimId() {
		return
	}

	serves := claim.Phase == journal.Bootstrapped && !claim.Member.Leaving && !claim.InWorkshop()

	if listening := r.Gateway(); serves && listening != nil && r.Host.ReachesServer() && listening.receiveSnapshot(r, order) {
		r.uploaded = order.GetId()
	} else {
		r.uploader.Wake(upkeepInterval)
	}
}

// receiveSnapshot makes the writes of the real gateway, and reports whether it got to answer.
func (g *Gateway) receiveSnapshot(from *run, order *wire.SnapshotOrder) bool {
	record := func(change func(*v1alpha1.EtcdSnapshotSpec)) (awaited bool) {
		snapshot := store.Get[v1alpha1.EtcdSnapshot](g.API.Store, order.GetName())
		if snapshot == nil || snapshot.Awaited() == nil || snapshot.Awaited().ID != order.GetId() {
			return false
		}

		return store.Edit(g.API, snapshot, func(snapshot *v1alpha1.EtcdSnapshot) { change(&snapshot.Spec) }).Awaited() != nil
	}

	if !record(func(spec *v1alpha1.EtcdSnapshotSpec) {
		if spec.Attempt.Receiving {
			spec.Attempt.Failure = "the upload was interrupted"
		}

		spec.Attempt.Receiving = true
	}) {
		return true
	}

	data, err := fleet.Etcd{Host: from.Host}.Snapshot()
	from.mayDie()

	if g.Loop.Wait(g.Loop.Between(100*time.Millisecond, 3*time.Second)); !g.Process.Alive() || !from.Host.ReachesServer() {
		return false
	}

	record(func(spec *v1alpha1.EtcdSnapshotSpec) {
		if err != nil {
			spec.Attempt.Failure = err.Error()
		} else {
			g.Vault[order.GetId()], spec.Stored = data, &v1alpha1.StoredSnapshot{Location: order.GetId()}
		}
	})

	return true
}

// download gives a rebuild's snapshot to its seed alone, and only while that is to start etcd, as the real gateway does.
func (r *run) download(rebuildID string) (*fleet.Data, error) {
	listening := r.Gateway()
	if r.Loop.Wait(r.Loop.Between(time.Second, 5*time.Second)); listening == nil || !listening.Process.Alive() || !r.Host.ReachesServer() {
		return nil, errNoServer
	}

	api := listening.API.Store
	host := store.Get[v1alpha1.Host](api, r.Host.Name)

	for _, controlPlane := range store.All[v1alpha1.ControlPlane](api) {
		rebuild := controlPlane.Rebuilding()
		if rebuild == nil || rebuild.ID != rebuildID || rebuild.Stage != v1alpha1.RebuildSeeding ||
			host == nil || host.Spec.Claim == nil || host.Spec.Claim.MachineName != rebuild.Seed {
			continue
		}

		if snapshot := store.Get[v1alpha1.EtcdSnapshot](api, rebuild.Snapshot); snapshot != nil && listening.Vault[snapshot.Spec.Stored.Location] != nil {
			return listening.Vault[snapshot.Spec.Stored.Location], nil
		}
	}

	return nil, errors.New("this host is not the one to restore the cluster on, or the snapshot is gone")
}
