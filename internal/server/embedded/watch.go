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

const (
	// bookmarkInterval is well within the five minutes of history that etcd keeps.
	bookmarkInterval = 20 * time.Second
	// longestStall is how long a client may take no event before its watch is ended. It can open another.
	longestStall = 10 * time.Second
)

// tendWatches does two things that otherwise only the watch cache does. It passes etcd's progress on, or a client of a settled kind
// would fall behind compaction and list it all at each renewal of its watch. And it drops a client that has stopped reading, whose
// events would pile up without limit.
func tendWatches(config *app.Config) {
	for _, getter := range []*generic.RESTOptionsGetter{
		&config.KubeAPIs.ControlPlane.Generic.RESTOptionsGetter, &config.Aggregator.GenericConfig.RESTOptionsGetter,
		&config.ApiExtensions.GenericConfig.RESTOptionsGetter, &config.ApiExtensions.ExtraConfig.CRDRESTOptionsGetter,
	} {
		*getter = tendedOptions{*getter}
	}
}

type tendedOptions struct{ generic.RESTOptionsGetter }

func (t tendedOptions) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := t.RESTOptionsGetter.GetRESTOptions(resource, example)
	open := options.Decorator

	options.Decorator = func(
		config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
		attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		store, destroy, err := open(config, prefix, key, newObject, newList, attributes, triggers, indexers)

		return tendedStore{store}, destroy, err
	}

	return options, err
}

type tendedStore struct{ storage.Interface }

func (t tendedStore) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	options.ProgressNotify = options.Predicate.AllowWatchBookmarks

	source, err := t.Interface.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}

	return impatient(source, longestStall), nil
}

func impatient(source watch.Interface, patience time.Duration) watch.Interface {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)

	go func() {
		defer close(events)
		defer source.Stop()

		for {
			select {
			case <-proxy.StopChan():
				return
			case event, open := <-source.ResultChan():
				if !open {
					return
				}

				select {
				case events <- event:
				case <-proxy.StopChan():
					return
				case <-time.After(patience):
					return
				}
			}
		}
	}()

	return proxy
}
