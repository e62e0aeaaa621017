package store

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client reads from a cache, and writes over a link. A call that is not modelled panics, which fails the run.
type Client struct {
	client.Client

	Cache *Cache
	Link  *Link
}

// Scheme implements client.Client.
func (Client) Scheme() *runtime.Scheme { return scheme() }

// Get implements client.Client.
func (c Client) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return c.Cache.Get(ctx, key, into, options...)
}

// List implements client.Client.
func (c Client) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return c.Cache.List(ctx, into, options...)
}

// Create implements client.Client.
func (c Client) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.Link.write(object, c.Link.Store.create)
}

// Update implements client.Client.
func (c Client) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	return c.Link.update(object, specPart)
}

// Patch implements client.Client.
func (c Client) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.Link.patch(object, patch, specPart)
}

// Delete implements client.Client.
func (c Client) Delete(_ context.Context, object client.Object, options ...client.DeleteOption) error {
	store, key, only := c.Link.Store, client.ObjectKeyFromObject(object), new(client.DeleteOptions).ApplyOptions(options).Preconditions
	kind := store.kindOf(object)

	return c.Link.send(object, func() error { return store.delete(c.Link.Actor, kind, key, only) })
}

// Status implements client.Client.
func (c Client) Status() client.SubResourceWriter { return statusWriter{link: c.Link} }

type statusWriter struct {
	client.SubResourceWriter

	link *Link
}

func (w statusWriter) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return w.link.update(object, statusPart)
}

func (w statusWriter) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.link.patch(object, patch, statusPart)
}

// write sends a copy, since the request may outlive the call.
func (l *Link) write(object client.Object, apply func(actor string, kind *kind, sent client.Object) (client.Object, error)) error {
	var stored client.Object

	kind := l.Store.kindOf(object)
	sent := kind.typed(object)

	err := l.send(object, func() (err error) {
		stored, err = apply(l.Actor, kind, sent)

		return err
	})
	if err == nil {
		kind.answer(stored, object)
	}

	return err
}

func (l *Link) update(object client.Object, part part) error {
	return l.write(object, func(actor string, kind *kind, sent client.Object) (client.Object, error) {
		return l.Store.update(actor, kind, sent, part)
	})
}

func (l *Link) patch(object client.Object, patch client.Patch, part part) error {
	// Such a patch can only land on the copy that it was made from, and so equals an update. That spares most of a run's JSON.
	if locks(patch) && object.GetResourceVersion() != "" {
		return l.update(object, part)
	}

	if patch.Type() != types.MergePatchType {
		return fmt.Errorf("the simulator has no patches of type %s", patch.Type())
	}

	changes, err := patch.Data(object)
	if err != nil {
		return err
	}

	return l.write(object, func(actor string, kind *kind, sent client.Object) (client.Object, error) {
		latest := kind.blank()
		if err := kind.read(kind.objects, client.ObjectKeyFromObject(sent), latest); err != nil {
			return nil, err
		}

		merged := kind.blank()
		if err := merge(latest, changes, merged); err != nil {
			return nil, err
		}

		return l.Store.update(actor, kind, merged, part)
	})
}

// locks reports whether a patch was made with client.MergeFromWithOptimisticLock. If the library
// changes so that this cannot tell, patches take the slow way, which is just as right.
func locks(patch client.Patch) bool {
	value := reflect.Indirect(reflect.ValueOf(patch))

	for _, name := range []string{"opts", "OptimisticLock"} {
		if value.Kind() != reflect.Struct {
			return false
		}

		value = value.FieldByName(name)
	}

	return value.Kind() == reflect.Bool && value.Bool()
}

func merge(base client.Object, changes []byte, into client.Object) error {
	encoded, err := json.Marshal(base)
	if err != nil {
		return err
	}

	if encoded, err = jsonpatch.MergePatch(encoded, changes); err != nil {
		return err
	}

	return json.Unmarshal(encoded, into)
}
