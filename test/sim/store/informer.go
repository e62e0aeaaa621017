package store

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/test/sim/timeline"
)

type informer struct {
	kind     *kind
	selector labels.Selector
	// inverse turns the selector round.
	inverse  bool
	indexes  map[string]client.IndexerFunc
	handlers []Handler

	objects table
	// seen is a position in the kind's history.
	seen     int
	stalled  time.Duration
	relists  bool
	delivery *timeline.Routine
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
	if change.After != nil && i.selector.Matches(labels.Set(change.After.GetLabels())) != i.inverse {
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
