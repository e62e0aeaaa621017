package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	kubeadm = programFolder + "/kubeadm"
	// readyInterval is a poll because an API server that does not listen yet has no event to give.
	readyInterval = 250 * time.Millisecond
)

// writeKubeconfigs makes the files that kubeadm would make itself, but naming the host's own API server.
func (n *Node) writeKubeconfigs(ctx context.Context, config []byte) error {
	if err := n.Files.Write(localConfig, config, 0o600); err != nil {
		return err
	}

	err := n.run(ctx, kubeadm, "init", "phase", "kubeconfig", "all", "--config", localConfig)

	return errors.Join(err, n.removeOwn(localConfig))
}

func (n *Node) runKubeadm(ctx context.Context, arguments []string) error {
	// Programs and images reach the disk while kubeadm waits for pods, which leaves little for the last flush.
	var flushing errgroup.Group

	flushing.Go(n.flush)

	run := n.run
	if arguments[0] == "join" {
		run = n.runJoin
	}

	err := run(ctx, kubeadm, arguments...)
	if err != nil {
		err = n.withUnitLog(ctx, err, kubeletUnit)
	}

	if err := errors.Join(err, flushing.Wait(), n.removeCredentials()); err != nil {
		return err
	}

	return n.flush()
}

// runJoin restarts the kubelet once, to end its back-off. The node works without that, so a failure is only logged.
func (n *Node) runJoin(ctx context.Context, program string, arguments ...string) error {
	restart := func() bool { return n.run(ctx, "systemctl", "try-restart", kubeletUnit) == nil }
	restarted := make(chan bool, 1)
	joining, joined := context.WithCancel(ctx)

	// A control plane's kubelet talks to its own API server, and backs off for up to 16 s while that starts.
	go func() { restarted <- n.claim().ControlPlane && n.awaitAPI(joining) && restart() }()

	err := n.run(ctx, program, arguments...)

	joined()

	// The kubelet started without a certificate, so its watches are backing off. If that of pods recovers before
	// that of Services, the first pods fail and wait ten seconds.
	if !<-restarted && err == nil {
		restart()
	}

	return err
}

// awaitAPI reports whether the host's own API server became ready before ctx ended.
func (n *Node) awaitAPI(ctx context.Context) bool { return await(ctx, n.checkAPI) == nil }

func (n *Node) checkAPI(ctx context.Context) error {
	if !n.APIReady(ctx) {
		return errors.New("the API server is not ready")
	}

	return nil
}

// await repeats a check until it passes. When ctx ends, it returns the last complaint.
func await(ctx context.Context, check func(context.Context) error) (err error) {
	polls := time.NewTicker(readyInterval)
	defer polls.Stop()

	for {
		select {
		case <-ctx.Done():
			return cmp.Or(err, ctx.Err())
		case <-polls.C:
			if err = check(ctx); err == nil {
				return nil
			}
		}
	}
}
