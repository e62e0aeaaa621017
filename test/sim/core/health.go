package core

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// checkHealth stands for a MachineHealthCheck. It does nothing while the cluster does not answer.
func (c *Core) checkHealth(api store.Writer, cluster *clusterv1.Cluster, check *clusterv1.MachineHealthCheck) {
	adopt(api, check, cluster, "Cluster")

	remote := c.workload(cluster)
	if remote == nil {
		return
	}

	var (
		selector         = labels.ValidatedSetSelector(check.Spec.Selector.MatchLabels)
		targets, healthy int
		unhealthy        []*draft
	)

	for _, machine := range c.machinesOf(cluster.Name) {
		if !selector.Matches(labels.Set(machine.Labels)) || annotations.HasSkipRemediation(machine) || annotations.HasPaused(machine) {
			continue
		}

		targets++

		switch target, left := (&draft{Machine: machine}), c.timeLeft(check, machine, remote); {
		case left <= 0:
			unhealthy = append(unhealthy, target)
		case left != forever:
			c.after(HealthActor, cluster.Name, left)
		case !reconcile.Deleting(machine) && machine.Status.NodeRef.IsDefined():
			healthy++

			target.set(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionTrue, clusterv1.MachineHealthCheckSucceededReason)
			target.store(api)
		}
	}

	threshold := ptr.Deref(check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo, intstr.FromString("100%"))
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&threshold, targets, false)

	for _, target := range unhealthy {
		target.set(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse, clusterv1.MachineHealthCheckUnhealthyNodeReason)

		if targets-healthy <= limit && !reconcile.Deleting(target) && !target.is(clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse) {
			target.set(clusterv1.MachineOwnerRemediatedCondition, metav1.ConditionFalse, clusterv1.MachineOwnerRemediatedWaitingForRemediationReason)
		}

		target.store(api)
	}
}

const forever = time.Duration(1<<63 - 1)

// timeLeft returns how long the machine has until it fails the check, if nothing changes.
func (c *Core) timeLeft(check *clusterv1.MachineHealthCheck, machine *clusterv1.Machine, remote *fleet.Cluster) time.Duration {
	if annotations.HasRemediateMachine(machine) {
		return 0
	}

	left := forever
	count := func(since time.Time, seconds *int32) {
		left = min(left, time.Duration(*seconds)*time.Second-c.Loop.Since(since))
	}

	for _, wanted := range check.Spec.Checks.UnhealthyMachineConditions {
		if condition := meta.FindStatusCondition(machine.Status.Conditions, wanted.Type); condition != nil && condition.Status == wanted.Status {
			count(condition.LastTransitionTime.Time, wanted.TimeoutSeconds)
		}
	}

	switch node := remote.Node(machine.Status.NodeRef.Name); {
	case node != nil:
		for _, wanted := range check.Spec.Checks.UnhealthyNodeConditions {
			if node.Ready == wanted.Status {
				count(node.Since, wanted.TimeoutSeconds)
			}
		}
	case machine.Status.NodeRef.IsDefined():
		return 0
	case ptr.Deref(check.Spec.Checks.NodeStartupTimeoutSeconds, 1) != 0:
		count(machine.CreationTimestamp.Time, new(ptr.Deref(check.Spec.Checks.NodeStartupTimeoutSeconds, clusterv1.DefaultNodeStartupTimeoutSeconds)))
	}

	return left
}
