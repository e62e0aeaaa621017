package bootstrap

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
)

// Snapshot is what one pass knows. All but Bootstrap may be nil.
type Snapshot struct {
	Bootstrap    *v1alpha1.NodeBootstrap
	Machine      *clusterv1.Machine
	Cluster      *clusterv1.Cluster
	ControlPlane *v1alpha1.ControlPlane
	Host         *v1alpha1.Host
	Bundle       *v1alpha1.Bundle
	// Data is the NodeBootstrap's own Secret.
	Data       *corev1.Secret
	Kubeconfig *corev1.Secret
}

func (c *Controller) observe(ctx context.Context, request ctrlreconcile.Request) (*Snapshot, error) {
	namespace := request.Namespace

	bootstrap, err := reconcile.Find[v1alpha1.NodeBootstrap](ctx, c.Client, namespace, request.Name)
	if bootstrap == nil || reconcile.Deleting(bootstrap) {
		return nil, err
	}

	snapshot := &Snapshot{Bootstrap: bootstrap}

	snapshot.Machine, err = reconcile.MachineOf(ctx, c.Client, bootstrap, v1alpha1.NodeBootstrapKind)
	if snapshot.Machine == nil {
		return snapshot, err
	}

	var faults [6]error

	clusterName := snapshot.Machine.Spec.ClusterName

	snapshot.Cluster, faults[0] = reconcile.Find[clusterv1.Cluster](ctx, c.Client, namespace, clusterName)
	snapshot.ControlPlane, faults[1] = reconcile.ControlPlaneOf(ctx, c.Client, snapshot.Cluster)
	snapshot.Host, faults[2] = reconcile.HostOf(ctx, c.Client, namespace, snapshot.Machine.Spec.ProviderID)
	snapshot.Bundle, faults[3] = reconcile.BundleFor(ctx, c.Client, snapshot.Machine, snapshot.Host)
	snapshot.Data, faults[4] = reconcile.Confirm[corev1.Secret](ctx, c.Client, c.Live, namespace, v1alpha1.BootstrapDataName(bootstrap.Name))
	snapshot.Kubeconfig, faults[5] = reconcile.Find[corev1.Secret](ctx, c.Client, namespace, workload.KubeconfigName(clusterName))

	return snapshot, errors.Join(faults[:]...)
}

// offer returns what the data Secret holds. It is empty if that is nothing, or is not ours to read.
func (s *Snapshot) offer() *wire.Bootstrap {
	var offer wire.Bootstrap

	if s.Data == nil || proto.Unmarshal(s.Data.Data[v1alpha1.ValueKey], &offer) != nil {
		return &wire.Bootstrap{}
	}

	return &offer
}
