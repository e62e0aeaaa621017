package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Repair says whether a pool's dead machines are replaced.
type Repair struct {
	On bool `json:"on"`
	// AfterSeconds is how long a node has to be silent.
	AfterSeconds int32 `json:"afterSeconds,omitempty"`
	// Limit is how many machines may look dead before repair stops.
	Limit string `json:"limit,omitempty"`
	// Stopped says why repair has stopped, if it has.
	Stopped string `json:"stopped,omitempty"`
}

// String is short enough for a table.
func (r Repair) String() string {
	switch {
	case !r.On:
		return "off"
	case r.Stopped != "":
		return "stopped"
	}

	text := "on"
	if r.AfterSeconds > 0 {
		text += ", after " + duration.HumanDuration(time.Duration(r.AfterSeconds)*time.Second)
	}

	if r.Limit != "" {
		text += ", limit " + r.Limit
	}

	return text
}

// repair goes by what a check selects, not by its name, so that it knows those that the user wrote too.
func (o *Objects) repair(pool string, machineLabels labels.Set) Repair {
	joined := labels.Merge(machineLabels, labels.Set{clusterv1.ClusterNameLabel: o.Cluster.Name, v1alpha1.JoinedLabel: "true"})

	var repair Repair

	for i := range o.HealthChecks.Items {
		check := &o.HealthChecks.Items[i]

		selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
		if err == nil && selector.Matches(joined) && repair.Stopped == "" {
			repair = repairBy(check, pool)
		}
	}

	return repair
}

func repairBy(check *clusterv1.MachineHealthCheck, pool string) Repair {
	trigger := check.Spec.Remediation.TriggerIf
	repair := Repair{On: true, Limit: trigger.UnhealthyInRange}

	if repair.Limit == "" && trigger.UnhealthyLessThanOrEqualTo != nil {
		repair.Limit = trigger.UnhealthyLessThanOrEqualTo.String()
	}

	for _, condition := range check.Spec.Checks.UnhealthyNodeConditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown {
			repair.AfterSeconds = ptr.Deref(condition.TimeoutSeconds, 0)
		}
	}

	if !reconcile.WaitOf(check.Status.Conditions, clusterv1.MachineHealthCheckRemediationAllowedCondition).Done() {
		machines := ptr.Deref(check.Status.ExpectedMachines, 0)
		repair.Stopped = fmt.Sprintf("Repair of the pool %s has stopped: %d of %d machines look dead, and the limit is %s. Look for a common "+
			"cause, such as the network. Repair goes on once fewer do, or with a higher limit in the MachineHealthCheck %s.",
			pool, machines-ptr.Deref(check.Status.CurrentHealthy, 0), machines, repair.Limit, check.Name)
	}

	return repair
}

// blockedRepair says which preflight check keeps Cluster API from replacing a pool's dead machines. It tells of that on those Machines.
func (o *Objects) blockedRepair(pool, deployment string) string {
	causes := map[string]string{}

	for i := range o.Machines.Items {
		machine := &o.Machines.Items[i]
		if machine.Labels[clusterv1.MachineDeploymentNameLabel] != deployment || !reconcile.Condemned(machine) || reconcile.Deleting(machine) {
			continue
		}

		// A machine that only waits for another's repair to end has the same reason.
		wait := reconcile.WaitOf(machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
		if wait.Reason == clusterv1.MachineSetMachineRemediationDeferredReason && strings.Contains(wait.Message, "preflight check") {
			causes[machine.Name] = wait.Message
		}
	}

	if len(causes) == 0 {
		return ""
	}

	names := slices.Sorted(maps.Keys(causes))

	return fmt.Sprintf("Repair of the pool %s has stopped: Cluster API does not replace %s until its preflight checks pass.\n%s",
		pool, reconcile.Names(names), causes[names[0]])
}
