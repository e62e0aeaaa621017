package claim

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// progress says how far the machine has come.
func progress(snapshot *Snapshot) reconcile.Wait {
	host := snapshot.Host

	if snapshot.HostMachine.Spec.Claim == nil {
		return reconcile.Waitf("InvalidSpec", "spec.providerID is Hostler's to set. Make the HostMachine again without it.")
	}

	if !snapshot.Holds() || host.Released() {
		return reconcile.Waitf(v1alpha1.HostGoneReason,
			"The host %s was removed or released. Delete the Machine.", snapshot.HostMachine.Spec.Claim.HostName)
	}

	switch {
	case host.Spec.Claim.Release:
		return releasing(host)
	case host.Spec.Claim.Quarantine:
		return reconcile.Waitf("HostQuarantined", "The host %s is quarantined. Delete the Machine.", host.Name)
	default:
		return reconcile.Progress(host)
	}
}

func releasing(host *v1alpha1.Host) reconcile.Wait {
	switch {
	case host.Status.Connection == nil:
		return reconcile.Waitf(v1alpha1.HostLostReason, "%[1]s cleans up when its agent connects again. If the host is gone for good, "+
			"run `hostler host remove %[1]s --force`.", host.Name)
	case host.ClaimPhase() == v1alpha1.WorkReleasing && host.Status.Work.Failure != "":
		return reconcile.Failing(host)
	default:
		return reconcile.Waitf("Releasing", "%s is cleaning up.", host.Name)
	}
}

func (c *Controller) report(ctx context.Context, snapshot *Snapshot, wait reconcile.Wait) error {
	return reconcile.PatchStatus(ctx, c.Client, snapshot.HostMachine, func(machine *v1alpha1.HostMachine) {
		status := &machine.Status
		status.Initialization.Provisioned = machine.Spec.ProviderID != ""

		reconcile.SetOutcome(&status.Conditions, machine, wait)

		if !snapshot.Holds() {
			return
		}

		status.FailureDomain = snapshot.Host.Labels[snapshot.Setting.FailureDomainLabel]
		status.Addresses = []clusterv1.MachineAddress{{Type: clusterv1.MachineHostName, Address: snapshot.Host.Name}}

		// The node's own address goes first.
		own := snapshot.Host.Address()
		others := slices.DeleteFunc(slices.Clone(snapshot.Host.Status.Facts.Addresses), func(address string) bool { return address == own })

		for _, address := range slices.Insert(others, 0, own) {
			if address != "" {
				status.Addresses = append(status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: address})
			}
		}
	})
}

func (c *Controller) reportFailure(ctx context.Context, snapshot *Snapshot, err error) error {
	if wait := reconcile.Failure(err); !wait.Done() {
		return c.report(ctx, snapshot, wait)
	}

	return nil
}
