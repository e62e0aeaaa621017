package member

import (
	"fmt"
	"strings"
)

// CheckRemoval returns why the target may not be taken from among the peers, or nil if it may.
func CheckRemoval(peers []Peer, target Peer) error {
	if target.Learner {
		return nil
	}

	healthy, unhealthy := otherVoters(peers, target)
	remaining := len(healthy) + len(unhealthy)

	switch {
	case remaining == 0:
		return fmt.Errorf("%s is etcd's last voter", target)
	case target.Healthy && len(unhealthy) > 0:
		return fmt.Errorf("%s is healthy and stays while another voter is not: repair or remove %s first", target, names(unhealthy))
	case len(healthy) <= remaining/2:
		return fmt.Errorf("without %s only %d of %d voters would be healthy, which is no quorum: repair %s first",
			target, len(healthy), remaining, names(unhealthy))
	default:
		return nil
	}
}

// otherVoters returns the voters that would remain, in the order of their IDs.
func otherVoters(peers []Peer, target Peer) (healthy, unhealthy []Peer) {
	for _, peer := range byID(peers) {
		switch {
		case peer.Learner || peer.ID == target.ID:
		case peer.Healthy:
			healthy = append(healthy, peer)
		default:
			unhealthy = append(unhealthy, peer)
		}
	}

	return healthy, unhealthy
}

func names(peers []Peer) string {
	texts := make([]string, len(peers))
	for index, peer := range peers {
		texts[index] = peer.String()
	}

	return strings.Join(texts, " and ")
}
