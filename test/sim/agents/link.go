package agents

import (
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
)

// link is the agent's end of a connection.
type link struct {
	session *session
	// sent is the last report, without what never changes.
	sent  *wire.Report
	inbox []*wire.Assignment
}

// Redial has an agent that is not connected try again soon. It stands for all the tries that would have failed.
func (a *Agent) Redial() {
	if a.run != nil {
		a.run.redial()
	}
}

func (r *run) redial() {
	if r.looked && r.Host.ReachesServer() {
		r.reporter.Wake(r.Loop.Between(100*time.Millisecond, 3*time.Second))
	}
}

func (r *run) changed() {
	if r.session != nil {
		r.reporter.Wake(r.Loop.Between(time.Millisecond, 200*time.Millisecond))
	}
}

// hangUp ends the session. The gateway hears of that at once only if the host is there to say so.
func (r *run) hangUp() {
	if ended := r.session; ended != nil {
		r.link = link{}

		if r.Host.ReachesServer() {
			ended.loseAfter(r.Loop.Between(time.Millisecond, 20*time.Millisecond))
		} else {
			ended.loseAfter(r.Loop.Between(wire.PingTimeout, wire.PingInterval+wire.PingTimeout))
		}
	}
}

func (r *run) report() {
	if r.session == nil || r.session.over() {
		if r.link = (link{}); r.Gateway() != nil && r.Host.ReachesServer() {
			r.session = r.Gateway().attach(r)
		}
	}

	if r.session == nil {
		return
	}

	news := &wire.Report{}
	if r.logic.Describe(news, r.journal.Read()); r.sent != nil && proto.Equal(news, r.sent) {
		return
	}

	r.sent = news
	r.session.receive(&wire.Report{
		Protocol: wire.Protocol, SentAt: timestamppb.New(r.Host.Now()), Work: news.GetWork(), Member: news.GetMember(),
		Config: news.GetConfig(), ReleasedClaimId: news.GetReleasedClaimId(),
		Facts: &wire.Facts{
			Hostname: r.Host.Name, Architecture: "amd64", Cpus: uint32(r.Host.CPUs), MemoryBytes: fleet.Memory, BootId: strconv.Itoa(r.boot),
			CgroupVersion: 2, Addresses: []string{r.Host.Address}, Networks: []string{fleet.Network},
		},
	})
}

func (r *run) deliver(from *session, assignment *wire.Assignment) {
	if r.session == from {
		r.inbox = append(r.inbox, assignment)
		r.receiver.Wake(r.Loop.Between(time.Millisecond, 30*time.Millisecond))
	}
}

func (r *run) receive() {
	for len(r.inbox) > 0 {
		next := r.inbox[0]
		r.inbox = r.inbox[1:]

		if r.Loop.Tracing() {
			r.Loop.Logf(r.Host.Name, "is told: %s", describe(next))
		}

		r.Loop.Fail(r.logic.Offer(next))
		r.wakeAll()

		if next.GetNode().GetMember().GetSnapshot() != nil {
			r.uploader.Wake(time.Millisecond)
		}
	}
}

func describe(assignment *wire.Assignment) string {
	node := assignment.GetNode()
	text := "assignment " + strconv.FormatUint(assignment.GetCounter(), 10)

	for _, part := range []struct {
		present bool
		words   string
	}{
		{assignment.GetRelease() != nil, "release"},
		{assignment.GetQuarantine() != nil, "quarantine"},
		{node != nil, "be a node"},
		{node.GetConfig() != nil, fmt.Sprintf("have %q (permit %d)", node.GetConfig().GetRevision(), node.GetConfig().GetPermit())},
		{node.GetBootstrap() != nil, node.GetBootstrap().GetAction().String()},
		{node.GetMember().GetVirtualIp() != "", "stand for the virtual IP"},
		{node.GetUpgrade() != nil, fmt.Sprintf("get %s (order %q)", node.GetUpgrade().GetInstall().GetKubernetesVersion(), node.GetUpgrade().GetOrder())},
		{node.GetMember().GetSnapshot() != nil, "send a snapshot"},
		{node.GetMember().GetRebuild() != nil, "rebuild etcd"},
		{node.GetMember().GetLeaving(), "leave"},
		{node.GetMember().GetRemoval() != nil, "remove " + node.GetMember().GetRemoval().GetPeerUrl()},
	} {
		if part.present {
			text += ", " + part.words
		}
	}

	return text
}
