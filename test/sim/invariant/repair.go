package invariant

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// lateness is how old the spec on which a deletion was decided can be when that lands.
const lateness = 3 * time.Minute

// noRepairWithoutFault knows every good reason to delete a machine that serves. An agent that is away is none of them.
func noRepairWithoutFault(truth Truth) Invariant {
	// editedAt is when a person last changed a cluster.
	editedAt := map[string]time.Duration{}

	return Invariant{Name: "nothing is repaired that has not failed", OnWrite: func(change store.Change) error {
		if change.Actor == Operator {
			editedAt[reconcile.ClusterName(change.Object())] = change.At

			return nil
		}

		before, machine := sides[clusterv1.Machine](change)
		if machine == nil || reconcile.Deleting(before) || !machine.Status.NodeRef.IsDefined() {
			return nil
		}

		host := truth.Fleet.Host(machine.Status.NodeRef.Name)
		if failed(truth, host) {
			return nil
		}

		// Whether its owner then acts on that is a matter of luck.
		if reconcile.Condemned(machine) && host.RebootedAt != 0 {
			return fmt.Errorf("%s condemns %s, whose host %s has only rebooted", change.Actor, machine.Name, host.Name)
		}

		if !reconcile.Deleting(machine) {
			return nil
		}

		recent := change.At-editedAt[machine.Spec.ClusterName] < lateness
		if reconcile.Condemned(machine) || change.Actor == "controlplane" && !recent && needed(truth, machine) {
			return fmt.Errorf("%s deletes %s, whose host %s has never failed", change.Actor, machine.Name, host.Name)
		}

		return nil
	}}
}

func failed(truth Truth, host *fleet.Host) bool {
	return host.TroubledAt != 0 || host.Install == nil || host.Install.Cluster.Ending || store.Get[v1alpha1.Host](truth.Store, host.Name) == nil ||
		host.Install.Member == nil && host.Install.Cluster.OutageAt != 0
}

// needed reports whether the machine votes, is up to date, and is not one too many.
func needed(truth Truth, machine *clusterv1.Machine) bool {
	controlPlane := store.Get[v1alpha1.ControlPlane](truth.Store, reconcile.ControllerName(machine, v1alpha1.ControlPlaneKind))
	hash, _ := nodeshape.SettingsHash(controlPlane.Spec)
	voters := slices.DeleteFunc(slices.Clone(controlPlane.Spec.Membership.Members), func(member v1alpha1.Member) bool {
		return member.Stage != v1alpha1.MemberVoting
	})

	return controlPlane.StageOf(machine) == v1alpha1.MemberVoting && machine.Annotations[v1alpha1.SettingsHashAnnotation] == hash &&
		len(voters) <= int(ptr.Deref(controlPlane.Spec.Replicas, 1))
}
