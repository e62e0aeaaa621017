package assignment

import (
	"slices"
	"strconv"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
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
	order.Endpoint, order.ProviderId = spec.Init.Endpoint.String(), record.ProviderID
	addUpkeep(order, snapshot)

	if snapshot.ControlPlane.Seeds(snapshot.Machine, v1alpha1.MemberVoting) {
		order.Rebuild = &wire.Rebuild{Id: spec.Membership.Rebuild.ID, Restore: spec.Membership.Rebuild.Snapshot != ""}
	}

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

// inEtcd reports whether the ControlPlane has yet to see the host out of etcd. It does so when it finds the host released by hand.
func inEtcd(snapshot Snapshot) bool {
	controlPlane := snapshot.ControlPlane
	if controlPlane == nil || !controlPlane.Initialised() || reconcile.Deleting(snapshot.Cluster) {
		return false
	}

	return slices.ContainsFunc(controlPlane.Spec.Membership.Members, func(record v1alpha1.Member) bool {
		return record.ProviderID != "" && record.ProviderID == snapshot.Host.Spec.Claim.ProviderID && record.Stage != v1alpha1.MemberRemoved
	})
}
