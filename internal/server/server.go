// Package server is what `hostler server` runs: Hostler's controllers and the gateway, either with a Kubernetes API and
// Cluster API's core in the same process, or as one of several replicas on an existing cluster.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/agentbuild"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/dashboard"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/gateway"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/advertise"
	"hostler.dev/hostler/internal/server/capi"
	"hostler.dev/hostler/internal/server/controllers"
	"hostler.dev/hostler/internal/server/embedded"
	"hostler.dev/hostler/internal/server/gate"
	"hostler.dev/hostler/internal/server/herald"
	"hostler.dev/hostler/internal/server/metrics"
	"hostler.dev/hostler/internal/server/webhooks"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/internal/version"
	"hostler.dev/hostler/internal/workload"
)

// Options configure a server.
type Options struct {
	Home home.Dir
	// Listen is the gateway's address, and Advertise the URL at which hosts reach it.
	Listen, Advertise string
	// APIListen is the address of the embedded Kubernetes API.
	APIListen string
	// MetricsListen is the address of the metrics and the health probes. Unset, there are none.
	MetricsListen string
	// Profiling serves Go's profiles there too.
	Profiling bool
	// Guest, if set, is the existing cluster to run on.
	Guest *Guest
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

	// plane is nil on an existing cluster.
	plane *embedded.Plane
	// config and live lead to the API as Hostler, past any cache.
	config *rest.Config
	live   client.Client
	parts  *errgroup.Group
	// gate is shut while a restore is not settled, or another replica leads.
	gate gate.Gate
	// replica tells this server from others on the same API.
	replica string
	// listener is the gateway's.
	listener net.Listener
	monitor  *metrics.Monitor
}

// Run serves until ctx ends or a part fails. Only one server can run in a process.
func Run(ctx context.Context, options Options) error {
	began, server := time.Now(), &server{Options: options}

	advertised, err := advertise.URL(options.Listen, options.Advertise)
	if err != nil {
		return err
	}

	var failed <-chan error

	start, details := server.startAsGuest, []any{"version", version.String()}

	if options.Guest != nil {
		server.config = rest.CopyConfig(options.Guest.Config)
	} else {
		server.plane, err = embedded.Start(ctx, embedded.Options{
			Folder: options.Home.Server(), Listen: options.APIListen, Names: []string{advertised.Hostname()},
			Kubeconfig: options.Home.Kubeconfig(), CertificateLifetime: options.CertificateLifetime,
		})
		if err != nil {
			return err
		}
		defer server.plane.Stop()

		server.config, failed = rest.CopyConfig(server.plane.Config), server.plane.Failed()
		start, details = server.startAlone, append(details, "kubeconfig", options.Home.Kubeconfig())
	}

	if server.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", options.Listen); err != nil {
		return fmt.Errorf("cannot serve hosts: %w; choose another address with --listen", err)
	}
	defer func() { _ = server.listener.Close() }()

	running, stop := context.WithCancel(ctx)
	server.parts, running = errgroup.WithContext(running)
	server.Advertise = advertise.WithPort(advertised, server.listener.Addr()).String()

	if err = server.prepare(running); err == nil {
		err = start(running)
	}

	if err == nil {
		log.FromContext(ctx).WithValues(details...).Info("Hostler is ready",
			"gateway", server.Advertise, "took", time.Since(began).Round(10*time.Millisecond).String())

		select {
		case <-running.Done():
		case err = <-failed:
		}
	}

	stop()

	if err = errors.Join(server.parts.Wait(), err); ctx.Err() != nil {
		return nil
	}

	return err
}

// prepare has the liveness probe answered from the beginning.
func (s *server) prepare(ctx context.Context) (err error) {
	// The API server warns of the name of Cluster API's finalizer each time that a Machine is made.
	s.config.UserAgent, s.config.WarningHandler, s.monitor = "hostler", rest.NoWarnings{}, &metrics.Monitor{Profiling: s.Profiling}
	s.config.Wrap(metrics.CountWrites)

	if s.live, err = client.New(s.config, client.Options{Scheme: reconcile.NewScheme()}); err != nil || s.MetricsListen == "" {
		return err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.MetricsListen)
	if err != nil {
		return fmt.Errorf("cannot serve metrics: %w; choose another address with --metrics-listen", err)
	}

	s.parts.Go(func() error { return s.monitor.Serve(ctx, listener) })

	return nil
}

// startCore returns when core's webhooks can answer.
func (s *server) startCore(ctx context.Context, hooks *webhooks.Server) error {
	core, err := capi.NewManager(ctx, s.config, hooks, s.gate)
	if err != nil {
		return fmt.Errorf("starting Cluster API: %w", err)
	}

	s.parts.Go(func() error { return core.Start(ctx) })

	// They read its cache.
	if !core.GetCache().WaitForCacheSync(ctx) {
		return context.Cause(ctx)
	}

	return nil
}

// startHostler returns when all is ready. The gateway comes last, so that its /readyz speaks for the whole.
func (s *server) startHostler(ctx context.Context, installed *installation.Installation, store *bundle.Store) error {
	address, err := installed.AddressAt(s.Advertise)
	if err != nil {
		return err
	}

	if s.plane != nil {
		address.API = s.plane.PublicURL
	}

	aws := &cloud.Accounts{Clock: clock.RealClock{}, Options: cloud.Options{
		Dial: new(cloud.SDK).Dial, Namespaces: s.AWSNamespaces, SkipRouteCheck: s.AWSNoRouteCheck,
		Installation: installed.ID, Epoch: installed.Epoch, Gateway: address,
	}}

	snapshots := &vault.Vault{Folder: s.Home.Snapshots(), Live: s.live, Shared: s.Guest != nil}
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
		Installation: installed, Address: address, Listener: s.listener, Stranger: s.noteStranger,
		Replica: s.replica, CertificateLifetime: s.CertificateLifetime, OpenBlob: openBlob, AgentFolder: s.AgentFolder, Vault: snapshots,
		Routes: map[string]http.Handler{
			dashboard.Path: dashboard.New(dashboard.Options{Cache: manager.GetCache(), Live: s.live, Clock: clock.RealClock{}}),
		},
	})

	if err := errors.Join(manager.Add(agents), herald.AddTo(s.gate.Before(manager)), address.Publish(ctx, s.live)); err != nil {
		return err
	}

	if s.plane != nil {
		if err := s.plane.WriteKubeconfig(time.Now()); err != nil {
			return err
		}
	}

	s.parts.Go(func() error { return manager.Start(ctx) })

	select {
	case <-agents.Ready():
		s.monitor.Ready(metrics.Sources{Cache: manager.GetCache(), Leads: s.gate.Open})

		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
