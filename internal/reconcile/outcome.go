package reconcile

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
)

// staleBackstop covers a newer version whose event a predicate dropped. Usually the event comes first.
const staleBackstop = time.Second

// WaitingForMachine is the reason of NoMachine.
const WaitingForMachine = "WaitingForMachine"

const machineGrace = 5 * time.Second

// maxMessageLength keeps a message that quotes others well within a condition's limit.
const maxMessageLength = 8 << 10

// Wait is why an object has not reached its spec. The zero value means that it has.
type Wait struct {
	Reason string
	// Message tells the user what is happening, and what to do if anything.
	Message string
}

// Waitf returns a Wait with a formatted message.
func Waitf(reason, format string, arguments ...any) Wait {
	return Wait{Reason: reason, Message: fmt.Sprintf(format, arguments...)}
}

// Names lists things for a message, the first few by name.
func Names(names []string) string {
	const named = 5

	if len(names) > named {
		return strings.Join(names[:named], ", ") + " and others"
	}

	return strings.Join(names, ", ")
}

// Pause is the wait of an object that is paused, or whose cluster is.
var Pause = Wait{Reason: clusterv1.PausedReason, Message: "This object or its Cluster is paused."}

// NoMachine is the wait of an object that no Machine refers to.
func NoMachine(kind string) Wait {
	return Waitf(WaitingForMachine, "No Machine of an existing Cluster refers to this %s yet.", kind)
}

// Premature returns how long a wait is not yet worth a write. Cluster API makes a Machine a moment after the objects that it refers to.
func Premature(wait Wait, object client.Object, now time.Time) time.Duration {
	if age := now.Sub(object.GetCreationTimestamp().Time); wait.Reason == WaitingForMachine && age.Abs() < machineGrace {
		return machineGrace - age
	}

	return 0
}

// Failure is the wait of a pass that an error ended. It is done if the error is none, or only a stale view.
func Failure(err error) Wait {
	if err == nil || IsStale(err) {
		return Wait{}
	}

	return Waitf(v1alpha1.RetryingReason, "%v", err)
}

// Done reports whether there is nothing to wait for.
func (w Wait) Done() bool { return w.Reason == "" }

// SetCondition records the wait as a condition, which is true when there is nothing to wait for.
func SetCondition(conditions *[]metav1.Condition, conditionType string, wait Wait, generation int64) {
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: conditionType, ObservedGeneration: generation}

	if !wait.Done() {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, wait.Reason, wait.Message
	}

	if runes := []rune(condition.Message); len(runes) > maxMessageLength {
		condition.Message = string(runes[:maxMessageLength]) + "…"
	}

	meta.SetStatusCondition(conditions, condition)
}

// WaitOf reads back a condition that is false. It is done for any other.
func WaitOf(conditions []metav1.Condition, conditionType string) Wait {
	condition := meta.FindStatusCondition(conditions, conditionType)
	if condition == nil || condition.Status != metav1.ConditionFalse {
		return Wait{}
	}

	return Wait{Reason: condition.Reason, Message: condition.Message}
}

// SetOutcome records the end of a pass in the conditions Ready and Paused. A pause leaves Ready as it was.
func SetOutcome(conditions *[]metav1.Condition, object client.Object, wait Wait) {
	paused := metav1.Condition{
		Type: clusterv1.PausedCondition, Status: metav1.ConditionFalse, Reason: clusterv1.NotPausedReason,
		ObservedGeneration: object.GetGeneration(),
	}

	if wait == Pause {
		paused.Status, paused.Reason = metav1.ConditionTrue, clusterv1.PausedReason
	} else {
		SetCondition(conditions, v1alpha1.ReadyCondition, wait, object.GetGeneration())
	}

	meta.SetStatusCondition(conditions, paused)
}

// Finish turns the end of a pass into a result. A stale view is retried quietly; any other error is
// logged and retried with back-off. A deadline of zero means that only an event wakes the object.
func Finish(deadline time.Duration, err error) (ctrlreconcile.Result, error) {
	switch {
	case err == nil:
		return ctrlreconcile.Result{RequeueAfter: deadline}, nil
	case IsStale(err):
		return ctrlreconcile.Result{RequeueAfter: staleBackstop}, nil
	default:
		return ctrlreconcile.Result{}, err
	}
}
