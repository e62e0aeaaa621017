package clustercmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

// records are the annotations that say what became of an object, and would mislead about a new one.
var records = []string{
	corev1.LastAppliedConfigAnnotation, clusterv1.RevisionAnnotation,
	v1alpha1.NetworkInstalledAnnotation, v1alpha1.ScalingRecordAnnotation, v1alpha1.DetachAnnotation,
}

// manifestsOf returns the objects that would make a cluster like this one, each before those that refer to it.
func manifestsOf(ctx context.Context, api *session.Session, cluster *clusterv1.Cluster) ([]client.Object, error) {
	var (
		pools   clusterv1.MachineDeploymentList
		checks  clusterv1.MachineHealthCheckList
		configs v1alpha1.NodeConfigList
		here    = client.InNamespace(cluster.Namespace)
		own     = []client.Object{cluster}
	)

	controlPlane, err := reconcile.ControlPlaneOf(ctx, api, cluster)
	if err = errors.Join(err, api.List(ctx, &pools, here), api.List(ctx, &checks, here), api.List(ctx, &configs, here)); err != nil {
		return nil, err
	}

	references := []clusterv1.ContractVersionedObjectReference{cluster.Spec.InfrastructureRef}

	if controlPlane != nil {
		references, own = append(references, controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef), []client.Object{controlPlane, cluster}
	}

	for i, pool := range pools.Items {
		if machine := pool.Spec.Template.Spec; pool.Spec.ClusterName == cluster.Name {
			references, own = append(references, machine.InfrastructureRef, machine.Bootstrap.ConfigRef), append(own, &pools.Items[i])
		}
	}

	for i, check := range checks.Items {
		if check.Spec.ClusterName == cluster.Name {
			own = append(own, &checks.Items[i])
		}
	}

	objects, err := referred(ctx, api, references)

	for i, config := range configs.Items {
		if config.Spec.ClusterName == cluster.Name {
			objects = append(objects, &configs.Items[i])
		}
	}

	objects = append(objects, own...)
	for i := range objects {
		objects[i] = asWritten(objects[i])
	}

	return objects, err
}

// referred reads the objects of Hostler's kinds among the references, each once.
func referred(
	ctx context.Context, api *session.Session, references []clusterv1.ContractVersionedObjectReference,
) (objects []client.Object, err error) {
	for i, reference := range references {
		if reference.APIGroup != v1alpha1.GroupVersion.Group || slices.Index(references, reference) < i {
			continue
		}

		made, err := api.Scheme().New(v1alpha1.GroupVersion.WithKind(reference.Kind))
		if err != nil {
			return nil, err
		}

		object, _ := made.(client.Object)
		if err := api.Get(ctx, client.ObjectKey{Namespace: api.Namespace, Name: reference.Name}, object); err != nil {
			return nil, fmt.Errorf("reading the %s %s: %w", reference.Kind, reference.Name, err)
		}

		objects = append(objects, object)
	}

	return objects, nil
}

// asWritten returns an object without its status, and without what Hostler has recorded in it.
func asWritten(object client.Object) client.Object {
	meta := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), Labels: object.GetLabels()}
	meta.Annotations = maps.Clone(object.GetAnnotations())
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return slices.Contains(records, key) })

	switch stored := object.(type) {
	case *clusterv1.Cluster:
		spec := stored.Spec
		spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{}

		return &clusterv1.Cluster{ObjectMeta: meta, Spec: spec}
	case *clusterv1.MachineDeployment:
		pool := &clusterv1.MachineDeployment{ObjectMeta: meta, Spec: stored.Spec}
		if metav1.HasAnnotation(meta, clusterv1.AutoscalerMaxSizeAnnotation) {
			pool.Spec.Replicas = nil
		}

		return pool
	case *clusterv1.MachineHealthCheck:
		return &clusterv1.MachineHealthCheck{ObjectMeta: meta, Spec: stored.Spec}
	case *v1alpha1.ControlPlane:
		spec := stored.Spec
		spec.ControlPlaneEndpoint, spec.Init, spec.Membership = clusterv1.APIEndpoint{}, nil, v1alpha1.Membership{}
		spec.Upgrade, spec.Recovery = nil, nil

		return &v1alpha1.ControlPlane{ObjectMeta: meta, Spec: spec}
	case *v1alpha1.HostCluster:
		return &v1alpha1.HostCluster{ObjectMeta: meta, Spec: stored.Spec}
	case *v1alpha1.EC2Cluster:
		return &v1alpha1.EC2Cluster{ObjectMeta: meta, Spec: v1alpha1.EC2ClusterSpec{EC2ClusterSettings: stored.Spec.EC2ClusterSettings}}
	case *v1alpha1.HostMachineTemplate:
		return &v1alpha1.HostMachineTemplate{ObjectMeta: meta, Spec: stored.Spec}
	case *v1alpha1.EC2MachineTemplate:
		return &v1alpha1.EC2MachineTemplate{ObjectMeta: meta, Spec: stored.Spec}
	case *v1alpha1.NodeBootstrapTemplate:
		return &v1alpha1.NodeBootstrapTemplate{ObjectMeta: meta, Spec: stored.Spec}
	case *v1alpha1.NodeConfig:
		return &v1alpha1.NodeConfig{ObjectMeta: meta, Spec: stored.Spec}
	default:
		return object
	}
}
