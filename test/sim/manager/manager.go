// Package manager runs real controllers as controller-runtime would: woken by their own watches, with a queue and a back-off each.
package manager

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Manager is what the controllers of one server process share.
type Manager struct {
	Loop    *timeline.Loop
	Process *timeline.Process
	Cache   *store.Cache
	Pace    *Pace
	// Logged is told of each message that a controller logs.
	Logged func(message string)
}

// Pace is how prompt a server is. A slow one is as right as a quick one, and costs a run fewer passes.
type Pace struct {
	// Delay is the longest time from an event to its pass, in which more events pile up.
	Delay time.Duration
	// PollLateness is how late the timer of a poll may become that finds nothing, time after time.
	PollLateness time.Duration
}

type queue struct {
	*Manager

	controller reconcile.Controller
	ctx        context.Context
	items      map[ctrlreconcile.Request]*item
}

type item struct {
	*timeline.Routine

	failures int
	// polls counts the passes since the last event.
	polls int
}

// Add wires a controller to the cache, which has yet to start.
func (m *Manager) Add(controller reconcile.Controller) {
	queue := &queue{
		Manager: m, controller: controller, items: map[ctrlreconcile.Request]*item{},
		ctx: log.IntoContext(context.Background(), logr.New(sink{manager: m, actor: controller.Name()})),
	}

	if prompted, is := controller.(reconcile.Prompted); is {
		prompted.PromptThrough(queue.prompt)
	}

	for _, watch := range controller.Watches() {
		handler := func(before, after client.Object) { queue.handle(watch, before, after) }

		if watch.UsersSecrets {
			m.Cache.WatchUsersSecrets(handler)
		} else {
			m.Cache.Watch(watch.Object, handler)
		}
	}
}

func (q *queue) handle(watch reconcile.Watch, before, after client.Object) {
	if slices.ContainsFunc(watch.Predicates, func(filter predicate.Predicate) bool { return !passes(filter, before, after) }) {
		return
	}

	for _, object := range []client.Object{before, after} {
		if object == nil {
			continue
		}

		for _, request := range watch.Wake(q.ctx, object) {
			q.prompt(request, 0)
		}
	}
}

func (q *queue) prompt(request ctrlreconcile.Request, after time.Duration) {
	item := q.itemOf(request)
	item.polls = 0
	item.Wake(after + q.Loop.Between(time.Millisecond, q.delay()))
}

// delay lets a few passes run at once, ahead of the other caches.
func (q *queue) delay() time.Duration {
	if q.Loop.Chance(0.05) {
		return 5 * time.Millisecond
	}

	return q.Pace.Delay
}

func passes(filter predicate.Predicate, before, after client.Object) bool {
	switch {
	case before == nil:
		return filter.Create(event.CreateEvent{Object: after})
	case after == nil:
		return filter.Delete(event.DeleteEvent{Object: before})
	default:
		return filter.Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after})
	}
}

func (q *queue) itemOf(request ctrlreconcile.Request) *item {
	known := q.items[request]
	if known == nil {
		known = &item{}
		known.Routine = q.Process.Routine(func() { q.pass(request, known) })
		q.items[request] = known
	}

	return known
}

func (q *queue) pass(request ctrlreconcile.Request, item *item) {
	result, err := q.controller.Reconcile(q.ctx, request)
	if err != nil {
		q.Loop.Logf(q.controller.Name(), "fails for %s: %v", request.Name, err)
		item.Wake(min(reconcile.FirstBackOff<<min(item.failures, 16), reconcile.MaxBackOff))
		item.failures++

		return
	}

	if item.failures = 0; result.RequeueAfter > 0 {
		item.Wake(result.RequeueAfter + min(result.RequeueAfter*(1<<min(2*item.polls, 10)-1), q.Pace.PollLateness))
		item.polls++
	}
}
