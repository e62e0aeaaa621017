package handover

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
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
		for _, file := range each.Spec.Files {
			if file.ContentFrom != nil {
				add(each.Namespace, file.ContentFrom.SecretKeyRef.Name)
			}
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
		add(each.Namespace, each.Spec.Credentials.SecretName)
	}

	return keys, err
}
