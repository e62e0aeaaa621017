package assignment

import (
	"slices"
	"strconv"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
)

// duties returns what a control plane host does beside running its node.
func duties(snapshot Snapshot) *wire.Member {
	spec := snapshot.ControlPlane.Spec
	order := &wire.Member{ApiPort: uint32(workload.Port(snapshot.Cluster))}

	index := slices.IndexFunc(spec.Membership.Members, func(record v1alpha1.Member) bool { return record.Is(snapshot.Machine) })
	if index < 0 {
		return order
	}

	record := spec.Membership.Members[index]
	order.Leaving = record.Stage == v1alpha1.MemberLeaving || record.Stage == v1alpha1.MemberRemoved

	// Only a member whose init or join the server has committed serves the cluster.
	serves := record.Stage == v1alpha1.MemberVoting || record.Stage == v1alpha1.MemberLeaving && record.EtcdID != ""
	if !serves || !snapshot.ControlPlane.Initialised() {
		return order
	}

	order.VirtualIp = spec.Init.VirtualIP

	if removal := spec.Membership.Removal; removal != nil && removal.PeerURL != record.PeerURL {
		// An ID that is missing or unreadable is zero, for which an agent removes nothing.
		id, err := strconv.ParseUint(removal.EtcdID, 16, 64)
		if err != nil {
			id = 0
		}

		order.Removal = &wire.Removal{Id: removal.ID, PeerUrl: removal.PeerURL, MemberId: id}
	}

	return order
}
