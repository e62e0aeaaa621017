package reconcile

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrStale ends a pass that found its view out of date by other means than a refused write.
var ErrStale = errors.New("the cache is behind")

// Patch stores what change does to the object's spec and metadata. It is a compare-and-swap: it
// fails with a conflict unless the stored object is still the copy that was read. It writes nothing
// if nothing changed. The object takes the new state only if the write succeeded.
func Patch[T any, P Object[T]](ctx context.Context, writer client.Writer, object P, change func(P)) error {
	return swap(object, change, func(changed P, patch client.Patch) error { return writer.Patch(ctx, changed, patch) })
}

// PatchStatus is Patch for the status.
func PatchStatus[T any, P Object[T]](ctx context.Context, writer client.StatusClient, object P, change func(P)) error {
	return swap(object, change, func(changed P, patch client.Patch) error { return writer.Status().Patch(ctx, changed, patch) })
}

// Insist is Patch for what would be costly to find out again, such as a reply from elsewhere. After a conflict it reads the object
// anew and tries again, for as long as that leaves alone what basis returns.
func Insist[T any, P Object[T], B any](ctx context.Context, environment Environment, object P, basis func(P) B, change func(P)) error {
	return insist(ctx, environment.Live, object, basis, func() error { return Patch(ctx, environment.Client, object, change) })
}

// InsistOnStatus is Insist for the status, which holds for as long as the spec does.
func InsistOnStatus[T any, P Object[T]](ctx context.Context, environment Environment, object P, change func(P)) error {
	return insist(ctx, environment.Live, object, P.GetGeneration, func() error { return PatchStatus(ctx, environment.Client, object, change) })
}

func insist[T any, P Object[T], B any](ctx context.Context, live client.Reader, object P, basis func(P) B, write func() error) error {
	const tries = 5

	err := write()

	for try := 1; try < tries && apierrors.IsConflict(err); try++ {
		newer, readErr := Find[T, P](ctx, live, object.GetNamespace(), object.GetName())
		if newer == nil || newer.GetUID() != object.GetUID() || !equality.Semantic.DeepEqual(basis(newer), basis(object)) {
			return errors.Join(err, readErr)
		}

		*object = *newer
		err = write()
	}

	return err
}

func swap[T any, P Object[T]](object P, change func(P), write func(P, client.Patch) error) error {
	changed, _ := object.DeepCopyObject().(P)
	change(changed)

	if equality.Semantic.DeepEqual(object, changed) {
		return nil
	}

	if err := write(changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}

	*object = *changed

	return nil
}

// Delete deletes the very object that was read, never a later one of the same name.
// One that is already going or gone is no error.
func Delete(ctx context.Context, writer client.Writer, object client.Object) error {
	if Deleting(object) {
		return nil
	}

	uid := object.GetUID()

	return client.IgnoreNotFound(writer.Delete(ctx, object, client.Preconditions{UID: &uid}))
}

// IsStale reports whether an error only means that the pass has to start again from a newer view.
// Of errors that were joined, all must, or a conflict would hide a fault.
func IsStale(err error) bool {
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !IsStale(part) })
	}

	return errors.Is(err, ErrStale) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}
