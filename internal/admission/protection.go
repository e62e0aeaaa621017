package admission

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// protection refuses to delete a protected Cluster, and all that a prune of its YAML would take with it: its namespace,
// its infrastructure, its control plane, its pools and the templates that those use. It does so for its own Hosts too.
type protection[P client.Object] struct {
	live client.Reader
	kind string
}

func protecting[P client.Object](scheme *runtime.Scheme, live client.Reader, resource schema.GroupVersionResource, kind string) Hook {
	return Hook{Resource: resource, Purpose: Protect, Handler: admission.WithValidator(scheme, protection[P]{live, kind})}
}

func protectionHooks(scheme *runtime.Scheme, live client.Reader) []Hook {
	ours, theirs := v1alpha1.GroupVersion.WithResource, clusterv1.GroupVersion.WithResource

	return []Hook{
		protecting[*corev1.Namespace](scheme, live, corev1.SchemeGroupVersion.WithResource("namespaces"), "Namespace"),
		protecting[*clusterv1.Cluster](scheme, live, theirs("clusters"), "Cluster"),
		protecting[*clusterv1.MachineDeployment](scheme, live, theirs("machinedeployments"), "MachineDeployment"),
		protecting[*v1alpha1.ControlPlane](scheme, live, ours("controlplanes"), v1alpha1.ControlPlaneKind),
		protecting[*v1alpha1.Host](scheme, live, ours("hosts"), "Host"),
		protecting[*v1alpha1.HostCluster](scheme, live, ours("hostclusters"), v1alpha1.HostClusterKind),
		protecting[*v1alpha1.EC2Cluster](scheme, live, ours("ec2clusters"), v1alpha1.EC2ClusterKind),
		protecting[*v1alpha1.HostMachineTemplate](scheme, live, ours("hostmachinetemplates"), v1alpha1.HostMachineTemplateKind),
		protecting[*v1alpha1.EC2MachineTemplate](scheme, live, ours("ec2machinetemplates"), v1alpha1.EC2MachineTemplateKind),
		protecting[*v1alpha1.NodeBootstrapTemplate](scheme, live, ours("nodebootstraptemplates"), v1alpha1.NodeBootstrapTemplateKind),
	}
}

func (protection[P]) ValidateCreate(context.Context, P) (admission.Warnings, error) { return nil, nil }

func (protection[P]) ValidateUpdate(context.Context, P, P) (admission.Warnings, error) {
	return nil, nil
}

func (p protection[P]) ValidateDelete(ctx context.Context, object P) (admission.Warnings, error) {
	_, moved := object.GetAnnotations()[v1alpha1.MovedAnnotation]
	if moved || reconcile.Deleting(object) || object.GetAnnotations()[v1alpha1.ProtectedAnnotation] == v1alpha1.Unprotected {
		return nil, nil
	}

	namespace := object.GetNamespace()
	if p.kind == "Namespace" {
		namespace = object.GetName()
	}

	var clusters clusterv1.ClusterList
	if err := p.live.List(ctx, &clusters, client.InNamespace(namespace)); err != nil {
		return nil, err
	}

	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		if !reconcile.Protected(cluster) {
			continue
		}

		needed, err := p.needs(ctx, cluster, object)

		switch {
		case err != nil:
			return nil, err
		case needed && p.kind == "Cluster":
			return nil, fmt.Errorf("the cluster %[1]s is protected; run `hostler cluster delete %[1]s`, or first remove its annotation %[2]s",
				cluster.Name, v1alpha1.ProtectedAnnotation)
		case needed:
			return nil, fmt.Errorf("the protected cluster %s needs the %s %s; to delete that all the same, first annotate it with %s=%s",
				cluster.Name, p.kind, object.GetName(), v1alpha1.ProtectedAnnotation, v1alpha1.Unprotected)
		}
	}

	return nil, nil
}

func (p protection[P]) needs(ctx context.Context, cluster *clusterv1.Cluster, object client.Object) (bool, error) {
	switch typed := object.(type) {
	case *corev1.Namespace:
		return true, nil
	case *clusterv1.Cluster:
		return typed.Name == cluster.Name, nil
	case *v1alpha1.Host:
		claim := typed.Spec.Claim

		return claim != nil && claim.ClusterName == cluster.Name && !claim.Release && !claim.Quarantine && !typed.IsInstance(), nil
	case *clusterv1.MachineDeployment:
		return typed.Spec.ClusterName == cluster.Name, nil
	}

	used := []clusterv1.ContractVersionedObjectReference{cluster.Spec.InfrastructureRef, cluster.Spec.ControlPlaneRef}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, p.live, cluster)
	if err != nil {
		return false, err
	}

	if controlPlane != nil {
		used = append(used, controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef)
	}

	var pools clusterv1.MachineDeploymentList

	err = p.live.List(ctx, &pools, client.InNamespace(cluster.Namespace))

	for _, pool := range pools.Items {
		if machine := pool.Spec.Template.Spec; pool.Spec.ClusterName == cluster.Name && !reconcile.Deleting(&pool) {
			used = append(used, machine.InfrastructureRef, machine.Bootstrap.ConfigRef)
		}
	}

	return slices.Contains(used, reconcile.Reference(p.kind, object.GetName())), err
}
