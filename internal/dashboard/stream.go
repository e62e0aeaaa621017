package dashboard

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	toolscache "k8s.io/client-go/tools/cache"

	"hostler.dev/hostler/internal/overview"
)

const (
	// frame is the least time between two views, however many objects change.
	frame = 500 * time.Millisecond
	// recheck is the longest. Each view checks the viewer's credential and rights again.
	recheck = 30 * time.Second
	// logRefresh takes its place on a host's page, since logs are in no cache.
	logRefresh = 3 * time.Second

	writeTimeout = 30 * time.Second
)

// stream sends a view as a line of JSON, and another whenever it differs. It ends at the first error, which the page learns by asking again.
func (d *dashboard) stream(response http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()

	// Whatever changes after this is in a later view.
	changed, err := d.watch(ctx)
	if err != nil {
		refuse(response, request, err)

		return
	}

	longest := recheck
	if request.URL.Query().Has("host") {
		longest = logRefresh
	}

	ticker := d.Clock.NewTicker(longest)
	defer ticker.Stop()

	line, err := d.line(request)
	if err != nil {
		refuse(response, request, err)

		return
	}

	send := sender(response, request)

	for sent := []byte(nil); err == nil; line, err = d.line(request) {
		if !bytes.Equal(line, sent) && send(line) != nil {
			return
		}

		sent = line

		select {
		case <-time.After(frame):
		case <-ctx.Done():
			return
		}

		select {
		case <-changed:
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}

func (d *dashboard) line(request *http.Request) ([]byte, error) {
	seen, err := d.look(request)
	if err != nil {
		return nil, err
	}

	line, err := json.Marshal(seen)

	return append(line, '\n'), err
}

// watch signals changes of all that a view is made of, until ctx ends.
func (d *dashboard) watch(ctx context.Context) (<-chan struct{}, error) {
	changed := make(chan struct{}, 1)
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}

	for _, kind := range overview.Kinds() {
		informer, err := d.Cache.GetInformer(ctx, kind)
		if err != nil {
			return nil, err
		}

		registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, object any) { signal(object) },
		})
		if err != nil {
			return nil, err
		}

		context.AfterFunc(ctx, func() { _ = informer.RemoveEventHandler(registration) })
	}

	return changed, nil
}

// sender returns a function that gets a line to the browser at once.
func sender(response http.ResponseWriter, request *http.Request) func([]byte) error {
	var (
		control           = http.NewResponseController(response)
		body    io.Writer = response
		flush             = control.Flush
	)

	response.Header().Set("Content-Type", "application/x-ndjson")

	if strings.Contains(request.Header.Get("Accept-Encoding"), "gzip") {
		response.Header().Set("Content-Encoding", "gzip")

		packer := gzip.NewWriter(response)
		body, flush = packer, func() error { return errors.Join(packer.Flush(), control.Flush()) }
	}

	return func(line []byte) error {
		// Over HTTP/2 a deadline ends even a stream that is idle, so it is lifted again.
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		defer func() { _ = control.SetWriteDeadline(time.Time{}) }()

		_, err := body.Write(line)

		return errors.Join(err, flush())
	}
}
