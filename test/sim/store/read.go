package store

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

// Get implements client.Reader.
func (c *Cache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	c.mayGiveWay()

	informer := c.informerOf(c.store.kindOf(into))

	return informer.kind.read(informer.objects, key, into)
}

// List implements client.Reader. As with a real cache, the order is any.
func (c *Cache) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	c.mayGiveWay()

	informer, wanted := c.informerOf(c.store.kindOf(into)), new(client.ListOptions).ApplyOptions(options)

	found, err := informer.objects.matching(wanted, informer.indexes)
	c.store.loop.Shuffle(len(found), func(a, b int) { found[a], found[b] = found[b], found[a] })
	fill(into, found, !ptr.Deref(wanted.UnsafeDisableDeepCopy, false))

	return err
}

// mayGiveWay lets the cache move between two reads of one pass.
func (c *Cache) mayGiveWay() {
	if loop := c.store.loop; loop.InTask() && loop.Chance(0.03) {
		loop.Wait(loop.Between(0, 5*time.Millisecond))
	}
}

// Live reads from the store itself.
type Live struct{ *Link }

// Get implements client.Reader.
func (l Live) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if definition, partial := into.(*metav1.PartialObjectMetadata); partial {
		definition.Labels = map[string]string{clusterv1.GroupVersion.String(): v1alpha1.GroupVersion.Version}

		return nil
	}

	if err := l.travelToRead(); err != nil {
		return err
	}

	kind := l.Store.kindOf(into)

	return kind.read(kind.objects, key, into)
}

// List implements client.Reader. The API server has none of the cache's indexes.
func (l Live) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	if err := l.travelToRead(); err != nil {
		return err
	}

	found, err := l.Store.kindOf(into).objects.matching(new(client.ListOptions).ApplyOptions(options), nil)
	slices.SortStableFunc(found, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	fill(into, found, true)

	return err
}

func (k *kind) read(objects table, key client.ObjectKey, into client.Object) error {
	stored := objects.get(key)
	if stored == nil {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonNotFound, Message: k.Kind + " not found"}}
	}

	k.answer(stored, into)

	return nil
}

func (t table) matching(wanted *client.ListOptions, indexes map[string]client.IndexerFunc) (table, error) {
	found := slices.DeleteFunc(slices.Clone(t), func(object client.Object) bool {
		return wanted.Namespace != "" && object.GetNamespace() != wanted.Namespace ||
			wanted.LabelSelector != nil && !wanted.LabelSelector.Matches(labels.Set(object.GetLabels()))
	})

	if wanted.FieldSelector == nil {
		return found, nil
	}

	for _, term := range wanted.FieldSelector.Requirements() {
		extract := indexes[term.Field]
		if extract == nil {
			return nil, fmt.Errorf("there is no index %s", term.Field)
		}

		found = slices.DeleteFunc(found, func(object client.Object) bool { return !slices.Contains(extract(object), term.Value) })
	}

	return found, nil
}

func fill(list client.ObjectList, objects table, deep bool) {
	items := reflect.ValueOf(list).Elem().FieldByName("Items")
	items.Set(reflect.MakeSlice(items.Type(), len(objects), len(objects)))

	for i, object := range objects {
		if deep {
			object = clone(object)
		}

		items.Index(i).Set(reflect.ValueOf(object).Elem())
	}
}
