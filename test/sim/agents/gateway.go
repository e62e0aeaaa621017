package agents

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/gateway"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// As in the real gateway.
const leaseRenewal, leaseSeconds, startupGrace, resendAfter = 10 * time.Second, 40, 30 * time.Second, 5 * time.Second

// Gateway is that of one server process. It relays from the cache, and stores reports.
type Gateway struct {
	ID      string
	Loop    *timeline.Loop
	Process *timeline.Process
	API     store.Writer
	Cache   *store.Cache
	Vault   Vault
	// Fate is asked for each report. One that does not succeed ends its session.
	Fate func(store.Request) store.Fate

	// sessions are by the Host's ID.
	sessions map[string]*session
}

type session struct {
	*Gateway

	id    string
	agent *run
	// next is the lowest counter that is worth sending.
	next int64

	report     *wire.Report
	receivedAt time.Time
	recorded   bool

	recorder, relay *timeline.Routine
}

// Start comes before the cache's.
func (g *Gateway) Start() {
	g.sessions = map[string]*session{}

	wake := func(hostID string) {
		if session := g.sessions[hostID]; session != nil {
			session.relay.Wake(time.Millisecond)
		}
	}

	g.Cache.Watch(&v1alpha1.Host{}, func(before, after client.Object) {
		for _, object := range []client.Object{before, after} {
			if host, exists := object.(*v1alpha1.Host); exists {
				wake(host.Spec.ID)
			}
		}
	})
	g.Cache.Watch(&corev1.Secret{}, func(_, after client.Object) {
		if after != nil {
			wake(after.GetLabels()[v1alpha1.HostIDLabel])
		}
	})

	g.keepPresence(g.Loop.Elapsed())
}

func (g *Gateway) keepPresence(started time.Duration) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: "gateway", Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &g.ID, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: &metav1.MicroTime{Time: g.Loop.Now()},
		},
	}
	if store.Edit(g.API, lease, func(stored *coordinationv1.Lease) { stored.Spec = lease.Spec }) == nil {
		store.Create(g.API, lease)
	}

	for _, host := range store.All[v1alpha1.Host](g.API.Store) {
		if host.Status.Connection != nil && g.sessions[host.Spec.ID] == nil && g.Loop.Elapsed()-started >= startupGrace {
			g.markLost(host)
		}
	}

	g.Process.After(leaseRenewal, func() { g.keepPresence(started) })
}

func (g *Gateway) markLost(host *v1alpha1.Host) {
	store.Edit(g.API, host, func(host *v1alpha1.Host) {
		host.Status.Connection = nil
		reconcile.SetCondition(&host.Status.Conditions, v1alpha1.ConnectedCondition, reconcile.Waitf("Lost", "The agent is not connected."), 0)
	})
}

// attach takes the place of any session that the host has. It returns nil for a host that was removed.
func (g *Gateway) attach(agent *run) *session {
	fresh := &session{Gateway: g, agent: agent, id: g.Loop.Now().Format("150405.000")}
	if fresh.host() == nil {
		return nil
	}

	fresh.recorder, fresh.relay = g.Process.Alarm(fresh.record), g.Process.Routine(fresh.send)
	g.sessions[agent.HostID] = fresh

	return fresh
}

func (s *session) over() bool { return !s.Process.Alive() || s.sessions[s.agent.HostID] != s }

func (s *session) host() *v1alpha1.Host {
	if host := store.Get[v1alpha1.Host](s.API.Store, s.agent.Host.Name); host != nil && host.Spec.ID == s.agent.HostID {
		return host
	}

	return nil
}

func (s *session) loseAfter(delay time.Duration) {
	s.Process.After(delay, func() {
		if s.over() {
			return
		}

		delete(s.sessions, s.agent.HostID)
		s.agent.Redial()

		if host := s.host(); host != nil && host.Status.Connection != nil && host.Status.Connection.Session == s.id {
			s.markLost(host)
		}
	})
}

func (s *session) receive(report *wire.Report) {
	s.report, s.receivedAt = report, s.Loop.Now()

	switch s.Fate(store.Request{Actor: s.API.Actor}) {
	case store.Succeeds:
		s.recorder.Wake(s.Loop.Between(time.Millisecond, 10*time.Millisecond))
	case store.Crawls:
		s.recorder.Wake(s.Loop.Upto(10 * time.Second))
	default:
		s.loseAfter(0)
	}
}

func (s *session) record() {
	host := s.host()
	if host == nil || s.over() {
		return
	}

	store.Edit(s.API, host, func(host *v1alpha1.Host) {
		gateway.ApplyReport(&host.Status, s.report, s.receivedAt)

		if !s.recorded {
			host.Status.Connection = &v1alpha1.Connection{Gateway: s.ID, Session: s.id}
			reconcile.SetCondition(&host.Status.Conditions, v1alpha1.ConnectedCondition, reconcile.Wait{}, 0)
		}
	})

	s.recorded = true
	s.relay.Wake(time.Millisecond)
}

func (s *session) send() {
	// As the real one does, it asks the API server when the cache does not show this session.
	host := store.Peek[v1alpha1.Host](s.Cache, s.agent.Host.Name)
	if host == nil || host.Status.Connection == nil || host.Status.Connection.Session != s.id {
		if host = s.host(); host == nil {
			s.loseAfter(0)

			return
		}
	}

	version, assignment := host.Spec.Assignment, &wire.Assignment{}
	if s.over() || !s.recorded || version.Counter < s.next {
		return
	}

	if version.Hash != "" {
		secret := store.Peek[corev1.Secret](s.Cache, host.AssignmentName())
		if secret == nil {
			return
		}

		s.Loop.Fail(proto.Unmarshal(secret.Data[v1alpha1.ValueKey], assignment))
	}

	assignment.Epoch, assignment.Counter, assignment.Hash = uint64(version.Epoch), uint64(version.Counter), version.Hash
	live := store.Live{Link: &store.Link{Store: s.API.Store, Actor: s.API.Actor, Fate: s.Fate}}

	if s.next = version.Counter; gateway.AddRevision(context.Background(), s.Cache, live, host.Namespace, assignment) {
		s.next++
		s.agent.told = append(s.agent.told, assignment)
	} else {
		s.relay.Wake(resendAfter)
	}

	s.agent.deliver(s, assignment)
}
