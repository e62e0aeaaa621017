package controlplane

import (
	"cmp"
	"net"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// peerPort is where kubeadm has etcd listen for its peers.
const peerPort = "2380"

// Member is an entry of the membership record, with the objects that it leads to.
type Member struct {
	v1alpha1.Member

	// Machine and Host may be nil.
	Machine *clusterv1.Machine
	Host    *v1alpha1.Host
}

// Members is a list of them, in the order in which they were planned.
type Members []*Member

func (m Members) where(matches func(*Member) bool) Members {
	return slices.DeleteFunc(slices.Clone(m), func(member *Member) bool { return !matches(member) })
}

// find returns the first that matches, or nil.
func (m Members) find(matches func(*Member) bool) *Member {
	if index := slices.IndexFunc(m, matches); index >= 0 {
		return m[index]
	}

	return nil
}

func (m Members) at(stages ...v1alpha1.MemberStage) Members {
	return m.where(func(member *Member) bool { return slices.Contains(stages, member.Stage) })
}

// staying returns those that count towards the replicas.
func (m Members) staying() Members {
	return m.at(v1alpha1.MemberPlanned, v1alpha1.MemberWaiting, v1alpha1.MemberJoining, v1alpha1.MemberVoting).
		where(func(member *Member) bool { return !member.doomed() })
}

// seated returns those that have a vote, unless they have just been removed.
func (m Members) seated() Members { return m.at(v1alpha1.MemberVoting, v1alpha1.MemberLeaving) }

// admitted returns those that etcd may list.
func (m Members) admitted() Members {
	return m.at(v1alpha1.MemberJoining, v1alpha1.MemberVoting, v1alpha1.MemberLeaving)
}

// doomed reports whether the member's Machine is going or gone, which nothing can take back.
func (m *Member) doomed() bool {
	if m.Machine == nil {
		return m.Stage != v1alpha1.MemberPlanned
	}

	return reconcile.Deleting(m.Machine)
}

// served reports whether the member ever completed its join. The cluster does not rely on one that did not.
func (m *Member) served() bool { return m.EtcdID != "" || m.Stage == v1alpha1.MemberVoting }

func (m *Member) hooked(hook string) bool {
	return m.Machine != nil && metav1.HasAnnotation(m.Machine.ObjectMeta, hook)
}

func (m *Member) held() bool { return m.hooked(v1alpha1.TurnHook) || m.hooked(v1alpha1.MemberHook) }

func (m *Member) condemned() bool { return m.Machine != nil && reconcile.Condemned(m.Machine) }

// inMaintenance holds until the host is back, or has had its time for that.
func (m *Member) inMaintenance() bool {
	return m.Host != nil && (m.Host.Spec.Maintenance != nil || meta.FindStatusCondition(m.Host.Status.Conditions, v1alpha1.MaintenanceCondition) != nil)
}

func (m *Member) nodeReady() bool {
	return m.Machine != nil && meta.IsStatusConditionTrue(m.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)
}

// hostTaken reports whether the member had a host, which somebody has removed, released or quarantined.
func (m *Member) hostTaken() bool {
	if m.Host == nil {
		return m.Machine != nil && m.Machine.Spec.ProviderID != ""
	}

	return m.Host.Spec.Claim.Release || m.Host.Spec.Claim.Quarantine
}

// stopped reports whether the member's host is no longer a node under Hostler. An order to that effect is held back until the member is out of etcd.
func (m *Member) stopped() bool {
	phase := m.work().Phase

	return m.Host == nil || m.Host.Released() || phase == v1alpha1.WorkReleasing || phase == v1alpha1.WorkQuarantined
}

// connected reports whether the member has a host whose agent takes its orders.
func (m *Member) connected() bool { return !m.stopped() && m.Host.Status.Connection != nil }

// lost reports whether a member that has yet to join has been away for too long.
func (m *Member) lost(now time.Time) bool {
	if m.Host != nil && m.Host.ConfigReport().Rebooting {
		return m.lostFor(now) >= patience+bootPatience
	}

	return m.lostFor(now) >= patience
}

// overdue reports whether a join has taken too long. A member may be let join before its host has rebooted for its configuration.
func (m *Member) overdue(now time.Time) bool {
	var booting time.Duration

	switch connected := meta.FindStatusCondition(m.Host.Status.Conditions, v1alpha1.ConnectedCondition); {
	case m.Host.ConfigReport().Rebooting:
		booting = bootPatience
	case connected != nil && m.connected():
		booting = min(max(connected.LastTransitionTime.Sub(m.Since.Time), 0), bootPatience)
	}

	return now.Sub(m.Since.Time) >= joinDeadline+booting
}

// lostFor returns how long the agent of the member's host has been away.
func (m *Member) lostFor(now time.Time) time.Duration {
	if m.Host == nil || m.Host.Status.Connection != nil {
		return 0
	}

	if lost := meta.FindStatusCondition(m.Host.Status.Conditions, v1alpha1.ConnectedCondition); lost != nil {
		return now.Sub(lost.LastTransitionTime.Time)
	}

	return now.Sub(m.Since.Time)
}

// work returns the agent's progress on this member. It is empty if there is none.
func (m *Member) work() v1alpha1.Work {
	if m.Host == nil || m.Host.ClaimPhase() == "" {
		return v1alpha1.Work{}
	}

	return *m.Host.Status.Work
}

// report returns what the member's agent says. It is empty for one that is away, whose last word may be of any age.
func (m *Member) report() v1alpha1.MemberReport {
	if !m.connected() {
		return v1alpha1.MemberReport{}
	}

	return m.Host.MemberReport()
}

// peerURL returns where the member's etcd listens, or would if it joined now.
func (m *Member) peerURL() string {
	if m.PeerURL != "" || m.Host == nil {
		return m.PeerURL
	}

	return "https://" + net.JoinHostPort(m.Host.Address(), peerPort)
}

func (m *Member) failureDomain() string {
	if m.Machine == nil {
		return ""
	}

	return cmp.Or(m.Machine.Status.FailureDomain, m.Machine.Spec.FailureDomain)
}

// String names the member for people.
func (m *Member) String() string {
	if m.Host == nil || m.Host.Name == m.MachineName {
		return m.MachineName
	}

	return m.MachineName + " on " + m.Host.Name
}
