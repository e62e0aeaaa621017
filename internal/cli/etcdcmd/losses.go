package etcdcmd

import (
	"context"
	"fmt"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/recovery"
)

// lossesOf says what a plan does, and what that costs.
func lossesOf(ctx context.Context, reader client.Reader, controlPlane *v1alpha1.ControlPlane, plan *recovery.Plan) (lines []string, err error) {
	say := func(format string, arguments ...any) { lines = append(lines, fmt.Sprintf(format, arguments...)) }

	switch {
	case plan.Snapshot == nil && plan.Seed.Revision() == 0:
		say("The cluster goes on with the data of %s, whose etcd does not answer, so that its revision is not known.", plan.Seed.Name())
		say("Lost: whatever only the other members had.")
	case plan.Snapshot == nil:
		say("The cluster goes on with the data of %s, at revision %d.", plan.Seed.Name(), plan.Seed.Revision())
		say("Lost: whatever only the other members had.")
	default:
		taken := plan.Snapshot.Spec.Attempt.Began.Time
		say("The cluster goes back to the snapshot %s, of %s.", plan.Snapshot.Name, taken.UTC().Format(time.RFC3339))
		say("Lost: every change to its objects in the last %s. Volumes stay as they are.", console.Age(taken))

		var younger []string
		if younger, err = workersSince(ctx, reader, controlPlane, taken); len(younger) > 0 {
			say("Replaced, since the snapshot does not know them: the workers on %s.", reconcile.Names(younger))
		}
	}

	if plan.Seed == nil {
		say("No member can take the snapshot, so a new machine does. That takes a free host.")
	} else {
		say("All pods on %s restart. Its present data is kept beside the new, in /var/lib/etcd.", plan.Seed.Name())
	}

	for _, other := range plan.Others {
		switch {
		case other.Host == nil:
			say("Given up: %s, whose host was removed. Make sure that it is off.", other.Name())
		case other.Host.IsInstance():
			say("Given up: %s. Its instance is terminated.", other.Name())
		case other.Host.Status.Connection == nil:
			say("Given up: %s, which is quarantined when it is back. Make sure that it is off, and not only cut off from here.", other.Name())
		case other.Revision() > 0:
			say("Given up: %s, at revision %d. It is stopped and quarantined, and keeps its data.", other.Name(), other.Revision())
		default:
			say("Given up: %s. It is stopped and quarantined, and keeps its data.", other.Name())
		}
	}

	return lines, err
}

// workersSince names those that became nodes after a time.
func workersSince(ctx context.Context, reader client.Reader, controlPlane *v1alpha1.ControlPlane, since time.Time) (hosts []string, err error) {
	var machines clusterv1.MachineList

	err = reader.List(ctx, &machines, reconcile.InCluster(controlPlane.Namespace, reconcile.OwningCluster(controlPlane))...)

	for i := range machines.Items {
		if machine := &machines.Items[i]; !reconcile.IsControlPlane(machine) && machine.Status.NodeRef.IsDefined() && joined(machine).After(since) {
			hosts = append(hosts, machine.Status.NodeRef.Name)
		}
	}

	return hosts, err
}

// joined is when the Machine's host last became a node, as far as its conditions tell.
func joined(machine *clusterv1.Machine) time.Time {
	for _, condition := range machine.Status.Conditions {
		if condition.Type == clusterv1.MachineBootstrapConfigReadyCondition {
			return condition.LastTransitionTime.Time
		}
	}

	return machine.CreationTimestamp.Time
}
