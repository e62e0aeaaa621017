package reconcile

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Environment is all that a controller knows of the world.
type Environment struct {
	// Client reads from the cache, which may be any way behind.
	Client client.Client
	// Live reads from the API server.
	Live  client.Reader
	Clock clock.PassiveClock
}

// maxBackOff bounds how long a controller takes to notice that a fault has been mended.
const maxBackOff = 30 * time.Second

// NewController begins a controller with Hostler's back-off.
func NewController(controllers manager.Manager, name string) *builder.Builder {
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrlreconcile.Request](50*time.Millisecond, maxBackOff)

	return builder.ControllerManagedBy(controllers).Named("hostler-" + name).WithOptions(controller.Options{RateLimiter: backOff})
}
