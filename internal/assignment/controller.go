// Package assignment composes what each host is told, from what other controllers have written.
//
// An assignment is an immutable Secret. The Host names the current one by epoch, counter and hash,
// and that is stored by compare-and-swap after the Secret exists, so that one version never stands
// for two contents. A missing input can only withhold something: absence is never an order.
package assignment

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles the assignments of Hosts.
type Controller struct {
	reconcile.Environment

	// Epoch is the installation's.
	Epoch int64

	once    sync.Once
	deleted *lru.Cache
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "assignment" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.Host{}),
		reconcile.On(c.afterMachine, reconcile.SpecChanges()),
		reconcile.On(c.afterCluster, reconcile.SpecChanges()),
		reconcile.On(c.afterControlPlane, reconcile.SpecChanges()),
		reconcile.On(c.afterBundle),
		reconcile.On(c.afterSecret),
		reconcile.OnUsersSecrets(c.afterUsersSecret),
		reconcile.On(afterSnapshot, reconcile.SpecChanges()),
		reconcile.On(c.afterBudget),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	host, err := reconcile.Find[v1alpha1.Host](ctx, c.Client, request.Namespace, request.Name)
	if host == nil || reconcile.Deleting(host) {
		return reconcile.Finish(0, err)
	}

	snapshot, err := c.observe(ctx, host)
	if err != nil {
		return reconcile.Finish(0, err)
	}

	if order, known := Compose(snapshot); known {
		err = c.store(ctx, host, order)
	}

	return reconcile.Finish(0, errors.Join(err, c.prune(ctx, host)))
}

func (c *Controller) observe(ctx context.Context, host *v1alpha1.Host) (snapshot Snapshot, err error) {
	snapshot.Host = host

	claim := host.Spec.Claim
	if claim == nil {
		return snapshot, nil
	}

	if snapshot.Cluster, err = reconcile.Find[clusterv1.Cluster](ctx, c.Client, host.Namespace, claim.ClusterName); err != nil {
		return snapshot, err
	}

	if snapshot.ControlPlane, err = reconcile.ControlPlaneOf(ctx, c.Client, snapshot.Cluster); err != nil {
		return snapshot, err
	}

	if snapshot.Machine, err = reconcile.Find[clusterv1.Machine](ctx, c.Client, host.Namespace, claim.MachineName); snapshot.Machine == nil {
		return snapshot, err
	}

	var (
		bundles   v1alpha1.BundleList
		bundleErr error
	)

	snapshot.Bundle, bundleErr = reconcile.BundleFor(ctx, c.Client, snapshot.Machine, host)
	snapshot.Bootstrap, err = c.bootstrapData(ctx, snapshot)

	err = errors.Join(err, c.Client.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace), client.UnsafeDisableDeepCopy))
	snapshot.Bundles = bundles.Items

	if reconcile.IsControlPlane(snapshot.Machine) {
		err = errors.Join(err, c.observeUpkeep(ctx, &snapshot))
	}

	return snapshot, errors.Join(bundleErr, err)
}

// bootstrapData does not wait for Cluster API to copy the name of a NodeBootstrap's Secret to the Machine. The cache holds no other.
func (c *Controller) bootstrapData(ctx context.Context, snapshot Snapshot) (*corev1.Secret, error) {
	source, namespace := snapshot.Machine.Spec.Bootstrap, snapshot.Host.Namespace

	switch {
	case snapshot.ownBootstrap():
		return reconcile.Find[corev1.Secret](ctx, c.Client, namespace, v1alpha1.BootstrapDataName(source.ConfigRef.Name))
	case source.DataSecretName == nil || snapshot.Host.ClaimPhase() == v1alpha1.WorkBootstrapped:
		return nil, nil
	default:
		return reconcile.Find[corev1.Secret](ctx, c.Live, namespace, *source.DataSecretName)
	}
}

// afterUsersSecret covers the data of other bootstrap providers, which label it with its cluster.
func (c *Controller) afterUsersSecret(ctx context.Context, secret client.Object) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, secret.GetNamespace(), reconcile.HostsByCluster, reconcile.ClusterName(secret))
}

func (c *Controller) afterMachine(ctx context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, machine.Namespace, reconcile.HostsByProviderID, providerid.Key(machine.Spec.ProviderID))
}

func (c *Controller) afterCluster(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, cluster.Namespace, reconcile.HostsByCluster, cluster.Name)
}

func (c *Controller) afterControlPlane(ctx context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, controlPlane.Namespace, reconcile.HostsByCluster, reconcile.OwningCluster(controlPlane))
}

func (c *Controller) afterBundle(ctx context.Context, _ *v1alpha1.Bundle) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.HostList{}, client.MatchingFields{reconcile.HostsByClaim: reconcile.Claimed})
}

// afterSecret covers both assignments and bootstrap data, which carries the ID of the host that it was made for.
func (c *Controller) afterSecret(ctx context.Context, secret *corev1.Secret) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, secret.Namespace, reconcile.HostsByID, secret.Labels[v1alpha1.HostIDLabel])
}
