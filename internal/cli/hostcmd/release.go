package hostcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

func newRelease() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use:   "release NAME",
		Short: "Take Kubernetes off a host, and make it free",
		Long: "A host that a machine holds is drained first, and its pool makes another machine, which may take the same\n" +
			"host again. A control plane member is removed from etcd too; the only one cannot be released. A quarantined\n" +
			"host is wiped of the node that it was.",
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
	if err != nil || host.Spec.Claim != nil && host.Spec.Claim.Release {
		return err
	}

	if machine != nil {
		return retire(ctx, api, host, machine)
	}

	if host.IsInstance() {
		return fmt.Errorf("%s is an EC2 instance whose Machine is gone, and is about to go too", host.Name)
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

// retire releases a host by way of its Machine, whose hooks see to the drain and to etcd before anything is wiped.
func retire(ctx context.Context, api *session.Session, host *v1alpha1.Host, machine *clusterv1.Machine) error {
	standing, err := standingOf(ctx, api, machine)
	cluster := machine.Spec.ClusterName
	question := fmt.Sprintf("Drain %s and take it out of the cluster %s?", host.Name, cluster)

	switch {
	case err != nil:
		return err
	case overview.Replaced(host):
		return fmt.Errorf("%s is going into quarantine, and its Machine %s is not gone yet; follow that with `hostler cluster show %s`, "+
			"then release the host", host.Name, machine.Name, cluster)
	case standing == onlyVoter:
		return fmt.Errorf("%s is the only control plane of %[2]s, and goes only with it; run `hostler cluster delete %[2]s`", host.Name, cluster)
	case standing == neededForQuorum:
		question = "The other members have no quorum without this one, so it leaves only once that is safe. " + question
	case standing == replaceable:
		question = "Its etcd member is removed and its data wiped, and another machine takes its place. " + question
	}

	if host.IsInstance() {
		question = "The instance is terminated afterwards. " + question
	}

	if err := console.Confirm(api.Command, "%s", question); err != nil {
		return err
	}

	return reconcile.Delete(ctx, api, machine)
}

func released(host *v1alpha1.Host, claimID string) session.Goal {
	return session.Goal{
		Begun:   fmt.Sprintf("Host %[1]s is being released. Follow it with `hostler host show %[1]s`.", host.Name),
		Reached: fmt.Sprintf("Host %s is released.", host.Name),
		Kinds:   []client.Object{&v1alpha1.Host{}, &clusterv1.Machine{}},
		Look: func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
			now, err := reconcile.Find[v1alpha1.Host](ctx, reader, host.Namespace, host.Name)
			if now == nil && host.IsInstance() {
				return nil, true, err
			}

			if now == nil {
				return nil, false, cmp.Or(err, fmt.Errorf("the host %s was removed meanwhile", host.Name))
			}

			if claimOf(now) != claimID {
				return nil, true, nil
			}

			text, err := releaseProgress(ctx, reader, now)

			return []console.Line{{Subject: host.Name, Text: text}}, false, err
		},
	}
}

func releaseProgress(ctx context.Context, reader client.Reader, host *v1alpha1.Host) (string, error) {
	text := reconcile.WaitOf(host.Status.Conditions, v1alpha1.FreeCondition).Message

	if claim := host.Spec.Claim; claim != nil && !claim.Release {
		machine, err := reconcile.Find[clusterv1.Machine](ctx, reader, host.Namespace, claim.MachineName)

		switch {
		case machine != nil:
			return cmp.Or(overview.Deletion(machine), text), nil
		case err == nil && (claim.Quarantine || host.Status.State == v1alpha1.HostQuarantined):
			return "", fmt.Errorf("the machine of %[1]s is gone, and has left the host in quarantine; "+
				"to wipe it, run `hostler host release %[1]s` again", host.Name)
		default:
			return text, err
		}
	}

	switch work := host.Status.Work; {
	case host.Status.Connection == nil:
		return fmt.Sprintf("The agent is not connected, and cleans up when it is again. "+
			"If the host is gone for good, run `hostler host remove %s --force`.", host.Name), nil
	case work != nil && work.Failure != "":
		return text + "\n" + work.Failure, nil
	default:
		return text, nil
	}
}
