package stale_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// link is a bad connection to the API server.
type link struct {
	// lag is how far the watches of a resource are behind, by its plural name.
	lag map[string]time.Duration
	// lostReplies and lateWrites are the shares of writes that are reported as failed, and land at once or later.
	lostReplies, lateWrites float64

	lock   sync.Mutex
	random *rand.Rand
	writes []string
	faults int
	// late counts the writes that are still on their way.
	late sync.WaitGroup
}

var errTimedOut = errors.New("the reply timed out")

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

func (l *link) wrap(next http.RoundTripper) http.RoundTripper {
	return transport(func(request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodGet {
			return l.write(next, request)
		}

		response, err := next.RoundTrip(request)
		if err == nil && request.URL.Query().Get("watch") == "true" {
			response.Body = delayed(request.Context(), response.Body, l.lag[path.Base(request.URL.Path)])
		}

		return response, err
	})
}

func (l *link) write(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	l.lock.Lock()
	l.writes = append(l.writes, request.Method+" "+request.URL.Path)

	if l.random == nil {
		l.random = rand.New(rand.NewPCG(1, 2))
	}

	draw, delay := l.random.Float64(), time.Duration(l.random.Int64N(int64(time.Second)))
	if draw < l.lostReplies+l.lateWrites {
		l.faults++
	}
	l.lock.Unlock()

	if draw >= l.lostReplies+l.lateWrites {
		return next.RoundTrip(request)
	}

	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}

	send := func() {
		again := request.Clone(context.Background())
		again.Body = io.NopCloser(bytes.NewReader(body))

		if response, err := next.RoundTrip(again); err == nil {
			_ = response.Body.Close()
		}
	}

	if draw < l.lostReplies {
		send()
	} else {
		l.late.Go(func() { <-time.After(delay); send() })
	}

	return nil, errTimedOut
}

// takeWrites returns and forgets the writes that were sent to a namespace.
func (l *link) takeWrites(namespace string) []string {
	l.lock.Lock()
	defer l.lock.Unlock()

	var writes []string

	for _, write := range l.writes {
		if strings.Contains(write, "/namespaces/"+namespace+"/") {
			writes = append(writes, write)
		}
	}

	l.writes = nil

	return writes
}

func (l *link) faultCount() int {
	l.lock.Lock()
	defer l.lock.Unlock()

	return l.faults
}

// delayed passes each piece of a stream on a fixed time after it arrived.
func delayed(ctx context.Context, source io.ReadCloser, lag time.Duration) io.ReadCloser {
	type piece struct {
		content []byte
		due     time.Time
	}

	pieces := make(chan piece, 1<<16)
	reader, writer := io.Pipe()

	go func() {
		defer close(pieces)

		buffer := make([]byte, 32<<10)
		for err := error(nil); err == nil; {
			var length int

			length, err = source.Read(buffer)
			pieces <- piece{content: bytes.Clone(buffer[:length]), due: time.Now().Add(lag)}
		}
	}()

	go func() {
		defer func() { _ = errors.Join(source.Close(), writer.Close()) }()

		for piece := range pieces {
			select {
			case <-time.After(time.Until(piece.due)):
			case <-ctx.Done():
				return
			}

			if _, err := writer.Write(piece.content); err != nil {
				return
			}
		}
	}()

	return reader
}
