// Package metrics serves Prometheus' metrics and the health probes. A scrape reads only the cache.
package metrics

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

const timeout = 10 * time.Second

// Sources are what a running server is measured by.
type Sources struct {
	Cache client.Reader
	// Leads reports whether this server's controllers run.
	Leads func() bool
}

// Monitor is alive from the start, and ready once it is told so.
type Monitor struct {
	// Profiling adds Go's profiles to the routes.
	Profiling bool

	sources atomic.Pointer[Sources]
}

// Ready says that the server has started.
func (m *Monitor) Ready(sources Sources) { m.sources.Store(&sources) }

// Serve answers until ctx ends.
func (m *Monitor) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: m.Handler(), ReadHeaderTimeout: timeout}

	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	return nil
}

// Handler has the routes.
func (m *Monitor) Handler() http.Handler {
	ok := func(response http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(response, "ok\n") }

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", m.whenReady(ok))
	mux.HandleFunc("GET /metrics", m.whenReady(m.scrape))

	// Index serves the named profiles too. The command line is left out.
	if m.Profiling {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}

	return mux
}

func (m *Monitor) whenReady(next http.HandlerFunc) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		if m.sources.Load() == nil {
			http.Error(response, "the server is starting", http.StatusServiceUnavailable)

			return
		}

		next(response, request)
	}
}

func (m *Monitor) scrape(response http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()

	fleet, err := observe(ctx, *m.sources.Load())
	if err != nil {
		http.Error(response, err.Error(), http.StatusInternalServerError)

		return
	}

	own := prometheus.NewRegistry()
	own.MustRegister(fleet)

	promhttp.HandlerFor(prometheus.Gatherers{own, runtimemetrics.Registry}, promhttp.HandlerOpts{}).ServeHTTP(response, request)
}
