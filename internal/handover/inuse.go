package handover

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/revision"
)

func versionsInUse(ctx context.Context, live client.Reader) (sets.Set[string], error) {
	var (
		controlPlanes v1alpha1.ControlPlaneList
		pools         clusterv1.MachineDeploymentList
		machines      clusterv1.MachineList
	)

	versions, err := sets.New[string](), errors.Join(live.List(ctx, &controlPlanes), live.List(ctx, &pools), live.List(ctx, &machines))

	for _, each := range controlPlanes.Items {
		versions.Insert(each.Spec.Version)
	}

	for _, each := range pools.Items {
		versions.Insert(each.Spec.Template.Spec.Version)
	}

	for _, each := range machines.Items {
		versions.Insert(each.Spec.Version)
	}

	return versions, err
}

// secretsInUse may hold keys without a name.
func secretsInUse(ctx context.Context, live client.Reader) (sets.Set[client.ObjectKey], error) {
	var (
		configs       v1alpha1.NodeConfigList
		controlPlanes v1alpha1.ControlPlaneList
		snapshots     v1alpha1.EtcdSnapshotList
		sites         v1alpha1.EC2ClusterList
		templates     v1alpha1.EC2MachineTemplateList
		machines      v1alpha1.EC2MachineList
		err           error
	)

	for _, list := range []client.ObjectList{&configs, &controlPlanes, &snapshots, &sites, &templates, &machines} {
		err = errors.Join(err, live.List(ctx, list))
	}

	keys := sets.New[client.ObjectKey]()
	add := func(namespace, name string) { keys.Insert(client.ObjectKey{Namespace: namespace, Name: name}) }

	for _, each := range configs.Items {
		for _, file := range revision.SecretFiles(each.Spec.NodeSettings) {
			add(each.Namespace, file.ContentFrom.SecretKeyRef.Name)
		}
	}

	for _, each := range controlPlanes.Items {
		if settings := each.Spec.Snapshots; settings != nil && settings.S3 != nil {
			add(each.Namespace, settings.S3.SecretName)
		}
	}

	for _, each := range snapshots.Items {
		if attempt := each.Spec.Attempt; attempt != nil && attempt.S3 != nil {
			add(each.Namespace, attempt.S3.SecretName)
		}
	}

	for _, each := range sites.Items {
		add(each.Namespace, each.Spec.Credentials.SecretName)
	}

	for _, each := range templates.Items {
		add(each.Namespace, each.Spec.Template.Spec.Credentials.SecretName)
	}

	for _, each := range machines.Items {
		if add(each.Namespace, each.Spec.Credentials.SecretName); each.Spec.Launch != nil {
			add(each.Namespace, each.Spec.Launch.Credentials.SecretName)
		}
	}

	return keys, err
}

// borrowers returns the namespaces that call AWS with the server's own credentials.
func borrowers(ctx context.Context, live client.Reader) ([]string, error) {
	var (
		sites    v1alpha1.EC2ClusterList
		machines v1alpha1.EC2MachineList
	)

	namespaces, err := sets.New[string](), errors.Join(live.List(ctx, &sites), live.List(ctx, &machines))

	for _, each := range sites.Items {
		if each.Spec.Credentials.SecretName == "" {
			namespaces.Insert(each.Namespace)
		}
	}

	for _, each := range machines.Items {
		if launch := each.Spec.Launch; launch != nil && launch.Credentials.SecretName == "" {
			namespaces.Insert(each.Namespace)
		}
	}

	return sets.List(namespaces), err
}
