package hostcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

func newRelease() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use:   "release NAME",
		Short: "Take Kubernetes off a host, and make it free",
		Long: "A host that a machine holds is drained first, and its pool makes another machine, which may take the same\n" +
			"host again. A quarantined host is wiped of the node that it was.",
		Args: console.Exactly(1),
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			claimID := claimOf(host)
			if claimID == "" {
				return console.Say(api.Command, "Host %s holds nothing to release.", host.Name)
			}

			if err := release(ctx, api, host, claimID); err != nil {
				return err
			}

			return api.Await(ctx, waiting, released(host, claimID))
		}),
	}
	waiting.AddTo(command)

	return command
}

// claimOf returns the claim that the server knows of, or else one that only the agent does.
func claimOf(host *v1alpha1.Host) string {
	switch {
	case host.Spec.Claim != nil:
		return host.Spec.Claim.ID
	case host.Status.Work != nil:
		return host.Status.Work.ClaimID
	default:
		return ""
	}
}

func release(ctx context.Context, api *session.Session, host *v1alpha1.Host, claimID string) error {
	machine, err := machineOf(ctx, api, host)

	switch {
	case err != nil || host.Spec.Claim != nil && host.Spec.Claim.Release:
		return err
	case machine != nil && reconcile.IsControlPlane(machine):
		return fmt.Errorf("%s is the only control plane of %[2]s, and goes only with it; run `hostler cluster delete %[2]s`",
			host.Name, machine.Spec.ClusterName)
	case machine != nil:
		if err := console.Confirm(api.Command, "Drain %s and take it out of the cluster %s?", host.Name, machine.Spec.ClusterName); err != nil {
			return err
		}

		return reconcile.Delete(ctx, api, machine)
	}

	if err := console.Confirm(api.Command, "Wipe Kubernetes from %s, with any etcd data on it?", host.Name); err != nil {
		return err
	}

	return session.Update(ctx, api, host, func(host *v1alpha1.Host) {
		// The answer was about this claim, and no later one.
		if claimOf(host) == claimID {
			host.Spec.Claim = cmp.Or(host.Spec.Claim, &v1alpha1.Claim{ID: claimID})
			host.Spec.Claim.Release = true
		}
	})
}

// machineOf returns the Machine whose HostMachine holds the host, or nil.
func machineOf(ctx context.Context, api *session.Session, host *v1alpha1.Host) (*clusterv1.Machine, error) {
	claim := host.Spec.Claim
	if claim == nil {
		return nil, nil
	}

	holder, err := reconcile.Find[v1alpha1.HostMachine](ctx, api, host.Namespace, claim.Holder.Name)
	if holder == nil || holder.Spec.Claim == nil || holder.Spec.Claim.ID != claim.ID {
		return nil, err
	}

	return reconcile.Find[clusterv1.Machine](ctx, api, host.Namespace, claim.MachineName)
}

func released(host *v1alpha1.Host, claimID string) session.Goal {
	return session.Goal{
		Begun:   fmt.Sprintf("Host %[1]s is being released. Follow it with `hostler host show %[1]s`.", host.Name),
		Reached: fmt.Sprintf("Host %s is released.", host.Name),
		Kinds:   []client.Object{&v1alpha1.Host{}, &clusterv1.Machine{}},
		Look: func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
			now, err := reconcile.Find[v1alpha1.Host](ctx, reader, host.Namespace, host.Name)
			if now == nil {
				return nil, false, cmp.Or(err, fmt.Errorf("the host %s was removed meanwhile", host.Name))
			}

			if claimOf(now) != claimID {
				return nil, true, nil
			}

			text := reconcile.WaitOf(now.Status.Conditions, v1alpha1.FreeCondition).Message

			if claim := now.Spec.Claim; claim != nil && !claim.Release {
				machine, err := reconcile.Find[clusterv1.Machine](ctx, reader, host.Namespace, claim.MachineName)
				if err != nil {
					return nil, false, err
				}

				text = cmp.Or(deletion(machine), text)
			} else if work := now.Status.Work; work != nil && work.Failure != "" {
				text += "\n" + work.Failure
			}

			return []console.Line{{Subject: host.Name, Text: text}}, false, nil
		},
	}
}

// deletion says what the deletion of a Machine, which may be nil, waits for.
func deletion(machine *clusterv1.Machine) string {
	if machine != nil {
		if condition := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineDeletingCondition); condition != nil {
			return condition.Message
		}
	}

	return ""
}
