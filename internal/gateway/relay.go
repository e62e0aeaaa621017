package gateway

import (
	"context"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// relay sends the host's assignment if the agent does not have that version yet.
func (s *session) relay(ctx context.Context) error {
	host, err := reconcile.Find[v1alpha1.Host](ctx, s.Client, s.host.Namespace, s.host.Name)
	if err != nil {
		return err
	}

	// The cache may only be behind, so nothing is ended on its word.
	if !isHost(host, s.host.Spec.ID) || !s.holds(host) {
		if err := s.refresh(ctx); err != nil {
			return err
		}

		if host = s.host; !s.holds(host) {
			return errSuperseded
		}
	}

	// A later spec was written after this session's last write, which spares its next one a conflict.
	if host.Generation > s.host.Generation {
		s.host = host
	}

	version := host.Spec.Assignment
	assignment := &wire.Assignment{}

	// An order from before a restore may have been overtaken. It waits until a controller has given it again.
	if version.Epoch < s.Installation.Epoch && version.Hash != "" {
		version = v1alpha1.AssignmentVersion{}
	}

	if !s.isNews(version) {
		return nil
	}

	if version.Hash != "" {
		secret, err := reconcile.Find[corev1.Secret](ctx, s.Client, host.Namespace, host.AssignmentName())
		if secret == nil {
			// Its arrival in the cache wakes this session again.
			return err
		}

		if err := proto.Unmarshal(secret.Data[v1alpha1.ValueKey], assignment); err != nil {
			return fmt.Errorf("reading the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
		}
	}

	assignment.Epoch, assignment.Counter, assignment.Hash = uint64(version.Epoch), uint64(version.Counter), version.Hash

	if s.resend = nil; !AddRevision(ctx, s.Client, s.Live, host.Namespace, assignment) {
		s.resend = s.Clock.After(resendAfter)
	}

	if err := s.stream.Send(assignment); err != nil {
		return connect.NewError(connect.CodeUnavailable, err)
	}

	s.sent = assignment

	return nil
}

func (s *session) isNews(version v1alpha1.AssignmentVersion) bool {
	if s.sent == nil || uint64(version.Epoch) > s.sent.GetEpoch() {
		return true
	}

	next := s.sent.GetCounter()
	if s.resend == nil {
		next++
	}

	return uint64(version.Epoch) == s.sent.GetEpoch() && uint64(version.Counter) >= next
}

// repeat sends the last assignment again, for which an agent does nothing.
func (s *session) repeat() error {
	if s.sent == nil {
		return nil
	}

	return s.stream.Send(s.sent)
}

var errSuperseded = refuse(connect.CodeUnavailable, "the server no longer counts this connection; attach again")

func (s *session) holds(host *v1alpha1.Host) bool {
	return host.Status.Connection != nil && host.Status.Connection.Session == s.seat.id
}

// refresh reads the Host past the cache.
func (s *session) refresh(ctx context.Context) error {
	host, err := reconcile.Find[v1alpha1.Host](ctx, s.Live, s.host.Namespace, s.host.Name)
	if err != nil {
		return err
	}

	if !isHost(host, s.host.Spec.ID) {
		return s.dismiss(ctx, s.host.Name)
	}

	s.host = host

	return nil
}
