package machine

import (
	"context"
	"errors"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

// outageAfter is when a machine whose calls keep failing is no longer expected to launch soon.
const outageAfter = 2 * time.Minute

// waitOf gives every fault that keeps a machine from launching one reason, by which the autoscaler knows not to wait for it.
func (s *Snapshot) waitOf(err error) reconcile.Wait {
	if wait, is := errors.AsType[waiting](err); is {
		return wait.Wait
	}

	wait := cloud.WaitOf(err)
	lasting := !wait.Done() && s.Now.Sub(s.Own.CreationTimestamp.Time) >= outageAfter

	if (lasting || !cloud.FaultOf(err).Done()) && s.Own.Spec.InstanceID == "" {
		wait.Reason = v1alpha1.LaunchRefusedReason
	}

	return wait
}

func (c *Controller) report(ctx context.Context, s *Snapshot, wait reconcile.Wait) error {
	return reconcile.PatchStatus(ctx, c.Client, s.Own, func(own *v1alpha1.EC2Machine) {
		status := &own.Status
		status.Initialization.Provisioned = status.Initialization.Provisioned || s.bound()

		reconcile.SetOutcome(&status.Conditions, own, wait)

		if own.Spec.InstanceID != "" {
			status.FailureDomain = own.Spec.Launch.Zone
		}

		if !s.bound() || s.Host.Address() == "" || s.Instance == nil && len(status.Addresses) > 0 {
			return
		}

		status.Addresses = []clusterv1.MachineAddress{
			{Type: clusterv1.MachineHostName, Address: s.Host.Name}, {Type: clusterv1.MachineInternalIP, Address: s.Host.Address()},
		}

		if s.Instance != nil && s.Instance.PublicAddress != "" {
			status.Addresses = append(status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineExternalIP, Address: s.Instance.PublicAddress})
		}
	})
}
