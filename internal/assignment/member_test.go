package assignment

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

const virtualIP = "192.0.2.200"

// second returns the second machine of a control plane from which a third is being removed.
func second(t *testing.T, stage v1alpha1.MemberStage, etcdID string) Snapshot {
	t.Helper()

	snapshot := installed(t, fixture.Member("second"), wire.Bootstrap_ACTION_JOIN)
	fixture.Enlist(snapshot.ControlPlane, snapshot.Machine, stage)

	spec := &snapshot.ControlPlane.Spec
	spec.Init.Committed, spec.Init.VirtualIP = true, virtualIP
	spec.Membership.Members[1].PeerURL, spec.Membership.Members[1].EtcdID = "https://second:2380", etcdID
	spec.Membership.Removal = &v1alpha1.Removal{ID: "r", PeerURL: "https://third:2380", EtcdID: "fedcba9876543210"}

	return snapshot
}

func TestAMembersDutiesFollowItsStage(t *testing.T) {
	for name, test := range map[string]struct {
		stage                 v1alpha1.MemberStage
		etcdID                string
		joins, serves, leaves bool
	}{
		"waiting":                  {stage: v1alpha1.MemberWaiting},
		"joining":                  {stage: v1alpha1.MemberJoining, joins: true},
		"voting":                   {stage: v1alpha1.MemberVoting, etcdID: "2", serves: true},
		"leaving":                  {stage: v1alpha1.MemberLeaving, etcdID: "2", serves: true, leaves: true},
		"leaving before it joined": {stage: v1alpha1.MemberLeaving, leaves: true},
		"removed":                  {stage: v1alpha1.MemberRemoved, etcdID: "2", leaves: true},
	} {
		node := composed(t, second(t, test.stage, test.etcdID)).GetNode()

		assert.Equal(t, test.joins, node.GetBootstrap() != nil, name)
		assert.Equal(t, test.serves, node.GetMember().GetVirtualIp() == virtualIP, name)
		assert.Equal(t, test.serves, node.GetMember().GetRemoval().GetMemberId() == 0xfedcba9876543210, name)
		assert.Equal(t, test.leaves, node.GetMember().GetLeaving(), name)
	}
}

func TestTheHostThatInitsGetsNoVirtualIPBeforeTheCommit(t *testing.T) {
	snapshot := member(t)
	snapshot.ControlPlane.Spec.Init.VirtualIP = virtualIP
	fixture.Reach(snapshot.Host, v1alpha1.WorkBootstrapped)

	assert.Empty(t, composed(t, snapshot).GetNode().GetMember().GetVirtualIp())
}

func TestAMemberIsNeverAskedToConfirmItsOwnRemoval(t *testing.T) {
	snapshot := second(t, v1alpha1.MemberLeaving, "2")
	snapshot.ControlPlane.Spec.Membership.Removal.PeerURL = "https://second:2380"

	assert.Nil(t, composed(t, snapshot).GetNode().GetMember().GetRemoval())
}

func TestAQuarantineLastsUntilARelease(t *testing.T) {
	host := worker(t).Host
	host.Spec.Claim.Quarantine = true
	assert.Equal(t, "w-claim", composed(t, Snapshot{Host: host}).GetQuarantine().GetClaimId())

	host.Spec.Claim.Release = true
	assert.Equal(t, "w-claim", composed(t, Snapshot{Host: host}).GetRelease().GetClaimId())
}

func TestAHostThatIsReleasedByHandIsNotToldUntilItIsOutOfEtcd(t *testing.T) {
	for stage, told := range map[v1alpha1.MemberStage]bool{v1alpha1.MemberVoting: false, v1alpha1.MemberLeaving: false, v1alpha1.MemberRemoved: true} {
		snapshot := second(t, stage, "2")
		snapshot.Host.Spec.Claim.Release = true
		assert.Equal(t, told, composed(t, snapshot).GetRelease() != nil, stage)

		fixture.Delete(snapshot.Cluster)
		assert.NotNil(t, composed(t, snapshot).GetRelease(), stage)
	}
}

func TestOnlyAClusterThatIsSeenToBeDeletedNeedsNoQuorum(t *testing.T) {
	snapshot := member(t)
	snapshot.Host.Spec.Claim.Release = true

	assert.False(t, composed(t, snapshot).GetRelease().GetClusterEnds())
	assert.False(t, composed(t, Snapshot{Host: snapshot.Host}).GetRelease().GetClusterEnds())

	fixture.Delete(snapshot.Cluster)
	assert.True(t, composed(t, snapshot).GetRelease().GetClusterEnds())
}
