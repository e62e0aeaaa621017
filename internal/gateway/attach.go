package gateway

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/time/rate"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

const (
	// handover is how long a new session waits for the one before it to end.
	handover = 2 * time.Second

	resendAfter = 5 * time.Second

	// A host's reports are stored at this rate at most. The latest always is.
	reportsPerSecond, reportBurst = 2, 10
)

type stream = connect.BidiStream[wire.Report, wire.Assignment]

// session is one attachment of one agent.
type session struct {
	*Gateway

	seat   *seat
	stream *stream
	// host is the copy that this session last wrote or read live. Comparing a report with the
	// cache instead could miss a change from A to B and back.
	host *v1alpha1.Host
	sent *wire.Assignment
	// logged says that the host's log has been stored before.
	logged bool
	// resend is set while what was sent lacks its revision.
	resend <-chan time.Time
}

// Attach implements the protocol.
func (s *service) Attach(ctx context.Context, stream *stream) error {
	host, _, err := s.authenticate(ctx)
	if err != nil {
		return err
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	reports := s.receive(ctx, stream, end)

	var first report

	select {
	case first = <-reports:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.Clock.After(requestTimeout):
		return refuse(connect.CodeDeadlineExceeded, "the agent sent no report")
	}

	if !sameMachine(host.Spec.Hardware, hardwareOf(first.GetHardware())) {
		s.noteClone(ctx, host, "other hardware")

		return cloneRefusal(host)
	}

	if err := s.checkElsewhere(ctx, host, first.GetFacts().GetBootId()); err != nil {
		return err
	}

	seat := &seat{
		id: reconcile.NewID(), bootID: first.GetFacts().GetBootId(), end: end,
		changed: make(chan struct{}, 1), probe: make(chan struct{}, 1), left: make(chan struct{}),
	}
	if err := s.sit(ctx, host, seat); err != nil {
		return err
	}

	defer s.sessions.leave(host.Spec.ID)

	session := &session{Gateway: s.Gateway, seat: seat, stream: stream, host: host}
	err = session.run(ctx, first, reports)

	// A server that stops has not lost its hosts, and a successor is about to write for itself.
	if s.running.Err() == nil && !errors.Is(context.Cause(ctx), errReplaced) {
		session.recordLoss(s.running)
	}

	return err
}

// sit makes this the host's only session. An agent that restarted takes over at once. Another boot
// has to wait until the session in its way proves dead: if that one stays alive, there are two machines.
func (g *Gateway) sit(ctx context.Context, host *v1alpha1.Host, wanted *seat) error {
	for {
		taken, since := g.sessions.take(host.Spec.ID, wanted, g.Clock.Now())
		if taken == nil {
			return nil
		}

		if taken.bootID == wanted.bootID {
			taken.end(errReplaced)
		} else {
			// A host that lost power answers this with a reset, long before a ping would be sent.
			signal(taken.probe)
		}

		select {
		case <-taken.left:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-g.Clock.After(handover):
			if g.Clock.Since(since) > 2*(wire.PingInterval+wire.PingTimeout) {
				g.noteClone(ctx, host, "another boot ID")
			}

			return otherBoot(host)
		}
	}
}

// receive delivers the latest report, and ends the session when the stream does.
func (g *Gateway) receive(ctx context.Context, stream *stream, end context.CancelCauseFunc) <-chan report {
	latest := make(chan report, 1)

	go func() {
		for ctx.Err() == nil {
			message, err := stream.Receive()
			if err == nil {
				err = checkReport(message)
			}

			if err != nil {
				end(err)

				return
			}

			select {
			case skipped := <-latest:
				if message.Log == nil {
					message.Log = skipped.Log
				}
			default:
			}

			latest <- report{Report: message, received: g.Clock.Now()}
		}
	}()

	return latest
}

func (s *session) run(ctx context.Context, first report, reports <-chan report) error {
	pace := rate.NewLimiter(reportsPerSecond, reportBurst)
	signal(s.seat.changed)

	err := s.record(ctx, first, true)
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.seat.changed:
			err = s.relay(ctx)
		case <-s.resend:
			s.resend = s.Clock.After(resendAfter)
			err = s.relay(ctx)
		case <-s.seat.probe:
			err = s.repeat()
		case report := <-reports:
			if err = pace.Wait(ctx); err == nil {
				err = s.record(ctx, report, false)
			}
		}
	}

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, new(*connect.Error)):
		return err
	default:
		return unavailable(ctx, err)
	}
}
