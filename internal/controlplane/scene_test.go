package controlplane

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/test/fixture"
)

// scene is a snapshot in the making. Its members have one letter for a name, and every agent tells the truth about etcd.
type scene struct {
	*Snapshot

	etcd []v1alpha1.EtcdMember
	// afterReports changes what the agents say.
	afterReports []func()
}

type change func(*scene)

// cases maps a description to the changes, and to the action with its member or the reason to wait that must follow.
type cases map[string]struct {
	want    string
	changes []change
}

func then(want string, changes ...change) (test struct {
	want    string
	changes []change
},
) {
	test.want, test.changes = want, changes

	return test
}

func does(action Action, member string) string {
	return strings.TrimSpace(string(action) + " " + member)
}

func check(t *testing.T, common []change, tests cases) {
	t.Helper()

	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			decision := Decide(stage(slices.Concat(common, test.changes)...))

			switch {
			case decision.Action == None:
				assert.Equal(t, test.want, decision.Wait.Reason, decision.Wait.Message)
			case decision.Member != nil:
				assert.Equal(t, test.want, does(decision.Action, decision.Member.MachineName))
			default:
				assert.Equal(t, test.want, does(decision.Action, decision.Removal.EtcdID))
			}
		})
	}
}

func stage(changes ...change) *Snapshot {
	s := &scene{Snapshot: &Snapshot{
		Now: fixture.Now, ControlPlane: fixture.ControlPlane(), Cluster: fixture.Cluster(), Site: fixture.Site(),
		Template: &unstructured.Unstructured{}, SettingsHash: "current",
		Budget: disruption.Budget{Ledger: &v1alpha1.DisruptionBudget{}},
	}}
	s.Site.Spec.VirtualIP = "192.0.2.200"
	s.ControlPlane.Finalizers = []string{v1alpha1.Finalizer}

	for _, change := range changes {
		change(s)
	}

	for _, member := range s.Members {
		s.ControlPlane.Spec.Membership.Members = append(s.ControlPlane.Spec.Membership.Members, member.Member)
	}

	for _, member := range s.machines() {
		s.Budget.Machines = append(s.Budget.Machines, member.Machine)
		s.testify(member)
	}

	for _, change := range s.afterReports {
		change()
	}

	s.View = viewOf(s.Members)

	return s.Snapshot
}

func (s *scene) testify(member *Member) {
	if member.Host == nil || member.Host.Status.Member == nil {
		return
	}

	view := View{Etcd: &v1alpha1.EtcdStatus{Leader: "a", Members: slices.Clone(s.etcd)}}

	if voters, unhealthy := view.tally(""); view.healthy(member) && voters-len(unhealthy) >= quorum(voters) {
		member.Host.Status.Member.Etcd = view.Etcd
	} else {
		member.Host.Status.Member.EtcdFailure = "no leader"
	}
}

func (s *scene) member(name rune) *Member {
	return s.Members.find(func(member *Member) bool { return member.MachineName == string(name) })
}

// each makes a change to some members.
func each(names string, apply func(*scene, *Member)) change {
	return func(s *scene) {
		for _, name := range names {
			apply(s, s.member(name))
		}
	}
}

func peer(name rune) string { return fmt.Sprintf("https://192.0.2.%d:2380", name) }

func setCondition(conditions *[]metav1.Condition, kind string, status metav1.ConditionStatus, reason string) {
	meta.SetStatusCondition(conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.NewTime(fixture.Now)})
}

func replicas(count int32) change { return func(s *scene) { s.ControlPlane.Spec.Replicas = &count } }
func after(elapsed time.Duration) change {
	return func(s *scene) { s.Now = fixture.Now.Add(elapsed) }
}

// waiting adds machines whose hosts are installed.
func waiting(names string) change {
	return func(s *scene) {
		for _, name := range names {
			node := fixture.Member(string(name)).At(v1alpha1.WorkInstalled)
			node.Machine.Annotations[v1alpha1.SettingsHashAnnotation] = s.SettingsHash
			node.Host.Status.Facts.Addresses = []string{fmt.Sprintf("192.0.2.%d", name)}

			record := v1alpha1.Member{MachineName: string(name), Stage: v1alpha1.MemberWaiting, Since: metav1.NewTime(fixture.Now)}
			s.Members = append(s.Members, &Member{Member: record, Machine: node.Machine, Host: node.Host})
		}
	}
}

// hostless adds machines that no free host fits.
func hostless(names string) change {
	return all(waiting(names), each(names, func(_ *scene, member *Member) {
		member.Host, member.Machine.Spec.ProviderID = nil, ""
		setCondition(&member.Machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition, metav1.ConditionFalse, v1alpha1.WaitingForHostReason)
	}))
}

// joining adds machines that run kubeadm, and are not in etcd yet.
func joining(names string) change {
	return all(waiting(names), each(names, func(_ *scene, member *Member) {
		member.Stage, member.ProviderID, member.PeerURL = v1alpha1.MemberJoining, member.Machine.Spec.ProviderID, member.peerURL()
		member.Host.Status.Member = &v1alpha1.MemberReport{ClaimID: member.Host.Spec.Claim.ID}
		fixture.Reach(member.Host, v1alpha1.WorkBootstrapping)
	}))
}

