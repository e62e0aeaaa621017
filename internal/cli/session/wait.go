package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/console"
)

const (
	defaultTimeout = 15 * time.Minute
	// frame is the least time between two looks, however many events come.
	frame = 100 * time.Millisecond
)

// Waiting holds the flags of a command that waits for its change to take effect.
type Waiting struct {
	Skip    bool
	Timeout time.Duration
}

// AddTo gives a command the flags. A Timeout that is set already becomes the default.
func (w *Waiting) AddTo(command *cobra.Command) {
	command.Flags().BoolVar(&w.Skip, "no-wait", false, "return once the change is stored")
	command.Flags().DurationVar(&w.Timeout, "timeout", cmp.Or(w.Timeout, defaultTimeout),
		"how long to wait; 0 is for ever. The change goes on regardless")
}

// Goal is what a command waits for.
type Goal struct {
	// Begun is said instead of waiting, and Reached at the end.
	Begun, Reached string
	// Kinds are those that Look reads.
	Kinds []client.Object
	Look  func(context.Context, client.Reader) (lines []console.Line, reached bool, err error)
}

// Await shows progress until the goal is reached. It sits out a restart of the server.
func (s *Session) Await(ctx context.Context, waiting Waiting, goal Goal) error {
	if waiting.Skip {
		return console.Say(s.Command, "%s", goal.Begun)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	if waiting.Timeout != 0 {
		ctx, cancel = context.WithTimeout(ctx, waiting.Timeout)
		defer cancel()
	}

	var (
		progress = console.NewProgress(s.Command.OutOrStdout()) //nolint:forbidigo // It needs the terminal itself, and guards it.
		lines    []console.Line
		reached  bool
	)

	reader, changed, err := s.watch(ctx, goal.Kinds)
	for err == nil {
		if lines, reached, err = goal.Look(ctx, reader); err != nil {
			break
		}

		if progress.Show(lines); reached {
			return console.Say(s.Command, "%s (%s)", goal.Reached, progress.Elapsed())
		}

		err = errors.Join(receive(ctx, time.After(frame)), receive(ctx, changed))
	}

	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("not done after %s, and still under way. %s%s", waiting.Timeout, goal.Begun, summary(lines))
	case ctx.Err() != nil:
		return fmt.Errorf("stopped waiting. %s", goal.Begun)
	default:
		return err
	}
}

// watch returns a cache that is no older than the command's own writes, and a signal of its changes.
func (s *Session) watch(ctx context.Context, kinds []client.Object) (client.Reader, <-chan struct{}, error) {
	objects, err := cache.New(s.config, cache.Options{
		Scheme: s.Scheme(), Mapper: s.RESTMapper(), DefaultNamespaces: map[string]cache.Config{s.Namespace: {}},
		DefaultWatchErrorHandler: func(context.Context, *toolscache.Reflector, error) {},
	})
	if err != nil {
		return nil, nil, err
	}

	changed := make(chan struct{}, 1)
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}

	for _, kind := range kinds {
		if err := s.mayList(ctx, kind); err != nil {
			return nil, nil, err
		}

		informer, err := objects.GetInformer(ctx, kind)
		if err != nil {
			return nil, nil, err
		}

		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, object any) { signal(object) },
		})
		if err != nil {
			return nil, nil, err
		}
	}

	go func() { _ = objects.Start(ctx) }()

	objects.WaitForCacheSync(ctx)

	return objects, changed, ctx.Err()
}

// mayList fails if the user lacks the right to list a kind. A cache would try for ever, and say nothing.
func (s *Session) mayList(ctx context.Context, kind client.Object) error {
	name, err := s.GroupVersionKindFor(kind)
	if err != nil {
		return err
	}

	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(name)

	if err := s.List(ctx, list, client.InNamespace(s.Namespace), client.Limit(1)); apierrors.IsForbidden(err) {
		return err
	}

	return nil
}

func receive[T any](ctx context.Context, channel <-chan T) error {
	select {
	case <-channel:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func summary(lines []console.Line) string {
	var text strings.Builder

	for _, line := range lines {
		text.WriteString("\n" + strings.TrimRight(console.Indent(line.Subject+": "+line.Text), "\n"))
	}

	return text.String()
}
