// Package capi runs upstream's Cluster API core as a library. Its reconcilers may change in any
// release, so no other package imports them.
package capi

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	addonsv1beta1 "sigs.k8s.io/cluster-api/api/addons/v1beta1" //nolint:staticcheck // The webhooks need it.
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"  //nolint:staticcheck // The webhooks need it.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/gate"
)

// These are upstream's defaults.
const (
	syncPeriod                  = 10 * time.Minute
	remoteConnectionGracePeriod = 50 * time.Second
	remoteConditionsGracePeriod = 5 * time.Minute
	workloadQPS, workloadBurst  = 20, 30
	workers                     = 10
)

const userAgent = "cluster-api-controller-manager"

// NewManager returns a manager with core's controllers, and registers core's webhooks on the server.
// Its cache strips the data from Secrets, so Hostler's controllers cannot share it. The controllers wait at the gate.
func NewManager(ctx context.Context, config *rest.Config, webhooks webhook.Server, held gate.Gate) (manager.Manager, error) {
	if err := feature.MutableGates.SetFromMap(map[string]bool{string(feature.ClusterTopology): true, string(feature.InPlaceUpdates): true}); err != nil {
		return nil, err
	}

	// The webhooks refuse to start without the old versions, though none is served.
	scheme := reconcile.NewScheme()
	if err := errors.Join(clusterv1beta1.AddToScheme(scheme), addonsv1beta1.AddToScheme(scheme)); err != nil {
		return nil, err
	}

	config = rest.CopyConfig(config)
	config.UserAgent = userAgent

	core, err := manager.New(config, manager.Options{
		Scheme:        scheme,
		Cache:         setup.ManagerCacheOptions(scheme, userAgent, "", syncPeriod),
		Client:        setup.ManagerClientOptions(),
		Metrics:       metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhooks,
	})
	if err != nil {
		return nil, err
	}

	if err := index.AddDefaultIndexes(ctx, core); err != nil {
		return nil, err
	}

	clusters, err := newClusterCache(ctx, held.Before(core))
	if err != nil {
		return nil, err
	}

	return core, errors.Join(addReconcilers(ctx, held.Before(core), clusters), addWebhooks(core, clusters))
}

func newClusterCache(ctx context.Context, core manager.Manager) (clustercache.ClusterCache, error) {
	secrets, err := setup.CreateSecretCachingClient(core)
	if err != nil {
		return nil, err
	}

	return clustercache.SetupWithManager(ctx, core, clustercache.Options{
		SecretClient:  secrets,
		Cache:         setup.ClusterCacheCacheOptions(),
		Client:        setup.ClusterCacheClientOptions(userAgent, workloadQPS, workloadBurst),
		ClusterFilter: worthDialling,
	}, controller.Options{MaxConcurrentReconciles: workers})
}

// worthDialling holds the first connection back until there is an API to answer it. After a failed
// one, upstream waits 30 seconds.
func worthDialling(cluster *clusterv1.Cluster) bool {
	return !cluster.Spec.ControlPlaneRef.IsDefined() || ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false)
}

// IsRoutine reports whether an error of core's only says that a cluster is not up. Its conditions say so too.
func IsRoutine(err error) bool { return errors.Is(err, clustercache.ErrClusterNotConnected) }
