// Package dashboard serves a page that shows hosts and clusters as they change.
//
// It only reads, and never a Secret. Each request carries a Kubernetes credential and is answered from the cache, so any replica
// can serve it. Nothing runs, and nothing is asked of the API, while no page is open.
package dashboard

import (
	"embed"
	"errors"
	"io/fs"
	"net/http"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/dashboard/access"
)

// Path is where the handler is mounted.
const Path = "/dashboard/"

// policy lets the page load only its own files. With no trusted type allowed, the browser refuses to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
	"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var assets embed.FS

// Options configure the handler.
type Options struct {
	// Cache is the controllers'.
	Cache cache.Cache
	// Live reviews credentials and rights, and reads hosts' logs. It must not cache.
	Live  client.Client
	Clock clock.WithTicker
}

type dashboard struct {
	Options

	guard *access.Guard
	// reading is held while a view is made, so that any number of pages take one processor and the memory of one.
	reading *semaphore.Weighted
}

// New returns the handler of all that is under Path. Its server has to ask for client certificates, and need not check them.
func New(options Options) http.Handler {
	board := &dashboard{Options: options, guard: access.NewGuard(options.Live, options.Clock), reading: semaphore.NewWeighted(1)}

	files, err := fs.Sub(assets, "assets")
	utilruntime.Must(err)

	mux := http.NewServeMux()
	mux.Handle("GET "+Path, http.StripPrefix(Path, http.FileServerFS(files)))
	mux.HandleFunc("GET "+Path+"views", board.stream)

	return board.guarded(mux)
}

func (d *dashboard) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		header := response.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")

		if _, err := d.guard.Identify(request); err != nil {
			refuse(response, request, err)

			return
		}

		next.ServeHTTP(response, request)
	})
}

// refusal is an error that is meant for the viewer.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

// refuse keeps the cause of any other error in the log, since the caller may be a stranger.
func refuse(response http.ResponseWriter, request *http.Request, err error) {
	known, meant := errors.AsType[refusal](err)

	switch {
	case meant:
		http.Error(response, known.message, known.status)
	case errors.Is(err, access.ErrUnknown):
		http.Error(response, "The dashboard needs a valid kubeconfig. Open it with `hostler dashboard`.", http.StatusUnauthorized)
	case errors.Is(err, access.ErrBusy), apierrors.IsTooManyRequests(err):
		http.Error(response, "The server is busy. Try again in a moment.", http.StatusTooManyRequests)
	case request.Context().Err() == nil:
		log.FromContext(request.Context()).Error(err, "Cannot serve the dashboard")

		fallthrough
	default:
		http.Error(response, "The server cannot read its API. See its log.", http.StatusServiceUnavailable)
	}
}
