package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// goals are what must come true for a cluster that has a quorum, once faults have stopped. Each says what is still missing.
var goals = []func(*Cluster, *fleet.Cluster) error{
	controlPlaneReady, etcdWhole, nodesReady, nothingPending, poolsConfigured, podsPlaced, poolsShrunk, removalsOver, instancesRun, balanced,
	rebuildOver, versionReached,
}

// Unmet returns why the world is not as people have asked for it, or nil.
func (w *World) Unmet() error {
	for _, cluster := range w.clusters {
		if err := cluster.Unmet(); err != nil {
			return fmt.Errorf("cluster %s: %w", cluster.Name, err)
		}
	}

	for _, host := range w.Fleet.Hosts {
		switch record := w.Record(host); {
		case record == nil || w.MachineOn(host) != nil:
		case record.Spec.Claim != nil && w.waitsOnLostCluster(record):
		case record.Spec.Claim != nil || host.Install != nil || host.Up() && record.Status.State != v1alpha1.HostFree:
			return fmt.Errorf("%s has no Machine, and is %s", host.Name, record.Status.State)
		}
	}

	return cmp.Or(w.instancesAccountedFor(), w.nothingOutlivesItsMachine())
}

// waitsOnLostCluster reports whether a clean host is held only since its Node cannot be deleted from a cluster that has lost its quorum.
func (w *World) waitsOnLostCluster(host *v1alpha1.Host) bool {
	return host.Released() && slices.ContainsFunc(w.clusters, func(c *Cluster) bool { return c.Name == host.Spec.Claim.ClusterName && c.Lost() })
}

// Lost reports whether the faults have taken the quorum, or every host through which Hostler could act on it.
func (c *Cluster) Lost() bool {
	running := c.Running()

	return !c.Deleted && running != nil && (!running.HasQuorum() || !slices.ContainsFunc(running.Members, func(member *fleet.Member) bool {
		record := c.world.Record(member.Host)

		// A voter whose join has failed has no API server to carry the cluster on with.
		return !member.Learner && member.Alive() && record != nil && (record.Status.Work == nil || !record.Status.Work.Stuck)
	}))
}

// Unmet returns why the cluster is not as it was asked for, or nil.
func (c *Cluster) Unmet() error {
	switch running := c.Running(); {
	case c.Deleted:
		return c.leftOver()
	case running == nil:
		return fmt.Errorf("it has not started: %s", c.Reason())
	case c.Lost() && !slices.Contains([]string{"QuorumLost", "MemberLost"}, c.Reason()):
		return fmt.Errorf("its quorum is gone, and the ControlPlane says %q", c.Reason())
	case c.Lost():
		return nil
	default:
		for _, goal := range goals {
			if err := goal(c, running); err != nil {
				return err
			}
		}

		return nil
	}
}

func (c *Cluster) leftOver() error {
	for _, object := range c.world.Store.Everything() {
		if reconcile.ClusterName(object) == c.Name || object.GetName() == c.Name {
			return fmt.Errorf("it is deleted, and %s is left", c.world.Store.Name(object))
		}
	}

	return nil
}

func controlPlaneReady(c *Cluster, running *fleet.Cluster) error {
	if conditions := c.ControlPlane().Status.Conditions; !meta.IsStatusConditionTrue(conditions, v1alpha1.ReadyCondition) {
		wait := reconcile.WaitOf(conditions, v1alpha1.ReadyCondition)

		return fmt.Errorf("the ControlPlane says %s: %s", wait.Reason, wait.Message)
	}

	if reached, _ := c.world.Fleet.Reach(running.Endpoint); reached != running {
		return errors.New("its endpoint does not answer")
	}

	return nil
}

func etcdWhole(c *Cluster, running *fleet.Cluster) error {
	if want := int(c.ControlPlanes); len(running.Members) != want || len(c.Machines(true)) != want {
		return fmt.Errorf("it has %d etcd members and %d control plane Machines, and should have %d", len(running.Members), len(c.Machines(true)), want)
	}

	for _, member := range running.Members {
		switch {
		case member.Learner || !member.Alive() || c.world.MachineOn(member.Host) == nil:
			return fmt.Errorf("the member %s is a learner, is dead, or has no Machine", member)
		case !strings.Contains(member.Host.Install.Settings, c.marker()):
			return fmt.Errorf("the member %s runs with old settings", member)
		}
	}

	return nil
}

func nodesReady(c *Cluster, running *fleet.Cluster) error {
	workers := c.Machines(false)
	if len(workers) != c.wantedWorkers() {
		return fmt.Errorf("it has %d workers, and should have %d", len(workers), c.wantedWorkers())
	}

	for _, machine := range append(workers, c.Machines(true)...) {
		node := running.Node(machine.Status.NodeRef.Name)
		if node == nil || node.Ready != corev1.ConditionTrue || node.ProviderID != machine.Spec.ProviderID || deleting(machine) {
			return fmt.Errorf("the Machine %s is being deleted, or has no Node that is ready", machine.Name)
		}

		if !meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition) {
			return fmt.Errorf("the Machine %s does not say that its Node is ready", machine.Name)
		}
	}

	for _, node := range running.Nodes {
		// The kubelet of a host that was removed by force is beyond Hostler.
		if record := c.world.Record(node.Host); record != nil && (record.Spec.Claim == nil || record.Spec.Claim.ProviderID != node.ProviderID) {
			return fmt.Errorf("the Node %s is left from an earlier claim", node.Host.Name)
		}

		if instance := c.world.AWS.Under(node.Host); instance != nil && !instance.Live() {
			return fmt.Errorf("the Node %s is left from %s", node.Host.Name, instance.ID)
		}
	}

	return nil
}

// wantedWorkers takes the added pools at their present counts.
func (c *Cluster) wantedWorkers() int {
	count := int(c.Workers)
	for _, pool := range slices.Concat(c.scaled, c.rented) {
		count += c.Replicas(pool)
	}

	return count
}

func nothingPending(c *Cluster, _ *fleet.Cluster) error {
	membership, budget := c.ControlPlane().Spec.Membership, store.Get[v1alpha1.DisruptionBudget](c.world.Store, c.Name)

	switch {
	case membership.Removal != nil || len(membership.Members) != int(c.ControlPlanes):
		return errors.New("the membership record has work left")
	case budget != nil && len(budget.Spec.Turns) > 0:
		return fmt.Errorf("%s still has a turn", budget.Spec.Turns[0].MachineName)
	}

	for _, infrastructure := range store.All(c.world.Store, func(m *v1alpha1.HostMachine) bool { return reconcile.ClusterName(m) == c.Name }) {
		if reconcile.OwnerName(infrastructure, "Machine") == "" {
			return fmt.Errorf("the HostMachine %s has no Machine", infrastructure.Name)
		}
	}

	return nil
}