func chosen(name string) change {
	return all(joining(name), each(name, func(s *scene, member *Member) { s.ControlPlane.Spec.Init = s.initBy(member) }))
}

func listed(names string, entry v1alpha1.EtcdMember) change {
	return func(s *scene) {
		for _, name := range names {
			entry.ID, entry.PeerURL = string(name), peer(name)
			s.etcd = append(s.etcd, entry)
		}
	}
}

func votes(names string) change {
	return listed(names, v1alpha1.EtcdMember{Name: "started", Healthy: true})
}

func succeeded(names string) change {
	return each(names, func(_ *scene, member *Member) {
		fixture.Reach(member.Host, v1alpha1.WorkBootstrapped)
		member.Host.Status.Member.APIReady = true
		member.Machine.Status.NodeRef.Name = member.Host.Name
		setCondition(&member.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, metav1.ConditionTrue, "")
	})
}

func voting(names string) change {
	return all(joining(names), votes(names), succeeded(names), each(names, func(_ *scene, member *Member) {
		member.Stage, member.EtcdID = v1alpha1.MemberVoting, member.MachineName
	}))
}

// running is a started cluster that has as many healthy members as replicas.
func running(names string) change {
	return all(voting(names), replicas(int32(len(names))), func(s *scene) {
		s.ControlPlane.Spec.Init = s.initBy(s.Members[0])
		s.ControlPlane.Spec.Init.Committed = true
		setCondition(&s.ControlPlane.Status.Conditions, v1alpha1.AvailableCondition, metav1.ConditionTrue, "")
	})
}

func all(changes ...change) change {
	return func(s *scene) {
		for _, change := range changes {
			change(s)
		}
	}
}

func away(names string) change {
	return each(names, func(_ *scene, member *Member) { member.Host.Status.Connection = nil })
}

func unhealthy(names string) change {
	return func(s *scene) {
		for i := range s.etcd {
			s.etcd[i].Healthy = s.etcd[i].Healthy && !strings.Contains(names, s.etcd[i].ID)
		}
	}
}

func dead(names string) change { return all(away(names), unhealthy(names)) }

func unlisted(name string) change {
	return func(s *scene) {
		s.etcd = slices.DeleteFunc(s.etcd, func(entry v1alpha1.EtcdMember) bool { return entry.ID == name })
	}
}

func condemned(names string) change {
	return each(names, func(_ *scene, member *Member) {
		for _, kind := range []string{clusterv1.MachineHealthCheckSucceededCondition, clusterv1.MachineOwnerRemediatedCondition} {
			setCondition(&member.Machine.Status.Conditions, kind, metav1.ConditionFalse, "")
		}
	})
}

func deleted(names string) change {
	return each(names, func(_ *scene, member *Member) { fixture.Delete(member.Machine) })
}

func at(stage v1alpha1.MemberStage, names string) change {
	return each(names, func(_ *scene, member *Member) { member.Stage = stage })
}

func leaving(names string) change { return all(deleted(names), at(v1alpha1.MemberLeaving, names)) }

func says(names string, edit func(*v1alpha1.MemberReport)) change {
	return each(names, func(s *scene, member *Member) {
		s.afterReports = append(s.afterReports, func() { edit(member.Host.Status.Member) })
	})
}

func stoodDown(names string) change {
	return all(leaving(names), says(names, func(report *v1alpha1.MemberReport) { report.Leaving = true }))
}

func unhooked(names string, hooks ...string) change {
	return each(names, func(_ *scene, member *Member) {
		for _, hook := range hooks {
			delete(member.Machine.Annotations, hook)
		}
	})
}

func letGo(names string) change { return unhooked(names, v1alpha1.TurnHook, v1alpha1.MemberHook) }

func installing(names string) change {
	return each(names, func(_ *scene, member *Member) { fixture.Reach(member.Host, v1alpha1.WorkInstalling) })
}

func drained(names string) change {
	return all(stoodDown(names), unhooked(names, v1alpha1.TurnHook), each(names, func(_ *scene, member *Member) {
		setCondition(&member.Machine.Status.Conditions, clusterv1.MachineDeletingCondition, metav1.ConditionTrue,
			clusterv1.MachineDeletingWaitingForPreTerminateHookReason)
	}))
}

func asked(name rune, etcdID string) change {
	return func(s *scene) {
		s.ControlPlane.Spec.Membership.Removal = &v1alpha1.Removal{ID: "request", PeerURL: peer(name), EtcdID: etcdID}
	}
}

func confirms(name, id string) change {
	return says(name, func(report *v1alpha1.MemberReport) { report.ConfirmedRemoval = id })
}

func hostGone(names string) change {
	return each(names, func(_ *scene, member *Member) { member.Host = nil })
}

func machineGone(names string) change {
	return each(names, func(_ *scene, member *Member) { member.Machine, member.Host = nil, nil })
}

func edited(s *scene)              { s.SettingsHash = "newer" }
func direct(s *scene)              { s.Site.Spec.VirtualIP = "" }
func paused(s *scene)              { s.Cluster.Spec.Paused = new(true) }
func clusterDeleted(s *scene)      { fixture.Delete(s.Cluster) }
func clusterGone(s *scene)         { s.Cluster = nil }
func controlPlaneDeleted(s *scene) { fixture.Delete(s.ControlPlane) }
