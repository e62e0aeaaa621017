package store

import (
	"reflect"
	"sort"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/timeline"
)

// Cache follows the store as informers do: each kind by itself, in order, and any way behind.
type Cache struct {
	store     *Store
	process   *timeline.Process
	informers []*informer
	// usersSecrets follows those that the other informer of Secrets leaves out.
	usersSecrets *informer
}

// Handler is told of an event. Before is nil for a new object, and after for one that is gone.
type Handler func(before, after client.Object)

// NewCache returns a cache with the product's filters and indexes, which dies with the process.
func NewCache(store *Store, process *timeline.Process) *Cache {
	cache := &Cache{store: store, process: process}

	for _, index := range reconcile.Indexes() {
		cache.informerOf(store.kindOf(index.Object)).indexes[index.Name] = remembering(index.Extract)
	}

	secrets := cache.informerOf(store.kindOf(&corev1.Secret{}))
	cache.usersSecrets = cache.addInformer(secrets.kind)
	cache.usersSecrets.selector, cache.usersSecrets.inverse = secrets.selector, true

	store.Observe(func(change Change) {
		if process.Alive() {
			for _, informer := range cache.informersOf(store.kindOf(change.Object())) {
				informer.delivery.Wake(store.loop.Between(time.Millisecond, 8*time.Millisecond))
			}
		}
	})

	return cache
}

// remembering relies on a stored object never changing.
func remembering(extract client.IndexerFunc) client.IndexerFunc {
	known := map[client.Object][]string{}

	return func(object client.Object) []string {
		keys, found := known[object]
		if !found {
			keys = extract(object)
			known[object] = keys
		}

		return keys
	}
}

func (c *Cache) informerOf(kind *kind) *informer {
	for _, informer := range c.informers {
		if informer.kind == kind {
			return informer
		}
	}

	fresh := c.addInformer(kind)

	for object, only := range reconcile.CacheOptions().ByObject {
		if reflect.TypeOf(object).Elem() == kind.goType {
			fresh.selector = only.Label
		}
	}

	return fresh
}

func (c *Cache) addInformer(kind *kind) *informer {
	fresh := &informer{kind: kind, selector: labels.Everything(), indexes: map[string]client.IndexerFunc{}}
	fresh.delivery = c.process.Alarm(func() { c.deliver(fresh) })
	c.informers = append(c.informers, fresh)

	return fresh
}

func (c *Cache) informersOf(kind *kind) []*informer {
	if kind == c.usersSecrets.kind {
		return []*informer{c.informerOf(kind), c.usersSecrets}
	}

	return []*informer{c.informerOf(kind)}
}

// WatchUsersSecrets is Watch for the Secrets that the cache leaves out.
func (c *Cache) WatchUsersSecrets(handler Handler) {
	c.usersSecrets.handlers = append(c.usersSecrets.handlers, handler)
}

// Watch adds a handler for a kind. It comes before Start.
func (c *Cache) Watch(object client.Object, handler Handler) {
	informer := c.informerOf(c.store.kindOf(object))
	informer.handlers = append(informer.handlers, handler)
}

// Start fills each kind as it was a while ago, keeps it so for that long again, and tells the handlers of what it holds.
func (c *Cache) Start(behind func(kind string) time.Duration) {
	now := c.store.loop.Elapsed()

	for _, kind := range c.store.kinds {
		c.informerOf(kind)
	}

	for _, informer := range c.informers {
		kind, lag := informer.kind, behind(informer.kind.Kind)
		informer.seen = sort.Search(len(kind.history), func(i int) bool { return kind.history[i].At > now-lag })
		informer.stalled = now + lag

		for _, change := range kind.history[:informer.seen] {
			informer.apply(change)
		}

		informer.delivery.Wake(lag)
	}

	for _, informer := range c.informers {
		for _, object := range informer.objects {
			informer.tell(nil, object)
		}
	}
}

// Stall holds a kind's events back. With relist they are then dropped, and only the difference is told.
func (c *Cache) Stall(object client.Object, duration time.Duration, relist bool) {
	for _, informer := range c.informersOf(c.store.kindOf(object)) {
		informer.stalled, informer.relists = max(informer.stalled, c.store.loop.Elapsed()+duration), relist
	}
}

// Resume ends all stalls.
func (c *Cache) Resume() {
	for _, informer := range c.informers {
		informer.stalled = 0
		informer.delivery.Wake(0)
	}
}

// Peek returns the cache's own copy of an object, or nil.
func Peek[T any, P reconcile.Object[T]](cache *Cache, name string) P {
	object, _ := cache.informerOf(cache.store.kindOf(P(nil))).objects.get(client.ObjectKey{Namespace: Namespace, Name: name}).(P)

	return object
}
