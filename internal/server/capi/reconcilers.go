package capi

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterresourceset"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterresourcesetbinding"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinepool"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	topologycluster "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	topologydeployment "sigs.k8s.io/cluster-api/core/reconcilers/topology/machinedeployment"
	topologyset "sigs.k8s.io/cluster-api/core/reconcilers/topology/machineset"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"hostler.dev/hostler/internal/upgrade"
)

type reconciler interface {
	SetupWithManager(context.Context, manager.Manager, controller.Options) error
}

func addReconcilers(ctx context.Context, core manager.Manager, clusters clustercache.ClusterCache) error {
	cached, live := core.GetClient(), core.GetAPIReader()
	hooks := ownExtension{upgrade.Hooks{Live: live}}
	options := controller.Options{MaxConcurrentReconciles: workers}

	for _, each := range []reconciler{
		&cluster.Reconciler{Client: cached, APIReader: live, ClusterCache: clusters, RemoteConnectionGracePeriod: remoteConnectionGracePeriod},
		&machine.Reconciler{
			Client: cached, APIReader: live, ClusterCache: clusters, RemoteConditionsGracePeriod: remoteConditionsGracePeriod, RuntimeClient: hooks,
		},
		&machineset.Reconciler{Client: cached, APIReader: live, ClusterCache: clusters, PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll)},
		&machinedeployment.Reconciler{Client: cached, APIReader: live, RuntimeClient: hooks},
		&machinepool.Reconciler{Client: cached, APIReader: live, ClusterCache: clusters},
		&machinehealthcheck.Reconciler{Client: cached, ClusterCache: clusters},
		&clusterresourcesetbinding.Reconciler{Client: cached},
		&clusterclass.Reconciler{Client: cached},
		&topologycluster.Reconciler{Client: cached, APIReader: live, ClusterCache: clusters},
		&topologydeployment.Reconciler{Client: cached, APIReader: live},
		&topologyset.Reconciler{Client: cached, APIReader: live},
	} {
		if err := each.SetupWithManager(ctx, core, options); err != nil {
			return err
		}
	}

	// A ClusterResourceSet may name any Secret, and the manager's cache holds only labelled ones.
	secretNames, err := cache.New(core.GetConfig(), cache.Options{
		Scheme: core.GetScheme(), Mapper: core.GetRESTMapper(), HTTPClient: core.GetHTTPClient(),
		DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return err
	}

	resourceSets := &clusterresourceset.Reconciler{Client: cached, ClusterCache: clusters}

	return errors.Join(core.Add(secretNames), resourceSets.SetupWithManager(ctx, core, options, secretNames))
}

func addWebhooks(core manager.Manager, clusters clustercache.ClusterCache) error {
	return errors.Join(
		(&admission.Cluster{Client: core.GetClient(), ClusterCacheReader: clusters}).SetupWebhookWithManager(core),
		(&admission.ClusterClass{Client: core.GetClient()}).SetupWebhookWithManager(core),
		(&admission.ClusterResourceSet{}).SetupWebhookWithManager(core),
		(&admission.ClusterResourceSetBinding{}).SetupWebhookWithManager(core),
		(&admission.Machine{}).SetupWebhookWithManager(core),
		(&admission.MachineDeployment{}).SetupWebhookWithManager(core),
		(&admission.MachineDrainRule{}).SetupWebhookWithManager(core),
		(&admission.MachineHealthCheck{}).SetupWebhookWithManager(core),
		(&admission.MachinePool{}).SetupWebhookWithManager(core),
		(&admission.MachineSet{}).SetupWebhookWithManager(core),
	)
}
