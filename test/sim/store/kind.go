package store

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"hostler.dev/hostler/internal/reconcile"
)

var scheme = sync.OnceValue(reconcile.NewScheme)

// kind holds the objects of one kind, and all that ever happened to them.
type kind struct {
	schema.GroupVersionKind

	goType reflect.Type
	// spec and status are indexes of fields, and nil for a kind without.
	spec, status []int

	objects table
	history []Change
}

// kindOf takes an object or a list, typed or not. A kind exists from its first use, so a new one needs no code here.
func (s *Store) kindOf(object runtime.Object) *kind {
	if known := s.byType[reflect.TypeOf(object)]; known != nil {
		return known
	}

	name, err := apiutil.GVKForObject(object, scheme())
	utilruntime.Must(err)

	name.Kind = strings.TrimSuffix(name.Kind, "List")

	index := slices.IndexFunc(s.kinds, func(known *kind) bool { return known.GroupVersionKind == name })
	if index < 0 {
		index, s.kinds = len(s.kinds), append(s.kinds, newKind(name))
	}

	if _, loose := object.(runtime.Unstructured); !loose {
		s.byType[reflect.TypeOf(object)] = s.kinds[index]
	}

	return s.kinds[index]
}

func newKind(name schema.GroupVersionKind) *kind {
	goType := scheme().AllKnownTypes()[name]
	spec, _ := goType.FieldByName("Spec")
	status, _ := goType.FieldByName("Status")

	return &kind{GroupVersionKind: name, goType: goType, spec: spec.Index, status: status.Index}
}

func (k *kind) blank() client.Object { return reflect.New(k.goType).Interface().(client.Object) }

func (k *kind) resource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: strings.ToLower(k.Kind) + "s"}
}

// typed returns a copy in the kind's own Go type.
func (k *kind) typed(object client.Object) client.Object {
	loose, isLoose := object.(runtime.Unstructured)
	if !isLoose {
		return clone(object)
	}

	typed := k.blank()
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(loose.UnstructuredContent(), typed))

	return typed
}

// answer gives the caller a copy of a stored object.
func (k *kind) answer(stored, into client.Object) {
	loose, isLoose := into.(runtime.Unstructured)
	if !isLoose {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(stored.DeepCopyObject()).Elem())

		return
	}

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
	utilruntime.Must(err)
	loose.SetUnstructuredContent(content)
	into.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
}

func clone[P client.Object](object P) P { return object.DeepCopyObject().(P) }

func shallow(object client.Object) client.Object {
	copied := reflect.New(reflect.TypeOf(object).Elem())
	copied.Elem().Set(reflect.ValueOf(object).Elem())

	return copied.Interface().(client.Object)
}

func field(object client.Object, index []int) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByIndex(index)
}

func metadata(object client.Object) *metav1.ObjectMeta {
	return object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
}

// table holds objects in the order of their creation. Some names hold a hash of random keys, so no order may follow from names.
type table []client.Object

func (t table) index(key client.ObjectKey) int {
	for i, object := range t {
		if object.GetName() == key.Name && object.GetNamespace() == key.Namespace {
			return i
		}
	}

	return -1
}

func (t table) get(key client.ObjectKey) client.Object {
	if index := t.index(key); index >= 0 {
		return t[index]
	}

	return nil
}

// put removes the key's object if given nil. It returns the one that was there.
func (t *table) put(key client.ObjectKey, object client.Object) (before client.Object) {
	switch index := t.index(key); {
	case index < 0 && object != nil:
		*t = append(*t, object)
	case index >= 0 && object != nil:
		before, (*t)[index] = (*t)[index], object
	case index >= 0:
		before = (*t)[index]
		*t = slices.Delete(*t, index, index+1)
	}

	return before
}
