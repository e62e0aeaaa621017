package driver

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"hostler.dev/hostler/internal/lab/confine"
)

const (
	probeInterval = 100 * time.Millisecond
	probeTimeout  = 3 * time.Second
)

// Attempt is one request for an API server's /readyz, on a connection of its own.
type Attempt struct {
	Began, Ended time.Time
	// Connected says that TCP's handshake succeeded.
	Connected bool
	// Err is nil if the answer was "ready".
	Err error
}

// Probe asks an endpoint ten times a second, from the network of a lab host.
type Probe struct {
	network *os.File
	stop    context.CancelFunc
	running sync.WaitGroup

	mutex    sync.Mutex
	attempts []Attempt
}

// Probe starts one. It must be stopped.
func (h Hostler) Probe(ctx context.Context, from, endpoint string) (*Probe, error) {
	network, err := h.Network(ctx, from)
	if err != nil {
		return nil, err
	}

	ticking, stop := context.WithCancel(ctx)
	probe := &Probe{network: network, stop: stop}

	probe.running.Go(func() {
		for ticks := time.Tick(probeInterval); ticking.Err() == nil; <-ticks {
			probe.running.Go(func() { probe.ask(ctx, endpoint) })
		}
	})

	return probe, nil
}

func (p *Probe) ask(ctx context.Context, endpoint string) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	var connection net.Conn

	attempt := Attempt{Began: time.Now()}
	attempt.Err = confine.InNetwork(p.network, func() (err error) {
		connection, err = new(net.Dialer).DialContext(ctx, "tcp4", endpoint)

		return err
	})

	if attempt.Connected = attempt.Err == nil; attempt.Connected {
		attempt.Err = askReady(ctx, connection)
		_ = connection.Close()
	}

	attempt.Ended = time.Now()

	p.mutex.Lock()
	defer p.mutex.Unlock()

	p.attempts = append(p.attempts, attempt)
}

func askReady(ctx context.Context, connection net.Conn) error {
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return connection, nil },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // It sends no credential, and only counts answers.
		DisableKeepAlives: true,
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+connection.RemoteAddr().String()+"/readyz", nil)
	if err != nil {
		return err
	}

	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is %s", response.Status)
	}

	return nil
}

// FirstAnswer returns when the first request that began after a time was answered. It is zero if none was yet.
func (p *Probe) FirstAnswer(after time.Time) time.Time {
	p.mutex.Lock()
	defer p.mutex.Unlock()

	if index := slices.IndexFunc(p.attempts, func(attempt Attempt) bool { return attempt.Err == nil && attempt.Began.After(after) }); index >= 0 {
		return p.attempts[index].Ended
	}

	return time.Time{}
}

// Stop waits for the requests under way, and returns them all in the order in which they ended.
func (p *Probe) Stop() []Attempt {
	p.stop()
	p.running.Wait()

	_ = p.network.Close()

	return p.attempts
}
