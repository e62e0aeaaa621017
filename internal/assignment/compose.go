package assignment

import (
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// Snapshot is a host and what its claim leads to. All but the host may be nil.
type Snapshot struct {
	Host         *v1alpha1.Host
	Cluster      *clusterv1.Cluster
	Machine      *clusterv1.Machine
	ControlPlane *v1alpha1.ControlPlane
	Bundle       *v1alpha1.Bundle
	// Bundles are all that the server has. They are shared with the cache.
	Bundles   []v1alpha1.Bundle
	Bootstrap *corev1.Secret
	// These are read for a control plane host only. The snapshots are those that are not stored yet.
	Budget        *v1alpha1.DisruptionBudget
	EtcdSnapshots []v1alpha1.EtcdSnapshot
}

// Compose returns the host's assignment, without a version. If it is not known, the current one stands.
func Compose(snapshot Snapshot) (assignment *wire.Assignment, known bool) {
	assignment, known = compose(snapshot)

	if update := snapshot.Host.Spec.AgentUpdate; known && update != nil {
		assignment.Agent = &wire.Artifact{Digest: update.Digest, Size: update.Size}
	}

	return assignment, known
}

func compose(snapshot Snapshot) (assignment *wire.Assignment, known bool) {
	claim, machine := snapshot.Host.Spec.Claim, snapshot.Machine
	superseded := claim != nil && snapshot.ControlPlane != nil && snapshot.ControlPlane.Supersedes(claim.ProviderID)

	switch {
	case reconcile.Paused(snapshot.Cluster, snapshot.Host):
		return nil, false
	case claim == nil:
		return &wire.Assignment{}, true
	case claim.Release && !inEtcd(snapshot):
		release := &wire.Release{ClaimId: claim.ID, ClusterEnds: superseded || snapshot.Cluster != nil && reconcile.Deleting(snapshot.Cluster)}

		return &wire.Assignment{Order: &wire.Assignment_Release{Release: release}}, true
	case superseded || claim.Quarantine && !inEtcd(snapshot):
		return &wire.Assignment{Order: &wire.Assignment_Quarantine{Quarantine: &wire.Quarantine{ClaimId: claim.ID, Superseded: superseded}}}, true
	case machine == nil || snapshot.ControlPlane == nil && !snapshot.stockControlPlane() || !providerid.Equal(machine.Spec.ProviderID, claim.ProviderID):
		return nil, false
	case snapshot.Host.Status.Facts.Architecture == "" && snapshot.Host.Spec.Assignment.Hash != "":
		// A move drops the status, and much of an assignment rests on that.
		return nil, false
	}

	node := &wire.Node{ClaimId: claim.ID, ControlPlane: reconcile.IsControlPlane(machine), Config: configOrder(claim.Config)}

	if snapshot.Bundle != nil {
		node.Install = install(snapshot, snapshot.Bundle)
	}

	node.Upgrade = upgrade(snapshot)

	if !reconcile.Deleting(machine) && snapshot.Host.ClaimPhase() != v1alpha1.WorkBootstrapped {
		node.Bootstrap = bootstrapOrder(snapshot)
	}

	if node.GetControlPlane() && snapshot.ControlPlane != nil {
		node.Member = duties(snapshot)
	}

	return &wire.Assignment{Order: &wire.Assignment_Node{Node: node}}, true
}

// stockControlPlane reports whether the cluster's control plane is another provider's, which then sees to init, etcd and the endpoint.
func (s Snapshot) stockControlPlane() bool {
	return s.Cluster != nil && !reconcile.RefersTo(s.Cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)
}

func bootstrapOrder(snapshot Snapshot) *wire.Bootstrap {
	order := bootstrap(snapshot.Bootstrap, snapshot.Host.Spec.Claim.ID)
	if !snapshot.ownBootstrap() {
		order = script(snapshot)
	}

	if snapshot.ControlPlane != nil && !mayRun(order.GetAction(), snapshot.ControlPlane, snapshot.Machine) {
		return nil
	}

	return order
}

// mayRun asks the ControlPlane's records, which alone decide who inits and whose turn it is to join. The Secret may lag behind them.
func mayRun(action wire.Bootstrap_Action, controlPlane *v1alpha1.ControlPlane, machine *clusterv1.Machine) bool {
	if action == wire.Bootstrap_ACTION_RESTORE {
		return controlPlane.Seeds(machine, v1alpha1.MemberJoining)
	}

	if action == wire.Bootstrap_ACTION_INIT {
		return controlPlane.Chose(machine) && !controlPlane.Initialised()
	}

	return !reconcile.IsControlPlane(machine) || controlPlane.Admits(machine)
}

// bootstrap returns the data only if it was made for this very claim: it may hold the cluster's keys.
func bootstrap(secret *corev1.Secret, claimID string) *wire.Bootstrap {
	if secret == nil || string(secret.Data[v1alpha1.FormatKey]) != v1alpha1.BootstrapFormat {
		return nil
	}

	var data wire.Bootstrap
	if err := proto.Unmarshal(secret.Data[v1alpha1.ValueKey], &data); err != nil || data.GetClaimId() != claimID {
		return nil
	}

	return &data
}
