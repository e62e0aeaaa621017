package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

const autoscalerComponent = "hostler-autoscaler"

// Autoscaling is how a pool that opts in is sized.
type Autoscaling struct {
	// Invalid says that the settings cannot be read, so that the figures mean nothing.
	Invalid               bool   `json:"invalid,omitempty"`
	Min                   int32  `json:"min"`
	Max                   int32  `json:"max"`
	Priority              int32  `json:"priority"`
	ScaleDownAfterSeconds int64  `json:"scaleDownAfterSeconds"`
	Capacity              string `json:"capacity,omitempty"`
	// Reason and Message say why the pool is not being autoscaled, if it is not.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// LastEvent is nil unless ReadEvents has found one.
	LastEvent *Event     `json:"lastEvent,omitempty"`
	Machines  []Standing `json:"machines"`

	uid     types.UID
	arrived int32
	ailing  bool
}

// Event is something that the autoscaler did to a pool.
type Event struct {
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Standing says why a machine of an autoscaled pool stays, or that it goes.
type Standing struct {
	Name    string    `json:"name"`
	Host    string    `json:"host,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Removal is how far its removal has come, if one is under way.
	Removal scaling.Stage `json:"removal,omitempty"`
}

// autoscaling returns nil for a pool that does not opt in.
func (o *Objects) autoscaling(deployment *clusterv1.MachineDeployment, machines []Machine) *Autoscaling {
	if !scaling.OptsIn(deployment) {
		return nil
	}

	summary := &Autoscaling{Capacity: deployment.Annotations[v1alpha1.CapacityAnnotation], Machines: []Standing{}, uid: deployment.UID}

	if policy, err := scaling.PolicyOf(deployment); err != nil {
		summary.Invalid, summary.Reason, summary.Message = true, "InvalidSettings", fmt.Sprintf("The pool is not autoscaled: %v.", err)
	} else {
		summary.Min, summary.Max, summary.Priority = policy.Min, policy.Max, policy.Priority
		summary.ScaleDownAfterSeconds = int64(policy.ScaleDownAfter / time.Second)
	}

	condition := meta.FindStatusCondition(deployment.Status.Conditions, v1alpha1.AutoscalingCondition)

	switch {
	// The autoscaler writes nothing in a paused cluster, not even that.
	case reconcile.Paused(o.Cluster, o.Cluster):
		summary.Reason, summary.Message = Paused, "The pool is not autoscaled while its cluster is paused."
	case !summary.Invalid && condition != nil && condition.Status != metav1.ConditionTrue:
		summary.Reason, summary.Message = condition.Reason, condition.Message
	}

	record, _ := scaling.RecordOf(deployment) // The condition tells of a damaged one.
	objects := ByName(o.Machines.Items)

	for _, machine := range machines {
		if object := objects[machine.Name]; object.Labels[clusterv1.MachineDeploymentNameLabel] == deployment.Name {
			summary.Machines = append(summary.Machines, standingOf(machine, object, record))
		}
	}

	return summary
}

func standingOf(summary Machine, machine *clusterv1.Machine, record scaling.Record) Standing {
	standing := Standing{Name: summary.Name, Host: summary.Host, Reason: summary.State, Message: summary.Detail}
	needed := meta.FindStatusCondition(machine.Status.Conditions, v1alpha1.NeededCondition)

	switch removal := record.RemovalOf(machine.Name); {
	case removal != nil && removal.Stage == scaling.Chosen:
		standing.Removal, standing.Reason, standing.Message = removal.Stage, "Removing", "It is chosen to go, and its pods are checked once more."
	case removal != nil && removal.Stage != scaling.Spared:
		standing.Removal, standing.Reason, standing.Message = removal.Stage, "Removing", "It is being drained and removed."

		if removal.Unregistered {
			standing.Message = "It did not become a Node, and is being removed."
		}
	case needed != nil && !reconcile.Deleting(machine):
		standing.Reason, standing.Message, standing.Since = needed.Reason, needed.Message, needed.LastTransitionTime.Time
	}

	return standing
}

// ReadEvents gives each autoscaled pool its last event. The reader must be no cache, which could not select them.
func (c *Cluster) ReadEvents(ctx context.Context, reader client.Reader, namespace string) error {
	if !slices.ContainsFunc(c.Pools, func(pool Pool) bool { return pool.Autoscaling != nil }) {
		return nil
	}

	var events corev1.EventList

	err := reader.List(ctx, &events, client.InNamespace(namespace),
		client.MatchingFields{"source": autoscalerComponent, "involvedObject.kind": "MachineDeployment"})
	if err != nil {
		return err
	}

	// An event's time is in whole seconds.
	slices.SortFunc(events.Items, func(a, b corev1.Event) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)

		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), order)
	})

	for _, event := range events.Items {
		pool := c.Pool(PoolName(c.Name, event.InvolvedObject.Name))
		if pool != nil && pool.Autoscaling != nil && pool.Autoscaling.uid == event.InvolvedObject.UID {
			pool.Autoscaling.LastEvent = &Event{Time: event.LastTimestamp.Time, Reason: event.Reason, Message: event.Message}
		}
	}

	return nil
}

// Autoscaled reports whether the pool's size is left to an autoscaler.
func (p Pool) Autoscaled() bool { return p.Autoscaling != nil && !p.Autoscaling.Invalid }

// Largest is the most machines that the pool may come to have.
func (p Pool) Largest() int32 {
	if p.Autoscaled() {
		return max(p.Desired, p.Autoscaling.Max)
	}

	return p.Desired
}

// HasMinimum reports whether an autoscaled pool has its least number of machines, each as far as it can come.
func (p Pool) HasMinimum() bool { return p.Autoscaled() && p.Autoscaling.arrived >= p.Autoscaling.Min }

// sound reports whether nothing is amiss with the pool. Machines come and go in an autoscaled one all day.
func (p Pool) sound() bool {
	return p.Settled || p.HasMinimum() && !p.Autoscaling.ailing && p.Wait == ""
}
