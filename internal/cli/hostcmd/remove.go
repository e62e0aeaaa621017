package hostcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

func newRemove() *cobra.Command {
	var (
		force   bool
		waiting session.Waiting
	)

	command := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"delete"}, Short: "Forget a host and revoke its agent", Args: console.Exactly(1),
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			if overview.Replaced(host) && !force {
				return fmt.Errorf("%[1]s is quarantined, and still has a cluster's data; run `hostler host release %[1]s` first, "+
					"or pass --force if the host is gone for good", host.Name)
			}

			if claimOf(host) != "" && !force {
				return fmt.Errorf("%[1]s is still a node; run `hostler host release %[1]s` first, or pass --force if the host is gone for good", host.Name)
			}

			machine, err := machineOf(ctx, api, host)
			if err != nil {
				return err
			}

			standing, err := standingOf(ctx, api, machine)
			if err != nil {
				return err
			}

			question := removalQuestion(host, machine, standing)
			if host.IsInstance() {
				question = "The instance is terminated, with its disks. " + question
			}

			if err := console.Confirm(api.Command, "%s", question); err != nil {
				return err
			}

			if err := remove(context.WithoutCancel(ctx), api, host, machine); err != nil {
				return err
			}

			switch {
			case machine == nil:
				return console.Say(api.Command, "Host %s is removed.", host.Name)
			case standing == neededForQuorum:
				return console.Say(api.Command, "Host %s is removed. It is replaced once the other members have a quorum; "+
					"see `hostler cluster show %s`.", host.Name, machine.Spec.ClusterName)
			default:
				return api.Await(ctx, waiting, removed(host, machine))
			}
		}),
	}

	waiting.AddTo(command)
	command.Flags().BoolVar(&force, "force", false, "also if it is a node: its machine is deleted with no drain, and nothing on the host is cleaned up")

	return command
}

func removalQuestion(host *v1alpha1.Host, machine *clusterv1.Machine, standing standing) string {
	if machine == nil && claimOf(host) != "" {
		return fmt.Sprintf("Remove the host %s, and leave Kubernetes and its data on it?", host.Name)
	}

	if machine == nil {
		return fmt.Sprintf("Remove the host %s?", host.Name)
	}

	switch cluster := machine.Spec.ClusterName; standing {
	case onlyVoter:
		return fmt.Sprintf("%s is the only control plane of %s. The cluster's data is lost with it, and no host takes its place. Remove it?",
			host.Name, cluster)
	case neededForQuorum:
		return fmt.Sprintf("Without %s, the control plane of %s has no quorum that Hostler can see, and nothing is replaced until it has one. "+
			"If too few other members come back, the cluster is lost. Remove it?", host.Name, cluster)
	case replaceable:
		return fmt.Sprintf("The other members of %s remove %s from etcd, and a free host takes its place. Nothing on it is cleaned up, "+
			"so the cluster's keys and data stay there. Remove it?", cluster, host.Name)
	default:
		return fmt.Sprintf("Remove the host %s from the cluster %s, with no drain and no clean-up?", host.Name, cluster)
	}
}

// remove takes the Host last, so that the command can be repeated. A control plane's Machine cannot go before its host.
func remove(ctx context.Context, api *session.Session, host *v1alpha1.Host, machine *clusterv1.Machine) error {
	if machine != nil && !reconcile.IsControlPlane(machine) {
		if err := abandon(ctx, api, machine); err != nil {
			return err
		}
	}

	if err := revoke(ctx, api, host); err != nil || machine == nil || !reconcile.IsControlPlane(machine) {
		return err
	}

	return abandon(ctx, api, machine)
}

// revoke deletes the Host, unless it has taken another claim since the user was asked.
func revoke(ctx context.Context, api *session.Session, host *v1alpha1.Host) error {
	for now := host; ; {
		err := api.Delete(ctx, now, client.Preconditions{UID: &host.UID, ResourceVersion: &now.ResourceVersion})
		if session.IsProtected(err) {
			err = reconcile.Patch(ctx, api, now, func(host *v1alpha1.Host) {
				metav1.SetMetaDataAnnotation(&host.ObjectMeta, v1alpha1.ProtectedAnnotation, v1alpha1.Unprotected)
			})
			if err == nil {
				continue
			}
		}

		if !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}

		if now, err = reconcile.Find[v1alpha1.Host](ctx, api, host.Namespace, host.Name); now == nil {
			return err
		}

		if now.UID != host.UID || claimOf(now) != "" && claimOf(now) != claimOf(host) {
			return fmt.Errorf("%[1]s was claimed or replaced meanwhile, and is not removed; see `hostler host show %[1]s`", host.Name)
		}
	}
}

// abandon deletes a Machine without waiting for anything that its host would have to do.
func abandon(ctx context.Context, api *session.Session, machine *clusterv1.Machine) error {
	err := session.Update(ctx, api, machine, func(machine *clusterv1.Machine) {
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation, "")
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, "")
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}

	return reconcile.Delete(ctx, api, machine)
}

func removed(host *v1alpha1.Host, machine *clusterv1.Machine) session.Goal {
	return session.Goal{
		Begun:   fmt.Sprintf("Host %s is removed, and its machine %s is being deleted.", host.Name, machine.Name),
		Reached: fmt.Sprintf("Host %s is removed, and its machine deleted.", host.Name),
		Kinds:   []client.Object{&clusterv1.Machine{}},
		Look: func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
			now, err := reconcile.Find[clusterv1.Machine](ctx, reader, machine.Namespace, machine.Name)
			if now == nil || now.UID != machine.UID {
				return nil, true, err
			}

			return []console.Line{{Subject: machine.Name, Text: cmp.Or(overview.Deletion(now), "Deleting")}}, false, nil
		},
	}
}
