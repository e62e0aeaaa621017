package logic_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/logic"
	"hostler.dev/hostler/internal/agent/virtualip"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/wire"
)

const tick = 10 * time.Millisecond

// cluster is a model of a control plane, on a clock of its own.
type cluster struct {
	t     *testing.T
	now   time.Time
	hosts []*host

	voters        []*host
	leader        uint64
	databaseBytes uint64

	lease       virtualip.Lease
	leaseWrites int
	// cached is where the neighbours send what is meant for the virtual IP.
	cached *host
	// always is checked at every tick.
	always func()
}

type host struct {
	*cluster

	id      uint64
	stored  []byte
	counter uint64

	// logic is nil while the agent is not running.
	logic   *logic.Logic
	journal *journal.Store
	due     [3]time.Time
	// report is the last that the agent was prompted to send, and reports counts those that differed.
	report  *wire.Report
	reports int
	changed bool

	stopped, cutOff, unready, holdFails bool

	misfit, writesRefused error
	replyDelay            time.Duration
	addressUntil          time.Time
	announcements         int
	kubeadmRuns           int

	duringKubeadm, duringLook func()
}

// newHosts returns hosts that have no claim yet.
func newHosts(t *testing.T, count int) *cluster {
	t.Helper()

	c := &cluster{t: t, now: time.Unix(1e9, 0), leader: 1, databaseBytes: 1000, always: func() {}}

	for id := range uint64(count) {
		h := &host{cluster: c, id: id + 1}
		h.start()
		c.hosts = append(c.hosts, h)
	}

	c.voters = slices.Clone(c.hosts)

	return c
}

// newCluster returns a settled cluster, in which the first host leads and holds the address.
func newCluster(t *testing.T, count int) *cluster {
	t.Helper()

	c := newHosts(t, count)
	for _, h := range c.hosts {
		h.tell(&wire.Member{VirtualIp: "192.0.2.200"})
	}

	c.pass(5 * time.Second)
	require.Equal(t, []uint64{1}, c.holders())

	return c
}

func (c *cluster) pass(duration time.Duration) {
	for end := c.now.Add(duration); c.now.Before(end); c.now = c.now.Add(tick) {
		for _, h := range c.hosts {
			h.step()
		}

		c.always()
	}
}

func (c *cluster) within(limit time.Duration, what string, condition func() bool) {
	c.t.Helper()

	for end := c.now.Add(limit); !condition(); c.pass(tick) {
		require.False(c.t, c.now.After(end), "%s: not within %s", what, limit)
	}
}

func (c *cluster) holders() (ids []uint64) {
	for _, h := range c.hosts {
		if h.holds() {
			ids = append(ids, h.id)
		}
	}

	return ids
}

func (h *host) name() string    { return fmt.Sprint("host-", h.id) }
func (h *host) claimID() string { return fmt.Sprint("claim-", h.id) }
func (h *host) peerURL() string { return fmt.Sprintf("https://192.0.2.%d:2380", h.id) }

func (h *host) start() {
	var err error

	h.journal, err = journal.Open(h, h.wake)
	require.NoError(h.t, err)

	// Every host's clock is wrong in its own way.
	now := func() time.Time { return h.now.Add(time.Duration(h.id) * time.Hour) }

	h.logic = logic.New(logic.Config{
		HostID: h.name(), NodeName: h.name(), BootID: "boot", Journal: h.journal,
		Host: h, Shelf: emptyShelf{}, Etcd: h, API: h, Network: h, Log: h, Now: now, Changed: func() { h.changed = true },
	})
	h.wake()
}

func (h *host) wake() {
	h.due, h.changed = [3]time.Time{}, true
}

func (h *host) step() {
	if h.logic == nil {
		return
	}

	for index, step := range []func() time.Duration{
		h.work,
		func() time.Duration { return h.logic.Keeper.Step(h.t.Context()) },
		func() time.Duration { return h.logic.Elector.Step(h.t.Context()) },
	} {
		if h.now.Before(h.due[index]) {
			continue
		}

		h.due[index] = h.now.AddDate(1, 0, 0)
		if wait := step(); wait > 0 && !h.due[index].IsZero() {
			h.due[index] = h.now.Add(wait)
		}
	}

	if h.changed {
		if report := h.describe(); !proto.Equal(report, h.report) {
			h.report = report
			h.reports++
		}

		h.changed = false
	}
}

func (h *host) work() time.Duration {
	decision, err := h.logic.Worker.Step(h.t.Context())
	require.NoError(h.t, err)

	if decision.Action != work.Wait {
		return tick
	}

	return decision.After
}

func (h *host) describe() *wire.Report {
	report := &wire.Report{}
	h.logic.Describe(report, h.journal.Read())

	return report
}

func (h *host) offer(assignment *wire.Assignment) {
	h.counter++
	assignment.Counter = h.counter

	require.NoError(h.t, h.logic.Offer(assignment))
	h.wake()
}

func (h *host) tell(member *wire.Member) {
	h.offer(&wire.Assignment{Order: &wire.Assignment_Node{Node: &wire.Node{
		ClaimId: h.claimID(), ControlPlane: true, Install: &wire.Install{}, Member: member,
		Bootstrap: &wire.Bootstrap{ClaimId: h.claimID(), Action: wire.Bootstrap_ACTION_JOIN},
	}}})
}

func (h *host) release(clusterEnds bool) {
	h.offer(&wire.Assignment{Order: &wire.Assignment_Release{Release: &wire.Release{ClaimId: h.claimID(), ClusterEnds: clusterEnds}}})
}

func (h *host) quarantine() {
	h.offer(&wire.Assignment{Order: &wire.Assignment_Quarantine{Quarantine: &wire.Quarantine{ClaimId: h.claimID()}}})
}

func (h *host) member() *wire.MemberReport {
	return h.report.GetMember()
}
