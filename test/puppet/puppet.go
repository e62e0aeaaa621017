// Package puppet plays hosts by the hundred, for benchmarks. Each has the agent's real identity, connection and logic, and
// registers a real Node. What the agent would do to a disk, to systemd and with kubeadm, it only notes.
package puppet

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"hostler.dev/hostler/internal/agent/attach"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/logic"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

// atOnce is how many hosts enrol at a time, as under a tool that runs the join line on many.
const atOnce = 50

// Troupe is a number of hosts.
type Troupe struct {
	// Server and CA are the gateway's.
	Server, CA, Token string
	Count             int
	// Cluster is the one that they all join.
	Cluster kubernetes.Interface
	// Applied is called each time that a host is given a revision.
	Applied func(*wire.Revision)
}

// Run plays until ctx ends, or a host fails to start.
func (t Troupe) Run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "hostler-puppets")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	hosts, ctx := errgroup.WithContext(ctx)
	enrolling := make(chan struct{}, atOnce)

	for number := range t.Count {
		name := fmt.Sprintf("puppet-%04d", number)

		hosts.Go(func() error {
			enrolling <- struct{}{}
			keeper, err := t.enrol(ctx, filepath.Join(folder, name), name, number)
			<-enrolling

			if err != nil {
				return fmt.Errorf("enrolling %s: %w", name, err)
			}

			return t.play(ctx, keeper, number)
		})
	}

	return hosts.Wait()
}

func (t Troupe) enrol(ctx context.Context, path, name string, number int) (*identity.Keeper, error) {
	folder, err := state.Open(path)
	if err != nil {
		return nil, err
	}

	self := identity.Identity{Server: t.Server, CA: t.CA}
	if self.Key, err = identity.EnsureKey(folder); err != nil {
		return nil, err
	}

	request := &wire.EnrolRequest{Protocol: wire.Protocol, Token: t.Token, Name: name}
	if request.CertificateRequest, err = self.CertificateRequest(); err != nil {
		return nil, err
	}

	client := self.Client()
	defer client.CloseIdleConnections()

	// The rate of enrolments is limited by address, so each host calls from its own. The gateway is in the same network namespace.
	if transport, is := client.Transport.(*http.Transport); is {
		transport.DialContext = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(number/250), byte(number%250+1))}}).DialContext
	}

	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		issued, err := self.Gateway(client).Enrol(ctx, request)
		if connect.CodeOf(err) == connect.CodeResourceExhausted {
			return false, nil
		}

		if err == nil {
			self, err = self.With(issued, time.Now())
		}

		return true, err
	})
	if err == nil {
		err = self.Save(folder)
	}

	if err != nil {
		return nil, err
	}

	return identity.NewKeeper(folder, slog.New(slog.DiscardHandler))
}

func (t Troupe) play(ctx context.Context, keeper *identity.Keeper, number int) (err error) {
	h := &host{troupe: t, identity: keeper.Current(), number: number, changed: make(chan struct{}, 1), revisions: map[string]*wire.Revision{}}

	if h.journal, err = journal.Open(h, h.notify); err != nil {
		return err
	}

	h.logic = logic.New(logic.Config{
		HostID: h.identity.HostID, NodeName: h.identity.Name, BootID: h.identity.HostID, Journal: h.journal,
		Host: h, Managed: h, Shelf: h, API: noMember{}, Log: h, ReachServer: keeper.Reach, Now: time.Now, Changed: h.notify,
	})

	connection := &attach.Connection{Identity: keeper, Reporter: h, Changed: h.changed, Offer: h.logic.Offer, Logger: slog.New(slog.DiscardHandler)}
	h.logic.Run(ctx, connection.Run)

	return nil
}
