package session

import (
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

// Named returns an object that the user named, which the noun describes.
func Named[T any, P reconcile.Object[T]](ctx context.Context, session *Session, noun, name string) (P, error) {
	object, err := reconcile.Find[T, P](ctx, session, session.Namespace, name)
	if object == nil && err == nil {
		err = fmt.Errorf("there is no %[1]s %[2]q in the namespace %[3]s; see `hostler %[1]s list`", noun, name, session.Namespace)
	}

	return object, err
}

// NamedCluster sums up the cluster that the user named.
func NamedCluster(ctx context.Context, session *Session, name string) (overview.Cluster, error) {
	cluster, err := Named[clusterv1.Cluster](ctx, session, "cluster", name)
	if err != nil {
		return overview.Cluster{}, err
	}

	return overview.Read(ctx, session, cluster)
}

// NamedConfig sums up the node configuration of the cluster that the user named.
func NamedConfig(ctx context.Context, session *Session, name string) (configview.Cluster, error) {
	cluster, err := Named[clusterv1.Cluster](ctx, session, "cluster", name)
	if err != nil {
		return configview.Cluster{}, err
	}

	return configview.Read(ctx, session, cluster)
}

// NamedConfigPool sums up a pool whose rollout settings a command is to change.
func NamedConfigPool(ctx context.Context, session *Session, cluster, name string) (configview.Pool, error) {
	summary, err := NamedConfig(ctx, session, cluster)
	if err != nil {
		return configview.Pool{}, err
	}

	pool, err := summary.Pool(name)
	if err == nil && pool.Settings.UID == "" {
		err = fmt.Errorf("the pool %s has no NodeConfigPool yet; see `hostler config status %s`", name, cluster)
	}

	return pool, err
}
