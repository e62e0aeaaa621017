// Package store is a Kubernetes API in memory: the server's rules, a cache that may lag, and a client whose requests may go astray.
//
// A stored object is never changed, so models and caches share it without copying.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/test/sim/timeline"
)

// Change is one write that had an effect. Before is nil for a new object, and After for one that is gone.
type Change struct {
	Actor         string
	At            time.Duration
	Before, After client.Object
}

// Object returns the latest state that the object had.
func (c Change) Object() client.Object { return cmp.Or(c.After, c.Before) }

// Store is the API server.
type Store struct {
	loop      *timeline.Loop
	kinds     []*kind
	byType    map[reflect.Type]*kind
	revision  int
	observers []func(Change)
}

// New returns an empty store.
func New(loop *timeline.Loop) *Store { return &Store{loop: loop, byType: map[reflect.Type]*kind{}} }

// Observe has a function told of every change at once. It must not write.
func (s *Store) Observe(observer func(Change)) { s.observers = append(s.observers, observer) }

// Revision counts the changes.
func (s *Store) Revision() int { return s.revision }

// part is what a write may change.
type part int

const (
	specPart part = iota
	statusPart
	bothParts
)

var errModified = errors.New("the object has been modified")

// create takes the object over, as do update and commit.
func (s *Store) create(actor string, kind *kind, object client.Object) (client.Object, error) {
	if object.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}

	if kind.objects.get(client.ObjectKeyFromObject(object)) != nil {
		return nil, apierrors.NewAlreadyExists(kind.resource(), object.GetName())
	}

	meta := metadata(object)
	meta.UID, meta.Generation = types.UID("uid-"+strconv.Itoa(s.revision+1)), 1
	meta.CreationTimestamp, meta.DeletionTimestamp = metav1.NewTime(s.loop.Now()), nil

	if kind.status != nil {
		field(object, kind.status).SetZero()
	}

	s.normalise(object)
	s.commit(actor, kind, nil, object)

	return object, nil
}

// update has a precondition only if the object has a resourceVersion.
func (s *Store) update(actor string, kind *kind, object client.Object, part part) (client.Object, error) {
	stored := kind.objects.get(client.ObjectKeyFromObject(object))
	if stored == nil {
		return nil, apierrors.NewNotFound(kind.resource(), object.GetName())
	}

	if version := object.GetResourceVersion(); version != "" && version != stored.GetResourceVersion() {
		return nil, apierrors.NewConflict(kind.resource(), object.GetName(), errModified)
	}

	meta, old := metadata(object), metadata(stored)
	meta.UID, meta.ResourceVersion, meta.Generation = old.UID, old.ResourceVersion, old.Generation
	meta.CreationTimestamp, meta.DeletionTimestamp = old.CreationTimestamp, old.DeletionTimestamp
	s.normalise(object)

	switch {
	case part == statusPart:
		status := field(object, kind.status)
		object = shallow(stored)
		field(object, kind.status).Set(status)
	case part == specPart && kind.status != nil:
		field(object, kind.status).Set(field(stored, kind.status))
	}

	switch {
	case old.DeletionTimestamp != nil && len(object.GetFinalizers()) > len(old.Finalizers):
		return nil, apierrors.NewForbidden(kind.resource(), old.Name, errors.New("no new finalizers can be added if the object is being deleted"))
	case old.DeletionTimestamp != nil && len(object.GetFinalizers()) == 0:
		s.commit(actor, kind, stored, nil)

		return object, nil
	case part != statusPart && kind.spec != nil && differ(object, stored, kind.spec):
		meta.Generation++
	case part != specPart && kind.status != nil && differ(object, stored, kind.status):
	case equality.Semantic.DeepEqual(object, stored):
		return stored, nil
	}

	s.commit(actor, kind, stored, object)

	return object, nil
}

func differ(a, b client.Object, index []int) bool {
	return !equality.Semantic.DeepEqual(field(a, index).Addr().Interface(), field(b, index).Addr().Interface())
}

func (s *Store) delete(actor string, kind *kind, key client.ObjectKey, only *metav1.Preconditions) error {
	switch stored := kind.objects.get(key); {
	case stored == nil:
		return apierrors.NewNotFound(kind.resource(), key.Name)
	case only != nil && (only.UID != nil && *only.UID != stored.GetUID() ||
		only.ResourceVersion != nil && *only.ResourceVersion != stored.GetResourceVersion()):
		return apierrors.NewConflict(kind.resource(), key.Name, fmt.Errorf("precondition failed: %w", errModified))
	case len(stored.GetFinalizers()) == 0:
		s.commit(actor, kind, stored, nil)
	case stored.GetDeletionTimestamp() == nil:
		going := shallow(stored)
		going.SetDeletionTimestamp(&metav1.Time{Time: s.loop.Now().Truncate(time.Second)})
		going.SetGeneration(stored.GetGeneration() + 1)
		s.commit(actor, kind, stored, going)
	}

	return nil
}

func (s *Store) commit(actor string, kind *kind, before, after client.Object) {
	if s.revision++; after != nil {
		after.SetResourceVersion(strconv.Itoa(s.revision))
	}

	change := Change{Actor: actor, At: s.loop.Elapsed(), Before: before, After: after}
	kind.objects.put(client.ObjectKeyFromObject(change.Object()), after)
	kind.history = append(kind.history, change)

	if s.loop.Tracing() {
		s.traceChange(change)
	}

	for _, observer := range s.observers {
		observer(change)
	}
}
