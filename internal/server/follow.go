package server

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"

	"hostler.dev/hostler/api/v1alpha1"
)

type kind struct {
	resource string
	object   runtime.Object
}

var configMaps, secrets = kind{"configmaps", &corev1.ConfigMap{}}, kind{"secrets", &corev1.Secret{}}

// follow signals each change of one object in the installation's namespace, until ctx ends.
func (s *server) follow(ctx context.Context, of kind, name string) (<-chan struct{}, error) {
	clientset, err := kubernetes.NewForConfig(s.config)
	if err != nil {
		return nil, err
	}

	changed := make(chan struct{}, 1)
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}

	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ObjectType: of.object,
		ListerWatcher: toolscache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), of.resource, v1alpha1.SystemNamespace,
			fields.OneTermEqualSelector("metadata.name", name)),
		Handler: toolscache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, object any) { signal(object) }},
	})

	go informer.RunWithContext(ctx)

	return changed, nil
}
