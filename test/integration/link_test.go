package integration_test

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

// link is a machine's open stream.
type link struct {
	*machine

	stream *connect.BidiStreamForClientSimple[wire.Report, wire.Assignment]
	hangUp context.CancelFunc
	// skew is how far the machine's clock is ahead.
	skew time.Duration

	assignment atomic.Pointer[wire.Assignment]
	// err is set before done is closed.
	err  error
	done chan struct{}
}

// connected returns the link of a new host, once the server has stored its first report.
func (n tenant) connected(hostname string) *link {
	n.t.Helper()

	attached := n.enrolled(hostname).attach()
	attached.awaitAssignment(func(*wire.Assignment) bool { return true })

	return attached
}

// attach opens a stream and sends the first report.
func (m *machine) attach() *link {
	m.t.Helper()

	ctx, hangUp := context.WithCancel(m.t.Context())
	m.t.Cleanup(hangUp)

	stream, err := m.calls().Attach(ctx)
	require.NoError(m.t, err)

	attached := &link{machine: m, stream: stream, hangUp: hangUp, done: make(chan struct{})}
	attached.send()

	// The transport overlooks the context for as long as it waits for more to send.
	context.AfterFunc(ctx, func() { _ = stream.CloseRequest() })

	go func() {
		defer close(attached.done)

		for attached.err == nil {
			var assignment *wire.Assignment
			if assignment, attached.err = stream.Receive(); attached.err == nil {
				attached.assignment.Store(assignment)
			}
		}
	}()

	return attached
}

// send sends the machine's report. If the server has ended the stream, ended says why.
func (l *link) send() {
	l.t.Helper()

	report := proto.CloneOf(l.report)
	report.SentAt = timestamppb.New(time.Now().Add(l.skew))

	if err := l.stream.Send(report); !errors.Is(err, io.EOF) {
		require.NoError(l.t, err)
	}
}

// sendLog sends the report with a log, and waits until that is stored.
func (l *link) sendLog(text string) {
	l.t.Helper()

	l.report.Log = &text
	l.send()

	name := l.host().LogName()

	eventually(l.t, func(c *assert.CollectT) {
		var stored corev1.ConfigMap

		require.NoError(c, l.api.Get(l.t.Context(), l.key(name), &stored))
		assert.Equal(c, text, stored.Data[v1alpha1.LogKey])
	})
}

// ended waits for the server to end the stream, and returns its reason.
func (l *link) ended() error {
	l.t.Helper()

	receive(l.t, l.done, "the end of the stream")

	return l.err
}

func (l *link) awaitAssignment(wanted func(*wire.Assignment) bool) *wire.Assignment {
	l.t.Helper()

	var assignment *wire.Assignment

	eventually(l.t, func(c *assert.CollectT) {
		select {
		case <-l.done:
			require.NoError(c, l.err)
		default:
		}

		assignment = l.assignment.Load()
		assert.True(c, assignment != nil && wanted(assignment), "the last assignment has the counter %d", assignment.GetCounter())
	})

	return assignment
}

// install waits for a claim, and reports that all is in place for it.
func (l *link) install() *wire.Node {
	l.t.Helper()

	node := l.awaitAssignment(func(assignment *wire.Assignment) bool { return assignment.GetNode().GetInstall() != nil }).GetNode()

	l.report.Work = &wire.Work{ClaimId: node.GetClaimId(), Phase: wire.Work_PHASE_INSTALLED}
	l.send()
	l.await(func(c *assert.CollectT, host *v1alpha1.Host) {
		assert.Equal(c, v1alpha1.WorkInstalled, host.ClaimPhase())
	})

	return node
}

// awaitInit returns what the first control plane host is given, which includes the cluster's keys.
func (l *link) awaitInit() *wire.Bootstrap {
	l.t.Helper()

	return l.awaitAssignment(func(assignment *wire.Assignment) bool {
		return assignment.GetNode().GetBootstrap().GetAction() == wire.Bootstrap_ACTION_INIT
	}).GetNode().GetBootstrap()
}

// cleanUp waits for the order to release, and confirms it.
func (l *link) cleanUp() {
	l.t.Helper()

	release := l.awaitAssignment(func(assignment *wire.Assignment) bool { return assignment.GetRelease() != nil }).GetRelease()

	l.report.Work, l.report.ReleasedClaimId = nil, release.GetClaimId()
	l.send()
}
