// Package snapshot has a member send a snapshot for each EtcdSnapshot, and removes the file when that goes.
//
// An attempt is stored before its host is asked, and names its file. That file is removed before the next attempt replaces the record.
// The gateway writes what became of an upload.
package snapshot

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/vault"
)

// Controller reconciles EtcdSnapshots.
type Controller struct {
	reconcile.Environment

	Vault *vault.Vault
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "etcd-snapshot" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.EtcdSnapshot{}),
		reconcile.On(func(ctx context.Context, host *v1alpha1.Host) reconcile.Requests {
			if host.Status.Member == nil {
				return nil
			}

			return c.unfinished(ctx, host.Namespace)
		}),
		reconcile.On(func(ctx context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
			return c.unfinished(ctx, controlPlane.Namespace)
		}, reconcile.SpecChanges()),
		reconcile.On(func(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
			return c.unfinished(ctx, cluster.Namespace)
		}, reconcile.ClusterChanges()),
	}
}

func (c *Controller) unfinished(ctx context.Context, namespace string) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.EtcdSnapshotList{}, client.InNamespace(namespace),
		client.MatchingFields{reconcile.SnapshotsByState: reconcile.Unfinished})
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	snapshot, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, c.Client, request.Namespace, request.Name)
	if snapshot == nil {
		return reconcile.Finish(0, err)
	}

	var decided decision

	if reconcile.Deleting(snapshot) {
		if err = c.remove(ctx, snapshot); err == nil {
			return reconcile.Finish(0, nil)
		}
	} else if decided, err = c.advance(ctx, snapshot); err == nil && (decided.ask != nil || decided.giveUp != "") {
		return reconcile.Finish(0, nil)
	}

	if reconcile.IsStale(err) {
		return reconcile.Finish(0, err)
	}

	if err != nil {
		decided.wait = reconcile.Waitf(v1alpha1.SnapshotFailingReason, "%s.", strings.TrimSuffix(err.Error(), "."))
	}

	return reconcile.Finish(decided.after, errors.Join(err, reconcile.PatchStatus(ctx, c.Client, snapshot, func(snapshot *v1alpha1.EtcdSnapshot) {
		reconcile.SetOutcome(&snapshot.Status.Conditions, snapshot, decided.wait)
	})))
}

func (c *Controller) advance(ctx context.Context, snapshot *v1alpha1.EtcdSnapshot) (decision, error) {
	seen, err := c.observe(ctx, snapshot)
	if err != nil {
		return decision{}, err
	}

	switch decided := seen.decide(); {
	case decided.giveUp != "":
		return decided, reconcile.Patch(ctx, c.Client, snapshot, func(snapshot *v1alpha1.EtcdSnapshot) { snapshot.Spec.Attempt.Failure = decided.giveUp })
	case decided.ask != nil:
		return decided, c.ask(ctx, seen, decided.ask)
	default:
		return decided, nil
	}
}

func (c *Controller) observe(ctx context.Context, snapshot *v1alpha1.EtcdSnapshot) (seen view, err error) {
	if seen = (view{EtcdSnapshot: snapshot, now: c.Clock.Now()}); snapshot.Spec.Stored != nil {
		return seen, nil
	}

	if seen.cluster, err = reconcile.Find[clusterv1.Cluster](ctx, c.Client, snapshot.Namespace, snapshot.Spec.ClusterName); err != nil {
		return seen, err
	}

	if seen.controlPlane, err = reconcile.ControlPlaneOf(ctx, c.Client, seen.cluster); seen.controlPlane == nil {
		return seen, err
	}

	seen.members, err = reconcile.ServingMembers(ctx, c.Client, seen.controlPlane)

	return seen, err
}

// ask replaces an attempt that has failed, which no write can take back: so no cache has a stored snapshot's file removed here.
func (c *Controller) ask(ctx context.Context, seen view, host *v1alpha1.Host) error {
	attempt := &v1alpha1.SnapshotAttempt{
		ID: c.NewID(), Number: ptr.Deref(seen.Spec.Attempt, v1alpha1.SnapshotAttempt{}).Number + 1, Began: metav1.NewTime(seen.now),
		HostName: host.Name, ClaimID: host.Spec.Claim.ID, Lineage: seen.controlPlane.Lineage(), Version: seen.controlPlane.Status.Version,
		S3: ptr.Deref(seen.controlPlane.Spec.Snapshots, v1alpha1.SnapshotSettings{}).S3,
	}

	if err := c.Vault.Check(ctx, seen.Namespace, attempt.S3); err != nil {
		return err
	}

	// A bucket that was given up, perhaps since it never worked, must not hold up the next.
	if err := c.Vault.Discard(ctx, seen.EtcdSnapshot); err != nil {
		log.FromContext(ctx).Error(err, "Cannot remove what a failed try may have stored")
	}

	return reconcile.Patch(ctx, c.Client, seen.EtcdSnapshot, func(snapshot *v1alpha1.EtcdSnapshot) {
		controllerutil.AddFinalizer(snapshot, v1alpha1.Finalizer)
		snapshot.Spec.Attempt = attempt
	})
}

// checkUnused fails while a cluster has nothing but this snapshot.
func (c *Controller) checkUnused(ctx context.Context, snapshot *v1alpha1.EtcdSnapshot) error {
	cluster, clusterErr := reconcile.Find[clusterv1.Cluster](ctx, c.Live, snapshot.Namespace, snapshot.Spec.ClusterName)
	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Live, cluster)

	if controlPlane != nil && controlPlane.Rebuilding() != nil && controlPlane.Rebuilding().Snapshot == snapshot.Name {
		return errors.New("it is being restored, and goes after that")
	}

	return errors.Join(clusterErr, err)
}

func (c *Controller) remove(ctx context.Context, snapshot *v1alpha1.EtcdSnapshot) error {
	if err := c.checkUnused(ctx, snapshot); err != nil {
		return err
	}

	if !metav1.HasAnnotation(snapshot.ObjectMeta, v1alpha1.MovedAnnotation) {
		err := c.Vault.Discard(ctx, snapshot)

		// A namespace takes its Secrets along in any order.
		if unusable, found := errors.AsType[*awskeys.UnusableError](err); found && unusable.Missing || err != nil && snapshot.Spec.Stored == nil {
			log.FromContext(ctx).Error(err, "Leaving a snapshot's file in its bucket")
		} else if err != nil {
			return err
		}
	}

	return reconcile.Patch(ctx, c.Client, snapshot, func(snapshot *v1alpha1.EtcdSnapshot) {
		controllerutil.RemoveFinalizer(snapshot, v1alpha1.Finalizer)
	})
}
