package embedded

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
)

// bookmarkInterval is well within the five minutes of history that etcd keeps.
const bookmarkInterval = 20 * time.Second

// addBookmarks has watches pass etcd's progress on, which otherwise only the watch cache does. Without that, a client of a kind
// that is settled falls behind etcd's compaction, and lists it all again whenever its watch is renewed.
func addBookmarks(config *app.Config) {
	for _, getter := range []*generic.RESTOptionsGetter{
		&config.KubeAPIs.ControlPlane.Generic.RESTOptionsGetter, &config.Aggregator.GenericConfig.RESTOptionsGetter,
		&config.ApiExtensions.GenericConfig.RESTOptionsGetter, &config.ApiExtensions.ExtraConfig.CRDRESTOptionsGetter,
	} {
		*getter = bookmarkedOptions{*getter}
	}
}

type bookmarkedOptions struct{ generic.RESTOptionsGetter }

func (b bookmarkedOptions) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := b.RESTOptionsGetter.GetRESTOptions(resource, example)
	open := options.Decorator

	options.Decorator = func(
		config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		store, destroy, err := open(config, prefix, key, newObject, newList, attributes, triggers, indexers)

		return bookmarkedStore{store}, destroy, err
	}

	return options, err
}

type bookmarkedStore struct{ storage.Interface }

func (b bookmarkedStore) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	options.ProgressNotify = options.Predicate.AllowWatchBookmarks

	return b.Interface.Watch(ctx, key, options)
}
