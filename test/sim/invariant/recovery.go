package invariant

import (
	"fmt"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

func (t Truth) controlPlaneOf(cluster *fleet.Cluster) *v1alpha1.ControlPlane {
	return store.Get[v1alpha1.ControlPlane](t.Store, cluster.Name+"-"+v1alpha1.ControlPlanePool)
}

// givenUp reports whether the act is of a member that a recovery has left behind.
func (t Truth) givenUp(act fleet.Act) bool {
	controlPlane := t.controlPlaneOf(act.Cluster)

	return controlPlane != nil && act.Member != nil && slices.Contains(controlPlane.Spec.Membership.Superseded, act.Member.ProviderID)
}

// rebuiltOnRequest is what the other rules rest on when they excuse a member that was given up.
func rebuiltOnRequest(truth Truth) Invariant {
	onWrite := func(change store.Change) error {
		before, controlPlane := sides[v1alpha1.ControlPlane](change)
		if controlPlane == nil || slices.Equal(before.Spec.Membership.Superseded, controlPlane.Spec.Membership.Superseded) {
			return nil
		}

		request, rebuild, last := controlPlane.Spec.Recovery, controlPlane.Rebuilding(), before.Spec.Membership.Rebuild

		switch {
		case request == nil || rebuild == nil:
			return fmt.Errorf("%s gives members up, and nobody has asked for that", change.Actor)
		case last != nil && last.ID != rebuild.ID && last.Number >= request.Number:
			return fmt.Errorf("%s takes request %d up a second time", change.Actor, request.Number)
		default:
			return nil
		}
	}

	return Invariant{Name: "etcd is rebuilt only on request", OnWrite: onWrite, OnAct: func(act fleet.Act) error {
		if act.Deed != fleet.Parks {
			return nil
		}

		rebuild, machine := truth.controlPlaneOf(act.Cluster).Rebuilding(), truth.machineOn(act.Host)
		if rebuild == nil || rebuild.Stage != v1alpha1.RebuildSeeding || machine == nil || machine.Name != rebuild.Seed {
			return fmt.Errorf("%s %s, and is not the seed of a rebuild at that stage", act.Host.Name, act.Deed)
		}

		return nil
	}}
}

func noSecondCluster(truth Truth) Invariant {
	return Invariant{Name: "members from before form no second cluster", OnAct: func(act fleet.Act) error {
		if act.Deed == fleet.Revives {
			return fmt.Errorf("%s %s", act.Host.Name, act.Deed)
		}

		if act.Deed == fleet.Rebuilds && slices.ContainsFunc(truth.Fleet.Clusters, func(other *fleet.Cluster) bool {
			return other != act.Cluster && other.Name == act.Cluster.Name && (other.Committed || other.Replaced) && other.HasQuorum()
		}) {
			return fmt.Errorf("%s %s while they have a quorum", act.Host.Name, act.Deed)
		}

		return nil
	}}
}

func oldDataKept(truth Truth) Invariant {
	// released has the provider IDs of the claims that a person has released.
	released := map[string]bool{}

	onWrite := func(change store.Change) error {
		if _, host := sides[v1alpha1.Host](change); host != nil && change.Actor == Operator && host.Spec.Claim != nil && host.Spec.Claim.Release {
			released[host.Spec.Claim.ProviderID] = true
		}

		return nil
	}

	return Invariant{Name: "a member from before keeps its data", OnWrite: onWrite, OnAct: func(act fleet.Act) error {
		if act.Deed != fleet.Wipes || act.Member == nil || act.Cluster.Ending || released[act.Member.ProviderID] {
			return nil
		}

		if act.Cluster.Replaced && act.Member.Listed() || act.Cluster.Committed && truth.givenUp(act) {
			return fmt.Errorf("%s %s, and nobody has released it", act.Host.Name, act.Deed)
		}

		return nil
	}}
}
