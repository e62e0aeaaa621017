package clustercmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/overview"
)

func TestShowNamesTheVirtualIPsHolderAndEtcdsMembers(t *testing.T) {
	shown := describe(overview.Cluster{
		VirtualIP: "192.0.2.200", VirtualIPHolder: "host-2",
		Pools: []overview.Pool{{Name: "workers", Repair: overview.Repair{On: true, Stopped: "Too many look dead."}}},
		Etcd: &overview.Etcd{Seen: true, Alarms: []string{"NOSPACE"}, DatabaseBytes: 2 << 30, Members: []overview.EtcdMember{
			{Name: "host-1", ID: "a1", PeerURL: "https://192.0.2.1:2380", Role: "leader", Health: "healthy"},
		}},
	})

	for _, want := range []string{
		`Virtual IP: +192.0.2.200, held by host-2\n`, `etcd database: +2.0 GiB\n`, `etcd alarms: +NOSPACE\n`,
		`\nhost-1 +a1 +https://192.0.2.1:2380 +leader +healthy\n`, `Repair of workers: +stopped\n`, `\nToo many look dead.\n`,
	} {
		assert.Regexp(t, want, shown)
	}

	assert.NotContains(t, shown, "QUORUM")
}

func TestShowSaysPlainlyThatQuorumIsLostAndClaimsNothingThatItCannotSee(t *testing.T) {
	const advice = "Bring the hosts back."

	shown := describe(overview.Cluster{VirtualIP: "192.0.2.200", Waits: []string{advice}, Etcd: &overview.Etcd{QuorumLost: true, Problem: advice}})

	assert.Contains(t, shown, "QUORUM LOST")
	assert.Contains(t, shown, "held by no connected host")
	assert.Equal(t, 1, strings.Count(shown, advice))
	assert.NotContains(t, shown, "alarms")
}
