package store

import (
	"reflect"
	"slices"
	"sort"
	"time"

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
}

// Handler is told of an event. Before is nil for a new object, and after for one that is gone.
type Handler func(before, after client.Object)

type informer struct {
	kind     *kind
	selector labels.Selector
	indexes  map[string]client.IndexerFunc
	handlers []Handler

	objects table
	// seen is a position in the kind's history.
	seen     int
	stalled  time.Duration
	relists  bool
	delivery *timeline.Routine
}

// NewCache returns a cache with the product's filters and indexes, which dies with the process.
func NewCache(store *Store, process *timeline.Process) *Cache {
	cache := &Cache{store: store, process: process}

	for _, index := range reconcile.Indexes() {
		cache.informerOf(store.kindOf(index.Object)).indexes[index.Name] = remembering(index.Extract)
	}

	store.Observe(func(change Change) {
		if process.Alive() {
			cache.informerOf(store.kindOf(change.Object())).delivery.Wake(store.loop.Between(time.Millisecond, 8*time.Millisecond))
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

	fresh := &informer{kind: kind, selector: labels.Everything(), indexes: map[string]client.IndexerFunc{}}
	fresh.delivery = c.process.Alarm(func() { c.deliver(fresh) })

	for object, only := range reconcile.CacheOptions().ByObject {
		if reflect.TypeOf(object).Elem() == kind.goType {
			fresh.selector = only.Label
		}
	}

	c.informers = append(c.informers, fresh)

	return fresh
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
		informer, lag := c.informerOf(kind), behind(kind.Kind)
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
	informer := c.informerOf(c.store.kindOf(object))
	informer.stalled, informer.relists = max(informer.stalled, c.store.loop.Elapsed()+duration), relist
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

func (c *Cache) deliver(informer *informer) {
	loop, history := c.store.loop, informer.kind.history

	switch left := informer.stalled - loop.Elapsed(); {
	case informer.seen == len(history):
	case left > 0:
		informer.delivery.Wake(left)
	case informer.relists:
		informer.relist()
	default:
		informer.seen++
		informer.tell(informer.apply(history[informer.seen-1]))

		if informer.seen < len(history) {
			informer.delivery.Wake(loop.Between(0, time.Millisecond))
		}
	}
}

func (i *informer) relist() {
	old := slices.Clone(i.objects)

	for _, change := range i.kind.history[i.seen:] {
		i.apply(change)
	}

	i.seen, i.relists = len(i.kind.history), false

	for _, object := range i.objects {
		i.tell(old.put(client.ObjectKeyFromObject(object), nil), object)
	}

	for _, gone := range old {
		i.tell(gone, nil)
	}
}

func (i *informer) apply(change Change) (before, after client.Object) {
	if change.After != nil && i.selector.Matches(labels.Set(change.After.GetLabels())) {
		after = change.After
	}

	return i.objects.put(client.ObjectKeyFromObject(change.Object()), after), after
}

func (i *informer) tell(before, after client.Object) {
	if before != after {
		for _, handler := range i.handlers {
			handler(before, after)
		}
	}
}
