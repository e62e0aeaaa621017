package server

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/server/capi"
)

// LogTo sends the log of the whole process to a writer. Unless it is verbose, the embedded
// Kubernetes API speaks only as it dies, and Cluster API only of what went wrong.
func LogTo(out io.Writer, format string, verbose bool) error {
	handler, known := map[string]slog.Handler{"text": slog.NewTextHandler(out, nil), "json": slog.NewJSONHandler(out, nil)}[format]
	if !known {
		return fmt.Errorf("--log-format takes text or json, not %q", format)
	}

	if verbose {
		klog.SetLogger(logr.FromSlogHandler(handler))
		log.SetLogger(logr.FromSlogHandler(handler))

		return nil
	}

	log.SetLogger(logr.FromSlogHandler(quiet{Handler: handler}))

	flags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(flags)
	klog.SetOutput(io.Discard)

	return flags.Parse([]string{"-logtostderr=false", "-stderrthreshold=FATAL"})
}

var (
	// routine begins the messages with which controller-runtime starts and stops things.
	routine = []string{
		"Starting ", "Stopping ", "Shutdown signal", "Shutting down", "All workers finished", "Wait completed",
		"Registering ", "skip registering", "Conversion webhook", "Attempting to acquire", "Successfully acquired",
	}
	// redundant attributes repeat what others say.
	redundant = []string{"controllerGroup", "controllerKind", "reconcileID", "namespace", "name"}
)

// quiet keeps what an operator would want to read.
type quiet struct {
	slog.Handler

	// upstream is true for the log of one of Cluster API's controllers.
	upstream bool
}

func (q quiet) WithAttrs(attributes []slog.Attr) slog.Handler {
	for _, attribute := range attributes {
		if attribute.Key == "controller" && !strings.HasPrefix(attribute.Value.String(), "hostler-") {
			q.upstream = true
		}
	}

	isRedundant := func(attribute slog.Attr) bool { return slices.Contains(redundant, attribute.Key) }
	q.Handler = q.Handler.WithAttrs(slices.DeleteFunc(slices.Clone(attributes), isRedundant))

	return q
}

func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	keep := record.Level >= slog.LevelError ||
		!q.upstream && !slices.ContainsFunc(routine, func(start string) bool { return strings.HasPrefix(record.Message, start) })

	record.Attrs(func(attribute slog.Attr) bool {
		if err, ok := attribute.Value.Any().(error); ok && (errors.Is(err, context.Canceled) || apierrors.IsConflict(err) || capi.IsRoutine(err)) {
			keep = false
		}

		return keep
	})

	if !keep {
		return nil
	}

	return q.Handler.Handle(ctx, record)
}
