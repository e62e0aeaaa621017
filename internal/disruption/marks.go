package disruption

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// deadDrainLimit is how long a machine that is down is drained. Its pods and volumes may never let go.
const deadDrainLimit = time.Minute

// ownSuspension tells Hostler's suspension of repair from the user's.
const ownSuspension = "hostler.dev/turn"

// marks are what a Machine's metadata should say.
type marks struct {
	hook, joined, noRepair, noDrain bool
	// until is when time alone changes them. It is zero for never.
	until time.Time
}

func marksFor(machine *clusterv1.Machine, turn *v1alpha1.Turn, now time.Time) marks {
	wanted := marks{hook: !reconcile.Deleting(machine), joined: joined(machine)}

	if turn != nil && turn.NoRepairUntil != nil && now.Before(turn.NoRepairUntil.Time) {
		wanted.noRepair, wanted.until = true, turn.NoRepairUntil.Time
	}

	wanted.noRepair = wanted.noRepair || turn != nil && turn.Work == Maintenance

	if since := downSince(machine); !since.IsZero() && reconcile.Deleting(machine) && !reconcile.Drained(machine) {
		if since.Before(machine.DeletionTimestamp.Time) {
			since = machine.DeletionTimestamp.Time
		}

		if deadline := since.Add(deadDrainLimit); now.Before(deadline) {
			wanted.until = earlier(wanted.until, deadline)
		} else {
			wanted.noDrain = true
		}
	}

	return wanted
}

// joined leaves a member that has not completed its join to its ControlPlane. A repair would quarantine a host for what may be a bad setting.
func joined(machine *clusterv1.Machine) bool {
	member := reconcile.ControllerName(machine, v1alpha1.ControlPlaneKind) != ""

	return machine.Status.NodeRef.IsDefined() &&
		(!member || meta.FindStatusCondition(machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition) != nil)
}

// on reports whether applying them would change nothing, which spares a copy of every Machine in every pass.
func (m marks) on(machine *clusterv1.Machine) bool {
	has := func(key string) bool { return metav1.HasAnnotation(machine.ObjectMeta, key) }

	return (!m.hook || has(v1alpha1.TurnHook)) &&
		(!m.joined || metav1.HasLabel(machine.ObjectMeta, v1alpha1.JoinedLabel)) &&
		(!m.noDrain || has(clusterv1.ExcludeNodeDrainingAnnotation) && has(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation)) &&
		(!m.noRepair || has(clusterv1.MachineSkipRemediationAnnotation)) &&
		(m.noRepair || machine.Annotations[clusterv1.MachineSkipRemediationAnnotation] != ownSuspension)
}

func (m marks) apply(machine *clusterv1.Machine) {
	add := func(wanted bool, key, value string) {
		if wanted && !metav1.HasAnnotation(machine.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, value)
		}
	}

	add(m.hook, v1alpha1.TurnHook, "")
	add(m.noRepair, clusterv1.MachineSkipRemediationAnnotation, ownSuspension)
	add(m.noDrain, clusterv1.ExcludeNodeDrainingAnnotation, "")
	add(m.noDrain, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, "")

	if m.joined {
		metav1.SetMetaDataLabel(&machine.ObjectMeta, v1alpha1.JoinedLabel, "true")
	}

	if !m.noRepair && machine.Annotations[clusterv1.MachineSkipRemediationAnnotation] == ownSuspension {
		delete(machine.Annotations, clusterv1.MachineSkipRemediationAnnotation)
	}
}

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}

	return a
}
