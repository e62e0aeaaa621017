package server

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/settle"
)

// hold makes the gate behind which all controllers wait. It is open, unless the data was restored and nobody has settled that.
// It reports whether this start is the first on such data.
func (s *server) hold(ctx context.Context, installed *installation.Installation) (first bool, err error) {
	taken, first, err := s.plane.Restored()
	if first = first || s.Restored; first && err == nil {
		if err = settle.Hold(ctx, s.live, taken); err == nil {
			err = installed.StartEpoch(ctx, s.live, time.Now())
		}
	}

	if err != nil {
		return false, err
	}

	record, err := settle.Note.Read(ctx, s.live)
	if !record.Held {
		return first, err
	}

	changed, err := s.follow(ctx, configMaps, string(settle.Note))
	if err != nil {
		return false, err
	}

	gate := make(chan struct{})
	s.gate = gate

	log.FromContext(ctx).Info("This server was restored. It changes nothing on any host until you run `hostler server settle`")
	s.parts.Go(func() error { s.openWhenSettled(ctx, gate, changed); return nil })

	return first, nil
}

func (s *server) openWhenSettled(ctx context.Context, gate chan<- struct{}, changed <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(reconcile.MaxBackOff):
		}

		if record, err := settle.Note.Read(ctx, s.live); err == nil && !record.Held {
			log.FromContext(ctx).Info("The restore is settled")
			close(gate)

			return
		}
	}
}

// freeze needs the webhooks. The folder keeps its mark until this is done, so that a crash has it repeated.
func (s *server) freeze(ctx context.Context) error {
	if err := settle.Freeze(ctx, s.live); err != nil {
		return fmt.Errorf("pausing the restored clusters: %w", err)
	}

	return s.plane.ForgetRestore()
}

func (s *server) noteStranger(ctx context.Context, host client.ObjectKey) {
	if s.plane == nil || s.gate.Open() {
		return
	}

	if err := settle.NoteStranger(ctx, s.live, host); err != nil && !reconcile.IsStale(err) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot record an agent that the backup lacks", "host", host.String())
	}
}
