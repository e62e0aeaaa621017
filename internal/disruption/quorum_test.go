package disruption

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestMaintenanceMayNotCostAQuorum(t *testing.T) {
	// A member's letter is a capital if it is healthy.
	for _, test := range []struct{ members, away, says string }{
		{"ABC", "a", ""},
		{"aBC", "a", ""},
		{"ABC", "worker", ""},
		{"ABCDE", "a b", ""},
		{"A", "a", "only control plane"},
		{"AB", "a", "no quorum"},
		{"ABc", "a", "no quorum"},
		{"ABC", "a b", "no quorum"},
	} {
		controlPlane := &v1alpha1.ControlPlane{Status: v1alpha1.ControlPlaneStatus{Etcd: &v1alpha1.EtcdStatus{}}}

		for _, letter := range strings.Split(test.members, "") {
			name, membership, etcd := strings.ToLower(letter), &controlPlane.Spec.Membership, controlPlane.Status.Etcd
			membership.Members = append(membership.Members, v1alpha1.Member{MachineName: name, Stage: v1alpha1.MemberVoting, EtcdID: name, PeerURL: name})
			etcd.Members = append(etcd.Members, v1alpha1.EtcdMember{ID: name, PeerURL: name, Healthy: name != letter})
		}

		wait := CheckQuorum(controlPlane, strings.Fields(test.away)...)
		assert.Equal(t, test.says == "", wait.Done(), "%+v", test)
		assert.Contains(t, wait.Message, test.says)
	}
}
