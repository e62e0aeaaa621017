// Package etcdcmd is `hostler etcd`.
package etcdcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

// New returns the command.
func New() *cobra.Command {
	return console.Group("etcd", "Take snapshots of a cluster's etcd, and rebuild it",
		newSnapshot(), newList(), newDelete(), newSchedule(), newRecover(), newRestore())
}

// controlPlaneOf returns the control plane of the cluster that the user named.
func controlPlaneOf(ctx context.Context, api *session.Session, name string) (*v1alpha1.ControlPlane, error) {
	cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", name)
	if err != nil {
		return nil, err
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, api, cluster)
	if err == nil && controlPlane == nil {
		err = fmt.Errorf("the cluster %s has no ControlPlane of Hostler's", name)
	}

	return controlPlane, err
}

func newSnapshot() *cobra.Command {
	var (
		name    string
		waiting session.Waiting
	)

	command := &cobra.Command{
		Use: "snapshot CLUSTER", Short: "Take a snapshot now. It stays until you delete it", Args: console.Exactly(1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			controlPlane, err := controlPlaneOf(ctx, api, arguments[0])
			if err != nil {
				return err
			}

			if !controlPlane.Initialised() {
				return fmt.Errorf("the cluster %[1]s has not started yet; see `hostler cluster show %[1]s`", arguments[0])
			}

			snapshot := v1alpha1.NewEtcdSnapshot(api.Namespace, arguments[0], name)
			if name == "" {
				snapshot.GenerateName = arguments[0] + time.Now().UTC().Format("-20060102-150405-")
			}

			if err := api.CreateAll(ctx, []client.Object{snapshot}); err != nil {
				return err
			}

			return api.Await(ctx, waiting, stored(snapshot))
		}),
	}

	command.Flags().StringVar(&name, "name", "", "its name (default: the cluster's, with the time)")
	waiting.AddTo(command)

	return command
}

func stored(snapshot *v1alpha1.EtcdSnapshot) session.Goal {
	return follow(snapshot, "is being taken", "is stored", func(now *v1alpha1.EtcdSnapshot) (bool, error) {
		if now == nil || reconcile.Deleting(now) {
			return false, fmt.Errorf("the snapshot %s was deleted meanwhile", snapshot.Name)
		}

		return now.Spec.Stored != nil, nil
	})
}

// follow ends at the first failure, though the server goes on trying. A snapshot that is gone is passed as nil.
func follow(snapshot *v1alpha1.EtcdSnapshot, begun, reached string, done func(*v1alpha1.EtcdSnapshot) (bool, error)) session.Goal {
	hint := fmt.Sprintf("See `hostler etcd list %s`.", snapshot.Spec.ClusterName)

	return session.Goal{
		Begun: fmt.Sprintf("Snapshot %s %s. %s", snapshot.Name, begun, hint), Reached: fmt.Sprintf("Snapshot %s %s.", snapshot.Name, reached),
		Kinds: []client.Object{&v1alpha1.EtcdSnapshot{}},
		Look: func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
			now, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, reader, snapshot.Namespace, snapshot.Name)
			if err != nil {
				return nil, false, err
			}

			if finished, err := done(now); finished || err != nil {
				return nil, finished, err
			}

			ready := meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ReadyCondition)

			switch {
			case ready == nil || ready.ObservedGeneration != now.Generation || ready.Message == "":
				return nil, false, nil
			case ready.Reason == v1alpha1.SnapshotFailingReason:
				return nil, false, fmt.Errorf("the snapshot %s: %s The server goes on trying. %s", now.Name, ready.Message, hint)
			default:
				return []console.Line{{Subject: now.Name, Text: ready.Message}}, false, nil
			}
		},
	}
}

func newDelete() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use: "delete CLUSTER SNAPSHOT", Aliases: []string{"remove"}, Short: "Delete a snapshot, with its file", Args: console.Exactly(2),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			snapshot, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, api, api.Namespace, arguments[1])
			if err != nil {
				return err
			}

			if snapshot == nil || snapshot.Spec.ClusterName != arguments[0] {
				return fmt.Errorf("the cluster %[1]s has no snapshot %[2]q; see `hostler etcd list %[1]s`", arguments[0], arguments[1])
			}

			if err := console.Confirm(api.Command, "Delete the snapshot %s, with its file?", snapshot.Name); err != nil {
				return err
			}

			if err := reconcile.Delete(ctx, api, snapshot); err != nil {
				return err
			}

			return api.Await(ctx, waiting, follow(snapshot, "is being deleted", "is deleted", func(now *v1alpha1.EtcdSnapshot) (bool, error) {
				return now == nil || now.UID != snapshot.UID, nil
			}))
		}),
	}
	waiting.AddTo(command)

	return command
}
