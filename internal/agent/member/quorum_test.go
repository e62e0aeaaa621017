package member_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/agent/member"
)

func TestRemovalNeverCostsTheQuorum(t *testing.T) {
	// Each letter is a member, and the first is the target. V votes, L learns, and lower case is unhealthy.
	for members, refusal := range map[string]string{
		"Lvv": "", "lV": "",
		"V": "last voter", "v": "last voter", "VL": "last voter",
		"VV": "", "VVV": "", "VVl": "",
		"VVv": "is healthy and stays", "VVVVv": "is healthy and stays",
		"vV": "", "vVV": "", "vVVv": "", "vVVVv": "",
		"vVv": "no quorum", "vVVvv": "no quorum", "vVvLL": "no quorum",
	} {
		var peers []member.Peer
		for index, letter := range members {
			peers = append(peers, member.Peer{
				ID: uint64(index + 1), Learner: letter == 'L' || letter == 'l', Healthy: letter == 'L' || letter == 'V',
			})
		}

		if err := member.CheckRemoval(peers, peers[0]); refusal == "" {
			assert.NoError(t, err, members)
		} else {
			assert.ErrorContains(t, err, refusal, members)
		}
	}
}
