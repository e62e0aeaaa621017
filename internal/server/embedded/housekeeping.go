package embedded

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/restmapper"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const (
	housekeepingWorkers = 4
	discoveryPeriod     = 30 * time.Second
	namespaceResync     = 5 * time.Minute
)

// Housekeep runs the garbage collector and the namespace controller until ctx ends. Install
// CustomResourceDefinitions first, or the collector overlooks them until it next looks.
func (p *Plane) Housekeep(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(p.Config)
	if err != nil {
		return err
	}

	metadataClient, err := metadata.NewForConfig(p.Config)
	if err != nil {
		return err
	}

	strip := cache.TransformStripManagedFields()
	typed := informers.NewSharedInformerFactoryWithOptions(clientset, 0, informers.WithTransform(strip))
	untyped := metadatainformer.NewSharedInformerFactoryWithOptions(metadataClient, 0, metadatainformer.WithTransform(strip))
	factory := informerfactory.NewInformerFactory(typed, untyped)
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(clientset.Discovery()))
	started := make(chan struct{})

	collector, err := garbagecollector.NewGarbageCollector(ctx, clientset, metadataClient, mapper,
		garbagecollector.DefaultIgnoredResources(), factory, started)
	if err != nil {
		return err
	}

	namespaces := namespace.NewNamespaceController(ctx, clientset, metadataClient, clientset.Discovery().ServerPreferredNamespacedResources,
		typed.Core().V1().Namespaces(), namespaceResync, corev1.FinalizerKubernetes)

	factory.Start(ctx.Done())
	close(started)

	var running sync.WaitGroup

	running.Go(func() { collector.Run(ctx, housekeepingWorkers, discoveryPeriod) })
	running.Go(func() { collector.Sync(ctx, clientset.Discovery(), discoveryPeriod) })
	running.Go(func() { namespaces.Run(ctx, housekeepingWorkers) })
	running.Wait()

	return nil
}
