package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/admission"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/capi"
	"hostler.dev/hostler/internal/server/catalogue"
	"hostler.dev/hostler/internal/server/components"
	"hostler.dev/hostler/internal/server/leader"
	"hostler.dev/hostler/internal/server/preflight"
	"hostler.dev/hostler/internal/server/webhooks"
)

// Guest says how the server runs on an existing cluster.
type Guest struct {
	Config *rest.Config
	// WithCore runs Cluster API's core in this process, for a cluster that has none.
	WithCore bool
	// InPlaceHooks says that the cluster's own core calls runtime extensions for updates in place.
	InPlaceHooks bool
	// WebhookListen is the address of the webhooks. The API server reaches them at WebhookURL, or else through the components' Service.
	WebhookListen, WebhookURL string
}

// startAsGuest changes nothing before it knows that it can run. Every replica serves agents and webhooks, and the leader also decides.
func (s *server) startAsGuest(ctx context.Context) error {
	if err := preflight.Check(ctx, s.live, s.Guest.WithCore); err != nil {
		return fmt.Errorf("cannot run on %s: %w", s.config.Host, err)
	}

	installed, err := installation.Ensure(ctx, s.live, time.Now())
	if err != nil {
		return err
	}

	if err := errors.Join(s.elect(ctx), s.stopOnHandover(ctx, installed)); err != nil {
		return err
	}

	store, err := bundle.Open(s.Home.Bundles())
	if err != nil {
		return err
	}

	s.parts.Go(func() error {
		return s.gate.Then(ctx, func(ctx context.Context) error {
			bundles, err := catalogue.Open(ctx, s.live, store)
			if err != nil {
				return fmt.Errorf("publishing the bundles: %w", err)
			}

			return bundles.Follow(ctx)
		})
	})

	if err := s.admitAsGuest(ctx, installed); err != nil {
		return err
	}

	return s.startHostler(ctx, installed, store)
}

func (s *server) elect(ctx context.Context) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}

	_, port, err := net.SplitHostPort(s.listener.Addr().String())
	if err != nil {
		return err
	}

	s.replica = strings.ToLower(hostname) + "-" + port

	election, err := leader.New(s.config, s.replica+"_"+reconcile.NewID())
	if err != nil {
		return err
	}

	s.gate = election.Won
	s.parts.Go(func() error { return election.Run(ctx) })

	return nil
}

// stopOnHandover ends a server whose keys have been replaced. Every part has a copy of them, so it is simplest to start again.
func (s *server) stopOnHandover(ctx context.Context, installed *installation.Installation) error {
	changed, err := s.follow(ctx, secrets, installation.SecretName)
	if err != nil {
		return err
	}

	s.parts.Go(func() error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-changed:
			case <-time.After(reconcile.MaxBackOff):
			}

			if now, err := installation.Read(ctx, s.live); err == nil && (now.ID != installed.ID || now.Epoch != installed.Epoch) {
				return errors.New("another server has handed its hosts over to this one, which has to be started again")
			}
		}
	})

	return nil
}

// admitAsGuest does not wait for the API server's first call, which a Service passes on only to a replica that is ready.
func (s *server) admitAsGuest(ctx context.Context, installed *installation.Installation) error {
	options := webhooks.Options{Listen: s.Guest.WebhookListen, URL: s.Guest.WebhookURL, Authority: installed.Authority, Lifetime: s.CertificateLifetime}
	if options.URL == "" {
		options.Service = components.WebhookService
	}

	hooks, err := webhooks.Listen(ctx, options)
	if err != nil {
		return err
	}

	s.parts.Go(func() error { return hooks.Serve(ctx) })

	surroundings := admission.Surroundings{Installation: installed.ID, Guest: true, ForeignCore: !s.Guest.WithCore}

	switch {
	case s.Guest.WithCore:
		err = s.startCore(ctx, hooks)
	case s.Guest.InPlaceHooks:
		surroundings.InPlace = func(ctx context.Context, namespace string) error { return capi.CheckExtension(ctx, s.live, namespace) }
		err = capi.ServeExtension(ctx, hooks, s.live)
	default:
		surroundings.InPlace = func(context.Context, string) error { return capi.ErrNoExtension }
	}

	if err != nil {
		return err
	}

	if err := hooks.Install(ctx, s.live, admission.Hooks(s.live, surroundings)); err != nil {
		return err
	}

	if s.Guest.InPlaceHooks {
		s.parts.Go(func() error { capi.RegisterExtension(ctx, s.live, hooks.Route("")); return nil })
	}

	s.parts.Go(func() error {
		if err := webhooks.Await(ctx, s.live); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "No cluster can be made or changed; check that the API server reaches this replica's --webhook-listen")
		}

		return nil
	})

	return nil
}
