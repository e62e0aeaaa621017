package reconcile

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// A failed pass is retried after FirstBackOff, and then ever later. MaxBackOff bounds how long a
// controller takes to notice that a fault has been mended.
const (
	FirstBackOff = 50 * time.Millisecond
	MaxBackOff   = 30 * time.Second
)

// Controller is a reconciler that says what wakes it. A manager or a simulator can run it.
type Controller interface {
	ctrlreconcile.Reconciler

	Name() string
	Watches() []Watch
}

// Prompt asks for a pass within a time.
type Prompt func(request ctrlreconcile.Request, within time.Duration)

// Prompted is a Controller that is also woken from outside the API. It is given the means before its first pass.
type Prompted interface {
	PromptThrough(Prompt)
}

// Watch turns the events of one kind into requests. Wake sees both sides of an update.
type Watch struct {
	Object     client.Object
	Wake       handler.MapFunc
	Predicates []predicate.Predicate
	// UsersSecrets says that the events are those of the Secrets that the cache leaves out, and have only their metadata.
	UsersSecrets bool
}

// On watches a kind.
func On[T any, P Object[T]](wake func(context.Context, P) Requests, predicates ...predicate.Predicate) Watch {
	return Watch{Object: P(new(T)), Predicates: predicates, Wake: func(ctx context.Context, object client.Object) Requests {
		if typed, ok := object.(P); ok {
			return wake(ctx, typed)
		}

		return nil
	}}
}

// OnAny watches a kind with a function that needs only the object's metadata.
func OnAny(object client.Object, wake handler.MapFunc, predicates ...predicate.Predicate) Watch {
	return Watch{Object: object, Wake: wake, Predicates: predicates}
}

// OnUsersSecrets watches the Secrets that are not Hostler's own.
func OnUsersSecrets(wake handler.MapFunc) Watch {
	return Watch{Object: &corev1.Secret{}, Wake: wake, UsersSecrets: true}
}

// Itself watches the kind that a controller reconciles.
func Itself(object client.Object, predicates ...predicate.Predicate) Watch {
	return OnAny(object, func(_ context.Context, object client.Object) Requests {
		return Request(object.GetNamespace(), object.GetName())
	}, predicates...)
}

// Owned watches a kind for the objects that one of ownerKind controls.
func Owned(object client.Object, ownerKind string) Watch {
	return OnAny(object, func(_ context.Context, object client.Object) Requests {
		return Request(object.GetNamespace(), ControllerName(object, ownerKind))
	})
}

// ControllerName returns the name of the object's controller, or nothing if that is of another kind.
func ControllerName(object client.Object, kind string) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kind {
		return owner.Name
	}

	return ""
}

// Register adds a controller to a manager.
func Register(controllers manager.Manager, reconciler Controller) error {
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrlreconcile.Request](FirstBackOff, MaxBackOff)
	name := "hostler-" + reconciler.Name()

	draft := builder.ControllerManagedBy(controllers).Named(name).WithOptions(controller.Options{RateLimiter: backOff}).
		WithLogConstructor(func(request *ctrlreconcile.Request) logr.Logger {
			logger := controllers.GetLogger().WithValues("controller", name)
			if request == nil {
				return logger
			}

			return logger.WithValues("object", request.String())
		})

	for _, watch := range reconciler.Watches() {
		wake := handler.EnqueueRequestsFromMapFunc(watch.Wake)

		if !watch.UsersSecrets {
			draft = draft.Watches(watch.Object, wake, builder.WithPredicates(watch.Predicates...))

			continue
		}

		events, err := usersSecrets(controllers, wake)
		if err != nil {
			return err
		}

		draft = draft.WatchesRawSource(events)
	}

	if prompted, is := reconciler.(Prompted); is {
		draft = draft.WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrlreconcile.Request]) error {
			prompted.PromptThrough(queue.AddAfter)

			return nil
		}))
	}

	return draft.Complete(Paced(reconciler, clock.RealClock{}))
}
