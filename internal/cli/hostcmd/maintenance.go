package hostcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

func newMaintenance() *cobra.Command {
	group := console.Group("maintenance", "Take a host out of service for a while, and put it back", newStart(), newEnd())
	group.Aliases = nil

	return group
}

func newStart() *cobra.Command {
	var (
		wanted  v1alpha1.Maintenance
		waiting session.Waiting
	)

	command := &cobra.Command{
		Use: "start NAME", Short: "Drain a host, and keep it from being repaired or claimed", Args: console.Exactly(1),
		Example: "  hostler host maintenance start node-7 --reason 'new disks'",
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			if err := session.Update(ctx, api, host, func(host *v1alpha1.Host) { host.Spec.Maintenance = &wanted }); err != nil {
				return session.Causes(err, "nothing was changed")
			}

			goal := followMaintenance(host, true)
			goal.Begun = fmt.Sprintf("Host %[1]s is going into maintenance. Leave it on until `hostler host show %[1]s` says that it is.", host.Name)
			goal.Reached = fmt.Sprintf("Host %[1]s is in maintenance, and may be switched off. End it with `hostler host maintenance end %[1]s`.", host.Name)

			return api.Await(ctx, waiting, goal)
		}),
	}

	waiting.AddTo(command)
	command.Flags().StringVar(&wanted.Reason, "reason", "", "a note for your colleagues")
	command.Flags().BoolVar(&wanted.AllowOutage, "allow-outage", false, "also if the cluster's API is down without this host")

	return command
}

func newEnd() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use: "end NAME", Short: "Let a host take pods again", Args: console.Exactly(1),
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			if err := session.Update(ctx, api, host, func(host *v1alpha1.Host) { host.Spec.Maintenance = nil }); err != nil {
				return err
			}

			goal := followMaintenance(host, false)
			goal.Begun = fmt.Sprintf("The maintenance of %[1]s is ending. Follow it with `hostler host show %[1]s`.", host.Name)
			goal.Reached = fmt.Sprintf("Host %s is not in maintenance.", host.Name)

			return api.Await(ctx, waiting, goal)
		}),
	}
	waiting.AddTo(command)

	return command
}

func followMaintenance(host *v1alpha1.Host, wanted bool) session.Goal {
	return session.Goal{Kinds: []client.Object{&v1alpha1.Host{}}, Look: func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
		now, err := reconcile.Find[v1alpha1.Host](ctx, reader, host.Namespace, host.Name)
		if err != nil {
			return nil, false, err
		}

		if now == nil || now.UID != host.UID || (now.Spec.Maintenance != nil) != wanted {
			return nil, false, fmt.Errorf("the host %s was changed or removed meanwhile", host.Name)
		}

		condition := meta.FindStatusCondition(now.Status.Conditions, v1alpha1.MaintenanceCondition)
		if condition == nil || condition.Status == metav1.ConditionTrue {
			return nil, (condition != nil) == wanted, nil
		}

		return []console.Line{{Subject: host.Name, Text: condition.Message}}, false, nil
	}}
}
