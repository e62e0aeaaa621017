package invariant

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
)

func onlyMembersAreTargets(truth Truth) Invariant {
	// voted has the hosts that a committed cluster has ever had as voters, since a request may land late.
	voted := map[*fleet.Host]bool{}

	onWrite := func(change store.Change) error {
		if _, controlPlane := sides[v1alpha1.ControlPlane](change); controlPlane != nil {
			for _, host := range truth.Fleet.Hosts {
				if install := host.Install; install != nil && install.Cluster.Committed && install.Member != nil && !install.Member.Learner {
					voted[host] = true
				}
			}
		}

		return nil
	}

	return Invariant{Name: "only a committed member becomes a target", OnWrite: onWrite, OnCall: func(act region.Act) error {
		if act.Action == region.Register && !voted[act.Instance.Host] {
			return fmt.Errorf("%s enters the balancer, and has never voted in a cluster whose init is committed", act.Instance.ID)
		}

		return nil
	}}
}

// leavesBalancerFirst leaves out a member that has ever looked unwell, since the ControlPlane does not wait for the balancer then.
func leavesBalancerFirst(truth Truth) Invariant {
	unwell := map[string]bool{}

	check := func(host *fleet.Host, what string) error {
		instance := truth.AWS.Under(host)
		if instance == nil || !instance.IsTarget() || host.TroubledAt != 0 || unwell[host.Name] || host.Install == nil || !counts(host.Install.Cluster) {
			return nil
		}

		return fmt.Errorf("%s %s, and is still a target", host.Name, what)
	}

	onWrite := func(change store.Change) error {
		if _, host := change.Before.(*v1alpha1.Host); host && change.After == nil {
			unwell[change.Before.GetName()] = true
		}

		before, machine := sides[clusterv1.Machine](change)
		if machine == nil || !reconcile.IsControlPlane(machine) || !machine.Status.NodeRef.IsDefined() {
			return nil
		}

		if meta.IsStatusConditionTrue(before.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition) &&
			meta.IsStatusConditionFalse(machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition) {
			unwell[machine.Name] = true
		}

		if draining(machine) && !draining(before) {
			return check(truth.Fleet.Host(machine.Status.NodeRef.Name), "is drained")
		}

		return nil
	}

	return Invariant{Name: "a healthy member leaves the balancer first", OnWrite: onWrite, OnAct: func(act fleet.Act) error {
		if act.Deed == fleet.Removes && act.Member != nil && act.Member.Host.Install != nil && act.Member.Host.Install.Member == act.Member {
			return check(act.Member.Host, "is removed from etcd")
		}

		return nil
	}}
}

func draining(machine *clusterv1.Machine) bool {
	return machine.Status.Deletion != nil && !machine.Status.Deletion.NodeDrainStartTime.IsZero()
}
