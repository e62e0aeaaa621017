package store

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
)

// Namespace holds all but the installation's own objects.
const Namespace = "default"

// Get returns the stored object of a name, or nil. It must not be changed.
func Get[T any, P reconcile.Object[T]](store *Store, name string) P {
	object, _ := store.kindOf(P(nil)).objects.get(client.ObjectKey{Namespace: Namespace, Name: name}).(P)

	return object
}

// All returns the stored objects of a kind that pass every filter, oldest first. They must not be changed.
func All[T any, P reconcile.Object[T]](store *Store, filters ...func(P) bool) []P {
	objects := store.kindOf(P(nil)).objects
	passed := make([]P, 0, len(objects))

	for _, object := range objects {
		if !slices.ContainsFunc(filters, func(passes func(P) bool) bool { return !passes(object.(P)) }) {
			passed = append(passed, object.(P))
		}
	}

	return passed
}

// Everything returns all stored objects. They must not be changed.
func (s *Store) Everything() []client.Object {
	var objects []client.Object
	for _, kind := range s.kinds {
		objects = append(objects, kind.objects...)
	}

	return objects
}

// Writer writes for a model or a person. Its writes are instant and certain, and one that is refused ends the run.
type Writer struct {
	*Store

	Actor string
}

// Create stores a copy of a new object, and returns that.
func Create[P client.Object](writer Writer, object P) P {
	stored, err := writer.create(writer.Actor, writer.kindOf(object), clone(object))
	writer.loop.Fail(err)

	created, _ := stored.(P)

	return created
}

// Edit changes the latest state of an object, status included, and returns the result. It is nil if the object is gone.
func Edit[P client.Object](writer Writer, object P, change func(P)) (edited P) {
	kind := writer.kindOf(object)

	if latest, found := kind.objects.get(client.ObjectKeyFromObject(object)).(P); found {
		latest = clone(latest)
		change(latest)

		stored, err := writer.update(writer.Actor, kind, latest, bothParts)
		writer.loop.Fail(err)

		edited, _ = stored.(P)
	}

	return edited
}

// Delete asks for an object to go, if it is there.
func (w Writer) Delete(object client.Object) {
	w.loop.Fail(client.IgnoreNotFound(w.delete(w.Actor, w.kindOf(object), client.ObjectKeyFromObject(object), nil)))
}

// CollectGarbage deletes the objects of which every owner is gone.
func (w Writer) CollectGarbage() {
	objects := w.Everything()

	present := make(map[types.UID]bool, len(objects))
	for _, object := range objects {
		present[object.GetUID()] = true
	}

	for _, object := range objects {
		owners := object.GetOwnerReferences()
		if len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return present[owner.UID] }) {
			w.Delete(object)
		}
	}
}

// Replace stores a changed copy of the latest state of an object, status included, and takes that copy over.
func (w Writer) Replace(object client.Object) {
	_, err := w.update(w.Actor, w.kindOf(object), object, bothParts)
	w.loop.Fail(err)
}
