// Package server is what `hostler server` runs: a Kubernetes API, Cluster API's core, Hostler's
// controllers and the gateway, in one process.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/agentbuild"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/gateway"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/advertise"
	"hostler.dev/hostler/internal/server/capi"
	"hostler.dev/hostler/internal/server/catalogue"
	"hostler.dev/hostler/internal/server/controllers"
	"hostler.dev/hostler/internal/server/definitions"
	"hostler.dev/hostler/internal/server/embedded"
	"hostler.dev/hostler/internal/server/gate"
	"hostler.dev/hostler/internal/server/roles"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/internal/version"
	"hostler.dev/hostler/internal/workload"
)

// Options configure a server.
type Options struct {
	Home home.Dir
	// Listen is the gateway's address, and Advertise the URL at which hosts reach it.
	Listen, Advertise string
	// APIListen is the address of the Kubernetes API.
	APIListen string
	// AgentFolder holds the agent's binaries.
	AgentFolder string
	// NoAgentUpdates leaves each agent at the build that it has.
	NoAgentUpdates bool
	// Restored says that the data is an earlier copy.
	Restored bool
	// CertificateLifetime is that of the server's own certificates, the hosts', and the clusters' stored kubeconfigs.
	CertificateLifetime time.Duration
	// AWSNamespaces may use the server's own AWS credentials.
	AWSNamespaces []string
	// AWSNoRouteCheck takes it on trust that instances reach the server and the clusters.
	AWSNoRouteCheck bool
}

// server is one run.
type server struct {
	Options

	plane *embedded.Plane
	// config and live lead to the API as Hostler, past any cache.
	config *rest.Config
	live   client.Client
	parts  *errgroup.Group
	// gate is shut while a restore is not settled.
	gate gate.Gate
}

// Run serves until ctx ends or a part fails. Only one server can run in a process.
func Run(ctx context.Context, options Options) error {
	began := time.Now()

	advertised, err := advertise.URL(options.Listen, options.Advertise)
	if err != nil {
		return err
	}

	plane, err := embedded.Start(ctx, embedded.Options{
		Folder: options.Home.Server(), Listen: options.APIListen, Names: []string{advertised.Hostname()},
		Kubeconfig: options.Home.Kubeconfig(), CertificateLifetime: options.CertificateLifetime,
	})
	if err != nil {
		return err
	}
	defer plane.Stop()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("cannot serve hosts: %w; choose another address with --listen", err)
	}
	defer func() { _ = listener.Close() }()

	running, stop := context.WithCancel(ctx)
	parts, running := errgroup.WithContext(running)
	server := &server{Options: options, plane: plane, config: rest.CopyConfig(plane.Config), parts: parts}
	server.config.UserAgent = "hostler"
	server.Advertise = advertise.WithPort(advertised, listener.Addr()).String()

	if err = server.start(running, listener); err == nil {
		log.FromContext(ctx).Info("Hostler is ready", "version", version.String(), "gateway", server.Advertise,
			"kubeconfig", options.Home.Kubeconfig(), "took", time.Since(began).Round(10*time.Millisecond).String())

		select {
		case <-running.Done():
		case err = <-plane.Failed():
		}
	}

	stop()

	if err = errors.Join(parts.Wait(), err); ctx.Err() != nil {
		return nil
	}

	return err
}

// start returns when all is ready. The gateway comes last, so that its /readyz speaks for the whole.
func (s *server) start(ctx context.Context, listener net.Listener) (err error) {
	if s.live, err = client.New(s.config, client.Options{Scheme: reconcile.NewScheme()}); err != nil {
		return err
	}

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

	if err := s.startCore(ctx); err != nil {
		return fmt.Errorf("starting Cluster API: %w", err)
	}

	if restored {
		if err := s.freeze(ctx); err != nil {
			return err
		}
	}

	if err := s.startBackups(ctx, installed.Epoch); err != nil {
		return err
	}

	return s.startHostler(ctx, installed, store, listener)
}

func (s *server) startCore(ctx context.Context) error {
	hooks, err := listenForWebhooks(ctx, s.plane.Authority, s.CertificateLifetime)
	if err != nil {
		return err
	}

	s.parts.Go(func() error { return hooks.serve(ctx) })

	core, err := capi.NewManager(ctx, s.plane.Config, hooks, s.gate)
	if err != nil {
		return err
	}

	if err := hooks.install(ctx, s.live); err != nil {
		return err
	}

	s.parts.Go(func() error { return core.Start(ctx) })

	// Core's webhooks read its cache.
	if !core.GetCache().WaitForCacheSync(ctx) {
		return context.Cause(ctx)
	}

	return nil
}

func (s *server) startHostler(ctx context.Context, installed *installation.Installation, store *bundle.Store, listener net.Listener) error {
	address, err := installed.AddressAt(s.Advertise)
	if err != nil {
		return err
	}

	address.API = s.plane.PublicURL

	aws := &cloud.Accounts{Clock: clock.RealClock{}, Options: cloud.Options{
		Dial: new(cloud.SDK).Dial, Namespaces: s.AWSNamespaces, SkipRouteCheck: s.AWSNoRouteCheck,
		Installation: installed.ID, Epoch: installed.Epoch, Gateway: address,
	}}

	snapshots := &vault.Vault{Folder: s.Home.Snapshots(), Live: s.live}
	if err := snapshots.Tidy(); err != nil {
		return err
	}

	var builds agentbuild.Builds

	if !s.NoAgentUpdates {
		if builds, err = agentbuild.Read(s.AgentFolder); err != nil {
			return fmt.Errorf("reading the agent's binaries: %w", err)
		}
	}

	openBlob := func(digest string) (*os.File, error) {
		if file, err := builds.OpenBlob(digest); err == nil {
			return file, nil
		}

		return store.OpenBlob(digest)
	}

	manager, err := controllers.NewManager(ctx, s.config, controllers.Options{
		Epoch: installed.Epoch, Dial: workload.Dial, AWS: aws, Vault: snapshots, Agents: builds, Gate: s.gate, KubeconfigLife: s.CertificateLifetime,
	})
	if err != nil {
		return err
	}

	agents := gateway.New(gateway.Options{
		Client: manager.GetClient(), Live: s.live, Informers: manager.GetCache(), Clock: clock.RealClock{},
		Installation: installed, Address: address, Listener: listener, Stranger: s.noteStranger,
		Replica: "embedded", CertificateLifetime: s.CertificateLifetime, OpenBlob: openBlob, AgentFolder: s.AgentFolder, Vault: snapshots,
	})

	if err := errors.Join(manager.Add(agents), address.Publish(ctx, s.live)); err != nil {
		return err
	}

	if err := s.plane.WriteKubeconfig(time.Now()); err != nil {
		return err
	}

	s.parts.Go(func() error { return manager.Start(ctx) })

	select {
	case <-agents.Ready():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
