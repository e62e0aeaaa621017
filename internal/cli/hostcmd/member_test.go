package hostcmd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestRemovingAMemberSaysWhatFollows(t *testing.T) {
	const voting, waiting = v1alpha1.MemberVoting, v1alpha1.MemberWaiting

	up, down, learner := v1alpha1.EtcdMember{Healthy: true}, v1alpha1.EtcdMember{}, v1alpha1.EtcdMember{Healthy: true, Learner: true}

	for name, test := range map[string]struct {
		own, others v1alpha1.MemberStage
		// etcd starts with the member that is to go.
		etcd []v1alpha1.EtcdMember
		want string
	}{
		"the only voter":         {voting, waiting, []v1alpha1.EtcdMember{up}, "data is lost"},
		"a spare":                {waiting, voting, []v1alpha1.EtcdMember{down, up, up}, "no drain and no clean-up"},
		"the others are up":      {voting, voting, []v1alpha1.EtcdMember{down, up, up}, "a free host takes its place"},
		"another is down":        {voting, voting, []v1alpha1.EtcdMember{up, up, down}, "no quorum"},
		"a learner has no vote":  {voting, voting, []v1alpha1.EtcdMember{up, up, learner}, "no quorum"},
		"no agent sees a quorum": {voting, voting, nil, "no quorum"},
	} {
		t.Run(name, func(t *testing.T) {
			node, controlPlane := fixture.Member("a").At(v1alpha1.WorkBootstrapped), fixture.ControlPlane()
			fixture.Enlist(controlPlane, node.Machine, test.own)
			fixture.Enlist(controlPlane, fixture.Member("b").Machine, test.others)
			fixture.Enlist(controlPlane, fixture.Member("c").Machine, test.others)
			controlPlane.Spec.Membership.Members[0].EtcdID, controlPlane.Spec.Membership.Members[0].PeerURL = "a1", "https://a.test:2380"

			if test.etcd != nil {
				test.etcd[0].ID = "a1"
				controlPlane.Status.Etcd = &v1alpha1.EtcdStatus{Members: test.etcd}
			}

			standing, err := standingOf(t.Context(), fixture.API(fixture.Cluster(), controlPlane), node.Machine)
			require.NoError(t, err)
			assert.Contains(t, removalQuestion(node.Host, node.Machine, standing), test.want)
		})
	}
}

func TestAHostsMachineIsFoundWithoutItsHostMachineButNotByNameAlone(t *testing.T) {
	node := fixture.Member("a").At(v1alpha1.WorkBootstrapped)

	machine, err := machineOf(t.Context(), fixture.API(node.Machine), node.Host)
	require.NoError(t, err)
	assert.NotNil(t, machine)

	machine, err = machineOf(t.Context(), fixture.API(fixture.Member("a").Machine), node.Host)
	require.NoError(t, err)
	assert.Nil(t, machine)
}
