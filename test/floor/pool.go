package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/bundle/source"
	"hostler.dev/hostler/internal/workload"
)

const (
	name    = "floor"
	version = source.Version

	poll, longest = 250 * time.Millisecond, 30 * time.Minute
)

var contents = map[string]string{
	"ControlPlane":      `{"status": {"initialization": {"controlPlaneInitialized": true}}}`,
	"InstanceTemplate":  `{"spec": {"template": {"spec": {}}}}`,
	"BootstrapTemplate": `{"spec": {"template": {"spec": {}}}}`,
}

func reference(kind string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: group, Kind: kind, Name: name}
}

// timePool begins when core is connected to the cluster.
func timePool(ctx context.Context, live client.Client, kubeconfig *corev1.Secret, machines int32) (time.Duration, error) {
	named := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: name}}

	secret := &corev1.Secret{ObjectMeta: *named.DeepCopy(), Data: kubeconfig.Data}
	secret.Name = workload.KubeconfigName(name)
	err := live.Create(ctx, secret)

	for kind, content := range contents {
		made := object(kind, name)
		err = errors.Join(err, json.Unmarshal([]byte(content), &made.Object), live.Create(ctx, made))
	}

	cluster := &clusterv1.Cluster{ObjectMeta: *named.DeepCopy(), Spec: clusterv1.ClusterSpec{ControlPlaneRef: reference("ControlPlane")}}
	connected := func() bool {
		return meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
	}

	if err == nil {
		err = createAndAwait(ctx, live, cluster, connected)
	}

	if err != nil {
		return 0, err
	}

	pool := &clusterv1.MachineDeployment{ObjectMeta: *named.DeepCopy(), Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: name, Replicas: &machines, Selector: metav1.LabelSelector{MatchLabels: named.Labels},
		Template: clusterv1.MachineTemplateSpec{ObjectMeta: clusterv1.ObjectMeta{Labels: named.Labels}, Spec: clusterv1.MachineSpec{
			ClusterName: name, Version: version,
			Bootstrap: clusterv1.Bootstrap{ConfigRef: reference("BootstrapTemplate")}, InfrastructureRef: reference("InstanceTemplate"),
		}},
	}}
	pool.Annotations = map[string]string{clusterv1.MachineSetSkipPreflightChecksAnnotation: string(clusterv1.MachineSetPreflightCheckAll)}

	began := time.Now()
	err = createAndAwait(ctx, live, pool, func() bool { return ptr.Deref(pool.Status.ReadyReplicas, 0) == machines })

	return time.Since(began), err
}

func createAndAwait(ctx context.Context, live client.Client, object client.Object, done func() bool) error {
	if err := live.Create(ctx, object); err != nil {
		return err
	}

	err := wait.PollUntilContextTimeout(ctx, poll, longest, false, func(ctx context.Context) (bool, error) {
		err := live.Get(ctx, client.ObjectKeyFromObject(object), object)

		return done(), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %+v: %w", object, err)
	}

	return nil
}
