package overview

import (
	"cmp"
	"fmt"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// HostState takes a host that has never connected for lost.
func HostState(host *v1alpha1.Host) v1alpha1.HostState {
	return cmp.Or(host.Status.State, v1alpha1.HostLost)
}

// HostNotes say why a host is in its state, and what to do about it.
func HostNotes(host *v1alpha1.Host) (notes []string) {
	conditions := []string{v1alpha1.ConnectedCondition, v1alpha1.UniqueCondition, v1alpha1.MaintenanceCondition}
	if Replaced(host) {
		notes = append(notes, quarantineNote(host))
	} else if slices.Contains([]v1alpha1.HostState{v1alpha1.HostQuarantined, v1alpha1.HostReleasing, v1alpha1.HostMaintenance}, HostState(host)) {
		conditions = append(conditions, v1alpha1.FreeCondition)
	}

	for _, condition := range conditions {
		if wait := reconcile.WaitOf(host.Status.Conditions, condition); !wait.Done() {
			notes = append(notes, wait.Message)
		}
	}

	return notes
}

// Replaced reports whether the host is kept aside, with its data, after its machine was replaced.
// Its state says so only while its agent is connected.
func Replaced(host *v1alpha1.Host) bool {
	return host.Spec.Claim != nil && host.Spec.Claim.Quarantine && !host.Spec.Claim.Release
}

// quarantineNote is for a host that was replaced.
func quarantineNote(host *v1alpha1.Host) string {
	note := fmt.Sprintf("%s is quarantined: its machine %s was replaced, and it does not rejoin the cluster %s. ",
		host.Name, host.Spec.Claim.MachineName, host.Spec.Claim.ClusterName)

	switch {
	case host.ClaimPhase() == v1alpha1.WorkQuarantined:
		note += "Kubernetes is stopped on it, and its data is kept."
	case host.Status.Connection == nil:
		note += "When its agent connects again, it stops Kubernetes and keeps the data."
	default:
		note += "Its agent is stopping Kubernetes, and keeps the data."
	}

	note += fmt.Sprintf(" To wipe that and make the host free, run `hostler host release %s`.", host.Name)

	if host.Status.Connection == nil {
		note += fmt.Sprintf(" If it is gone for good, run `hostler host remove %s --force`.", host.Name)
	}

	return note
}
