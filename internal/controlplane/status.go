package controlplane

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

var outdated = reconcile.Waitf(clusterv1.MachineNotUpToDateReason, "The ControlPlane's settings have changed since the cluster started. "+
	"This version of Hostler does not apply them to a running control plane.")

func (c *Controller) report(ctx context.Context, snapshot *Snapshot, wait reconcile.Wait, health Health) error {
	err := reconcile.PatchStatus(ctx, c.Client, snapshot.ControlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		snapshot.Report(controlPlane, wait, health)
	})

	if chosen := snapshot.Chosen; chosen != nil && wait != reconcile.Pause {
		err = errors.Join(err, reconcile.PatchStatus(ctx, c.Client, chosen, func(machine *clusterv1.Machine) {
			// Without a generation, so that each change of the Machine's spec does not cost a write here.
			reconcile.SetCondition(&machine.Status.Conditions, clusterv1.MachineUpToDateCondition, snapshot.currency(), 0)
		}))
	}

	return err
}

// Report writes the status.
func (s *Snapshot) Report(controlPlane *v1alpha1.ControlPlane, wait reconcile.Wait, health Health) {
	status := &controlPlane.Status

	if wait == reconcile.Pause || s.Cluster == nil {
		reconcile.SetOutcome(&status.Conditions, controlPlane, wait)

		return
	}

	s.count(status)

	switch {
	case health.Probed:
		// Cluster API dials as soon as this is true, and waits half a minute if nothing answers.
		status.Initialization.ControlPlaneInitialized = status.Initialization.ControlPlaneInitialized || health.API.Done()
		reconcile.SetCondition(&status.Conditions, v1alpha1.AvailableCondition, health.API, controlPlane.Generation)
	case !wait.Done():
		reconcile.SetCondition(&status.Conditions, v1alpha1.AvailableCondition, wait, controlPlane.Generation)
	}

	if health.Probed && health.API.Done() && controlPlane.Spec.CNI == v1alpha1.CNIFlannel {
		reconcile.SetCondition(&status.Conditions, v1alpha1.NetworkReadyCondition, health.Network, controlPlane.Generation)
	}

	var member reconcile.Wait
	if s.Chosen != nil && !meta.IsStatusConditionTrue(s.Chosen.Status.Conditions, clusterv1.MachineReadyCondition) {
		member = reconcile.Waitf("MachineNotReady", "The Machine %s is not ready.", s.Chosen.Name)
	}

	reconcile.SetOutcome(&status.Conditions, controlPlane, cmp.Or(wait, health.API, member))
	reconcile.SetCondition(&status.Conditions, clusterv1.MachineUpToDateCondition, s.currency(), controlPlane.Generation)
}

func (s *Snapshot) count(status *v1alpha1.ControlPlaneStatus) {
	count := func(counts func(*clusterv1.Machine) bool) *int32 {
		var total int32

		for _, machine := range s.Machines {
			if counts(machine) {
				total++
			}
		}

		return &total
	}
	having := func(condition string) func(*clusterv1.Machine) bool {
		return func(machine *clusterv1.Machine) bool {
			return meta.IsStatusConditionTrue(machine.Status.Conditions, condition)
		}
	}

	status.Selector = selectorOf(s).String()
	status.Replicas = count(func(*clusterv1.Machine) bool { return true })
	status.ReadyReplicas = count(having(clusterv1.MachineReadyCondition))
	status.AvailableReplicas = count(having(clusterv1.MachineAvailableCondition))
	status.UpToDateReplicas = count(s.upToDate)

	if s.Chosen != nil && s.ControlPlane.Initialised() {
		status.Version = s.Chosen.Spec.Version
		status.Versions = []clusterv1.StatusVersion{{Version: status.Version, Replicas: 1}}
	}
}

func (s *Snapshot) currency() reconcile.Wait {
	if s.Chosen == nil || s.upToDate(s.Chosen) {
		return reconcile.Wait{}
	}

	return outdated
}
