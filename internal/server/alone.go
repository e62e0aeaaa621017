package server

import (
	"context"
	"fmt"
	"time"

	"hostler.dev/hostler/internal/admission"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/server/catalogue"
	"hostler.dev/hostler/internal/server/definitions"
	"hostler.dev/hostler/internal/server/roles"
	"hostler.dev/hostler/internal/server/webhooks"
)

// startAlone fills the embedded API with all that an existing cluster gets from the components.
func (s *server) startAlone(ctx context.Context) error {
	s.replica = "embedded"

	if err := definitions.Install(ctx, s.live); err != nil {
		return fmt.Errorf("installing Hostler's kinds: %w", err)
	}

	installed, err := installation.Ensure(ctx, s.live, time.Now())
	if err != nil {
		return err
	}

	restored, err := s.hold(ctx, installed)
	if err != nil {
		return err
	}

	if err := roles.Install(ctx, s.live); err != nil {
		return fmt.Errorf("installing the roles: %w", err)
	}

	store, err := bundle.Open(s.Home.Bundles())
	if err != nil {
		return err
	}

	bundles, err := catalogue.Open(ctx, s.live, store)
	if err != nil {
		return fmt.Errorf("publishing the bundles: %w", err)
	}

	s.parts.Go(func() error { return bundles.Follow(ctx) })
	s.parts.Go(func() error { return s.gate.Then(ctx, s.plane.Housekeep) })

	if err := s.admitAlone(ctx, installed); err != nil {
		return err
	}

	if restored {
		if err := s.freeze(ctx); err != nil {
			return err
		}
	}

	if err := s.startBackups(ctx, installed.Epoch); err != nil {
		return err
	}

	return s.startHostler(ctx, installed, store)
}

// admitAlone starts core, and returns when the API server calls all webhooks.
func (s *server) admitAlone(ctx context.Context, installed *installation.Installation) error {
	hooks, err := webhooks.Listen(ctx, webhooks.Options{Listen: "127.0.0.1:0", Authority: s.plane.Authority, Lifetime: s.CertificateLifetime})
	if err != nil {
		return err
	}

	s.parts.Go(func() error { return hooks.Serve(ctx) })

	if err := s.startCore(ctx, hooks); err != nil {
		return err
	}

	if err := hooks.Install(ctx, s.live, admission.Hooks(s.live, admission.Surroundings{Installation: installed.ID})); err != nil {
		return err
	}

	return webhooks.Await(ctx, s.live)
}
