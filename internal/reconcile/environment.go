package reconcile

import (
	"crypto/rand"
	"io"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Environment is all that a controller knows of the world.
type Environment struct {
	// Client reads from the cache, which may be any way behind.
	Client client.Client
	// Live reads from the API server.
	Live  client.Reader
	Clock clock.PassiveClock
	// Random is the source of IDs and names. Unset, it is the system's.
	Random io.Reader
}

// NewID mints an identity. It is valid in names and label values.
func (e Environment) NewID() string {
	if e.Random == nil {
		return newID(rand.Reader)
	}

	return newID(e.Random)
}
