package survey

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"hostler.dev/hostler/internal/autoscale/packing"
)

// watch is that of one cluster.
type watch struct {
	source []byte
	stop   context.CancelFunc
	synced atomic.Bool

	nodes, pods, daemonSets, budgets, namespaces, volumes, claims, classes cache.SharedIndexInformer
}

func startWatch(ctx context.Context, api kubernetes.Interface, wake func(time.Duration)) (*watch, error) {
	factory := informers.NewSharedInformerFactory(api, 0)
	core := factory.Core().V1()

	w := &watch{
		nodes: core.Nodes().Informer(), daemonSets: factory.Apps().V1().DaemonSets().Informer(),
		budgets: factory.Policy().V1().PodDisruptionBudgets().Informer(), namespaces: core.Namespaces().Informer(),
		volumes: core.PersistentVolumes().Informer(), claims: core.PersistentVolumeClaims().Informer(),
		classes: factory.Storage().V1().StorageClasses().Informer(),
		pods: coreinformers.NewFilteredPodInformer(api, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
			options.FieldSelector = packing.RunningPods
		}),
	}
	all := []cache.SharedIndexInformer{w.nodes, w.pods, w.daemonSets, w.budgets, w.namespaces, w.volumes, w.claims, w.classes}

	notify := func(before, after any) {
		if wait, matters := Urgency(before, after); matters && w.synced.Load() {
			wake(wait)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { notify(nil, object) }, UpdateFunc: notify, DeleteFunc: func(object any) { notify(object, nil) },
	}

	var filled []cache.DoneChecker

	for _, informer := range all {
		_, err := informer.AddEventHandler(handler)

		// The ControlPlane already says when its cluster does not answer.
		err = errors.Join(err, informer.SetTransform(trim), informer.SetWatchErrorHandlerWithContext(func(context.Context, *cache.Reflector, error) {}))
		if err != nil {
			return nil, err
		}

		filled = append(filled, informer.HasSyncedChecker())
	}

	ctx, w.stop = context.WithCancel(ctx)

	for _, informer := range all {
		go informer.RunWithContext(ctx)
	}

	go func() {
		if cache.WaitFor(ctx, "", filled...) {
			w.synced.Store(true)
			wake(0)
		}
	}()

	return w, nil
}

// view reads the pods before the Nodes, so that no pod is seen bound to a Node that is missing.
func (w *watch) view() *packing.Cluster {
	return &packing.Cluster{
		Pods: items[corev1.Pod](w.pods), Nodes: sorted(items[corev1.Node](w.nodes)), DaemonSets: sorted(items[appsv1.DaemonSet](w.daemonSets)),
		Budgets: sorted(items[policyv1.PodDisruptionBudget](w.budgets)), Namespaces: items[corev1.Namespace](w.namespaces),
		Volumes: items[corev1.PersistentVolume](w.volumes), Claims: items[corev1.PersistentVolumeClaim](w.claims),
		Classes: items[storagev1.StorageClass](w.classes),
	}
}

func items[T any](informer cache.SharedIndexInformer) []*T {
	stored := informer.GetStore().List()
	typed := make([]*T, len(stored))

	for i, object := range stored {
		typed[i], _ = object.(*T)
	}

	return typed
}

func sorted[P metav1.Object](objects []P) []P {
	slices.SortFunc(objects, func(a, b P) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})

	return objects
}
