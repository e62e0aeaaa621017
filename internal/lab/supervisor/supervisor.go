// Package supervisor is the lab's one long-lived process. It lives in the lab's network namespace, where it
// runs the hosts and the server, serves names, images and AWS to them, and relays connections from the machine.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/image"
	"hostler.dev/hostler/internal/lab/network"
	"hostler.dev/hostler/internal/lab/rootfs"
)

type supervisor struct {
	dir        home.Dir
	executable string
	rootfs     string
	group      cgroup.Group

	mutex   sync.Mutex
	members map[string]*member

	addingAWS sync.Mutex
	aws       atomic.Pointer[emulation]
}

// Run is the process that Launch starts. It returns only on failure; `lab down` kills it.
func Run(ctx context.Context, dir home.Dir) error {
	// Only Launch gives this process a network namespace that is its to rearrange.
	if kind, err := unix.IoctlRetInt(machineNetworkDescriptor, unix.NS_GET_NSTYPE); err != nil || kind != unix.CLONE_NEWNET {
		return errors.New("only the lab runs this command; use `hostler lab up`")
	}

	unix.CloseOnExec(controlDescriptor)
	unix.CloseOnExec(machineNetworkDescriptor)
	unix.Umask(0o022)

	commands, err := net.FileListener(os.NewFile(controlDescriptor, "control socket"))
	if err != nil {
		return err
	}

	supervisor, err := newSupervisor(dir)
	if err != nil {
		return err
	}

	if err := network.CreateBridges(); err != nil {
		return err
	}

	return supervisor.serve(ctx, commands)
}

func newSupervisor(dir home.Dir) (*supervisor, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}

	base, err := rootfs.Path()
	if err != nil {
		return nil, err
	}

	own, err := cgroup.Of(os.Getpid())
	if err != nil {
		return nil, err
	}

	return &supervisor{
		dir:        dir,
		executable: executable,
		rootfs:     base,
		group:      own.Parent(),
		members:    map[string]*member{},
	}, nil
}

func (s *supervisor) serve(ctx context.Context, commands net.Listener) error {
	registry, err := image.NewRegistry(filepath.Join(s.dir.Lab(), "images"))
	if err != nil {
		return err
	}

	pulls, err := net.Listen("tcp", network.Registry.String())
	if err != nil {
		return err
	}

	queries, err := net.ListenPacket("udp", netip.AddrPortFrom(network.Gateway, 53).String())
	if err != nil {
		return err
	}

	failures := make(chan error, 3)

	go func() { failures <- serveHTTP(pulls, registry) }()
	go func() { failures <- network.ServeNames(queries, s.lookup) }()

	if err := s.publishBusybox(ctx); err != nil {
		return fmt.Errorf("making %s: %w", image.BusyboxName, err)
	}

	go func() { failures <- serveHTTP(commands, s.routes(registry)) }()

	select {
	case err := <-failures:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *supervisor) routes(registry http.Handler) http.Handler {
	forwarder := newForwarder(os.NewFile(machineNetworkDescriptor, "the machine's network namespace"), s.lookup)

	routes := http.NewServeMux()
	routes.Handle(control.PathList, control.Handler(s.status))
	routes.Handle(control.PathGet, control.Handler(s.get))
	routes.Handle(control.PathAdd, control.Handler(s.add))
	routes.Handle(control.PathStart, control.Handler(s.start))
	routes.Handle(control.PathKill, control.Handler(s.kill))
	routes.Handle(control.PathEnrolled, control.Handler(s.markEnrolled))
	routes.Handle(control.PathForward, control.Handler(forwarder.forward))
	routes.Handle(control.PathAWS, control.Handler(s.describeAWS))
	routes.Handle(control.PathAddAWS, control.Handler(s.addAWS))
	routes.Handle("/v2/", registry)

	return routes
}

func (s *supervisor) publishBusybox(ctx context.Context) error {
	busybox, err := image.Busybox(ctx, filepath.Join(s.rootfs, "bin/busybox"))
	if err != nil {
		return err
	}

	return image.Push(ctx, &http.Transport{DisableKeepAlives: true}, busybox)
}

func serveHTTP(listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}

	return server.Serve(listener)
}
