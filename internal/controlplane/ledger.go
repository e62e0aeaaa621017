package controlplane

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	nameSuffixLength = 5
	// rememberedPeers is the schema's limit on FormerPeers.
	rememberedPeers = 16
)

// ledger writes actions into a copy of the spec that a snapshot was made from.
type ledger struct {
	*v1alpha1.ControlPlaneSpec

	snapshot *Snapshot
	newID    func() string
}

func (l ledger) enter(decision Decision) {
	membership, member := &l.Membership, decision.Member
	membership.Revision++

	switch decision.Action {
	case Plan:
		l.plan()
	case Adopt:
		l.adopt(member)
	case Enlist:
		l.move(member, v1alpha1.MemberWaiting)
	case Choose:
		l.Init = l.snapshot.initBy(member)
		l.move(member, v1alpha1.MemberJoining)
	case Unchoose:
		if l.Init = nil; member != nil {
			l.move(member, v1alpha1.MemberRemoved)
		}
	case Commit:
		l.Init.Committed, l.ControlPlaneEndpoint = true, l.Init.Endpoint
		l.move(member, v1alpha1.MemberVoting)
	case Admit:
		l.move(member, v1alpha1.MemberJoining)
	case Welcome:
		membership.FailedJoin = nil
		l.move(member, v1alpha1.MemberVoting).EtcdID = l.snapshot.View.entry(member).ID
	case Dismiss:
		l.dismiss(member)
	case Remove:
		membership.Removal = &decision.Removal
		membership.Removal.ID = l.newID()
	case Withdraw:
		membership.Removal = nil
	case Strike:
		l.strike(member)
	case Forget:
		index := slices.Index(l.snapshot.Members, member)
		membership.Members = slices.Delete(membership.Members, index, index+1)
	default:
		l.enterRebuild(decision)
	}
}

// plan gives names to all the machines that are missing. A name is also a label's value.
func (l ledger) plan() {
	prefix := l.snapshot.ControlPlane.Name
	prefix = prefix[:min(len(prefix), validation.LabelValueMaxLength-nameSuffixLength-1)]

	for range max(l.snapshot.replicas()-len(l.snapshot.Members.staying()), 1) {
		name := prefix + "-" + l.newID()[:nameSuffixLength]
		l.Membership.Members = append(l.Membership.Members, v1alpha1.Member{MachineName: name, Stage: v1alpha1.MemberPlanned, Since: l.now()})
	}
}

// adopt assumes the most that a machine can have done, so that one that is in etcd leaves by the same steps as any.
func (l ledger) adopt(member *Member) {
	record := v1alpha1.Member{MachineName: member.MachineName, Stage: v1alpha1.MemberWaiting, Since: l.now()}

	if phase := member.work().Phase; phase == v1alpha1.WorkBootstrapping || phase == v1alpha1.WorkBootstrapped {
		record.Stage, record.ProviderID, record.PeerURL = v1alpha1.MemberJoining, member.Machine.Spec.ProviderID, member.peerURL()

		if !l.snapshot.ControlPlane.Initialised() {
			record.Stage = v1alpha1.MemberRemoved
		}
	}

	l.Membership.Members = append(l.Membership.Members, record)
}

func (l ledger) dismiss(member *Member) {
	if failure := l.snapshot.joinFailure(member); failure != "" && member.Stage == v1alpha1.MemberJoining && !l.snapshot.outdated(member) {
		failed := &v1alpha1.FailedJoin{Count: 1, At: l.now(), SettingsHash: l.snapshot.SettingsHash, Message: failure}
		if last := l.Membership.FailedJoin; last != nil && last.SettingsHash == failed.SettingsHash {
			failed.Count += last.Count
		}

		l.Membership.FailedJoin = failed
	}

	l.move(member, v1alpha1.MemberLeaving)
}

func (l ledger) strike(member *Member) {
	membership := &l.Membership

	if member.Stage == v1alpha1.MemberLeaving {
		peers := append(slices.DeleteFunc(membership.FormerPeers, func(url string) bool { return url == member.PeerURL }), member.PeerURL)
		membership.FormerPeers, membership.Removal = peers[max(len(peers)-rememberedPeers, 0):], nil
	}

	l.move(member, v1alpha1.MemberRemoved)
}

// move puts a member in a stage, and returns its record.
func (l ledger) move(member *Member, stage v1alpha1.MemberStage) *v1alpha1.Member {
	record := &l.Membership.Members[slices.Index(l.snapshot.Members, member)]

	if record.Stage != stage {
		record.Stage, record.Since = stage, l.now()
	}

	if stage == v1alpha1.MemberJoining {
		record.ProviderID, record.PeerURL = member.Machine.Spec.ProviderID, member.peerURL()
	}

	return record
}

func (l ledger) now() metav1.Time { return metav1.NewTime(l.snapshot.Now).Rfc3339Copy() }
