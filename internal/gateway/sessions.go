package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

// errReplaced ends a session whose agent has attached again.
var errReplaced = errors.New("the agent has attached again")

// seat is one host's place among the sessions.
type seat struct {
	id     string
	bootID string
	end    context.CancelCauseFunc

	// changed says that the Host or its assignment may have; probe asks for a message to the agent.
	changed, probe chan struct{}
	// left is closed when the session has made its last write.
	left chan struct{}

	// contested is when another boot first asked for this seat. The table's lock guards it.
	contested time.Time
}

// sessions holds at most one seat per host ID.
type sessions struct {
	lock  sync.Mutex
	seats map[string]*seat
}

// take seats a session, or returns the one that is in its way and since when it has been.
func (s *sessions) take(hostID string, wanted *seat, now time.Time) (taken *seat, since time.Time) {
	s.lock.Lock()
	defer s.lock.Unlock()

	if taken = s.seats[hostID]; taken != nil {
		if taken.contested.IsZero() {
			taken.contested = now
		}

		return taken, taken.contested
	}

	if s.seats == nil {
		s.seats = map[string]*seat{}
	}

	s.seats[hostID] = wanted

	return nil, now
}

func (s *sessions) leave(hostID string) {
	s.lock.Lock()
	defer s.lock.Unlock()

	close(s.seats[hostID].left)
	delete(s.seats, hostID)
}

func (s *sessions) find(hostID string) *seat {
	s.lock.Lock()
	defer s.lock.Unlock()

	return s.seats[hostID]
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// watch wakes a session whenever its Host or one of its Secrets changes.
func (g *Gateway) watch(ctx context.Context) error {
	wake := func(object any) {
		if tombstone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}

		var hostID string

		switch object := object.(type) {
		case *v1alpha1.Host:
			hostID = object.Spec.ID
		case *corev1.Secret:
			hostID = object.Labels[v1alpha1.HostIDLabel]
		}

		if seat := g.sessions.find(hostID); seat != nil {
			signal(seat.changed)
		}
	}

	for _, kind := range []client.Object{&v1alpha1.Host{}, &corev1.Secret{}} {
		informer, err := g.Informers.GetInformer(ctx, kind)
		if err != nil {
			return err
		}

		// The old copy matters too: a Host that was replaced while the watch was down arrives as an update.
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: wake, UpdateFunc: func(before, after any) { wake(before); wake(after) }, DeleteFunc: wake,
		})
		if err != nil {
			return err
		}
	}

	return nil
}
