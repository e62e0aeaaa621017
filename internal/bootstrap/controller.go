package bootstrap

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// Controller reconciles NodeBootstraps.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "bootstrap" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.NodeBootstrap{}),
		reconcile.Owned(&corev1.Secret{}, v1alpha1.NodeBootstrapKind),
		reconcile.On(afterMachine, reconcile.SpecChanges()),
		reconcile.On(c.afterHost),
		reconcile.On(c.afterCluster, reconcile.ClusterChanges()),
		reconcile.On(c.afterControlPlane, reconcile.SpecChanges()),
		reconcile.On(c.afterSecret),
		reconcile.OnAny(&v1alpha1.Bundle{}, c.afterBundle),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	snapshot, err := c.observe(ctx, request)
	if snapshot == nil || err != nil {
		return reconcile.Finish(0, err)
	}

	decision := Decide(snapshot)
	if left := reconcile.Premature(decision.Wait, snapshot.Bootstrap, c.Clock.Now()); left > 0 {
		return reconcile.Finish(left, nil)
	}

	outcome, err := c.apply(ctx, snapshot, decision)
	if reconcile.IsStale(err) {
		return reconcile.Finish(0, err)
	}

	if err != nil {
		outcome.wait = reconcile.Failure(err)
	}

	return reconcile.Finish(outcome.again, errors.Join(err, c.report(ctx, snapshot, outcome.wait)))
}

func (c *Controller) report(ctx context.Context, snapshot *Snapshot, wait reconcile.Wait) error {
	return reconcile.PatchStatus(ctx, c.Client, snapshot.Bootstrap, func(bootstrap *v1alpha1.NodeBootstrap) {
		if snapshot.Data != nil {
			bootstrap.Status.DataSecretName = snapshot.Data.Name
			bootstrap.Status.Initialization.DataSecretCreated = true
		}

		reconcile.SetOutcome(&bootstrap.Status.Conditions, bootstrap, wait)
	})
}

func afterMachine(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.Request(machine.Namespace, reconcile.NameIn(machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind))
}

func (c *Controller) afterHost(ctx context.Context, host *v1alpha1.Host) reconcile.Requests {
	return reconcile.ViaMachine(ctx, c.Client, host, afterMachine)
}

func (c *Controller) afterCluster(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
	return c.inCluster(ctx, cluster.Namespace, cluster.Name)
}

func (c *Controller) afterControlPlane(ctx context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
	return c.inCluster(ctx, controlPlane.Namespace, reconcile.OwningCluster(controlPlane))
}

func (c *Controller) afterSecret(ctx context.Context, secret *corev1.Secret) reconcile.Requests {
	if secret.Labels[v1alpha1.PurposeLabel] != v1alpha1.PurposeKubeconfig {
		return nil
	}

	return c.inCluster(ctx, secret.Namespace, reconcile.ClusterName(secret))
}

func (c *Controller) afterBundle(ctx context.Context, _ client.Object) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.NodeBootstrapList{})
}

func (c *Controller) inCluster(ctx context.Context, namespace, name string) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.NodeBootstrapList{}, reconcile.InCluster(namespace, name)...)
}
