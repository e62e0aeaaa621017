package store

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Fate is what becomes of a request.
type Fate string

// The fates.
const (
	Succeeds Fate = ""
	Fails    Fate = "fails"
	// Crawls arrives late, and its caller waits for that.
	Crawls Fate = "is slow"
	// LosesReply has its effect, and the caller gets an error.
	LosesReply Fate = "loses its reply"
	// LandsLate gives the caller an error, and has its effect afterwards.
	LandsLate Fate = "lands late"
)

// requestLife is how long an API server works on a request at most.
const requestLife = time.Minute

// Request is a write, or a read if it has no object.
type Request struct {
	Actor  string
	Object client.Object
}

// Link carries one actor's requests to the store. They take time, in which other actors run.
type Link struct {
	Store *Store
	Actor string
	// Fate is asked once for each request.
	Fate func(Request) Fate
}

var errTimeout = apierrors.NewTimeoutError("the request did not complete", 0)

func (l *Link) travel() {
	l.Store.loop.Wait(l.Store.loop.Between(time.Millisecond/2, 4*time.Millisecond))
}

func (l *Link) travelToRead() error {
	l.travel()

	switch loop := l.Store.loop; l.Fate(Request{Actor: l.Actor}) {
	case Succeeds:
	case Crawls:
		loop.Wait(loop.Upto(requestLife))
	default:
		return errTimeout
	}

	return nil
}

func (l *Link) send(object client.Object, write func() error) error {
	loop := l.Store.loop

	fate := l.Fate(Request{Actor: l.Actor, Object: object})
	if fate != Succeeds {
		loop.Logf("fault", "the write of %s to %s %s", l.Actor, l.Store.Name(object), fate)
	}

	l.travel()

	switch fate {
	case Fails:
		return errTimeout
	case LandsLate:
		loop.After(loop.Upto(requestLife), func() { _ = write() })

		return errTimeout
	case Crawls:
		loop.Wait(loop.Upto(requestLife))
	default:
	}

	err := write()
	l.travel()

	if fate == LosesReply {
		return errTimeout
	}

	return err
}
