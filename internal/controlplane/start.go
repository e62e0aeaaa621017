package controlplane

import (
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// decideStart gets all the machines made, and has one of them start the cluster.
func decideStart(snapshot *Snapshot) Decision {
	switch known := snapshot.endpointKnown(); {
	case snapshot.replicas() > 1 && !known:
		return awaitInfrastructure(snapshot)
	case snapshot.replicas() > 1 && !snapshot.endpoint().IsValid():
		return waitFor("NoStableEndpoint", "%d replicas need an address that outlives each of them. Set replicas to 1, "+
			"or make the cluster again with --virtual-ip or --endpoint.", snapshot.replicas())
	case snapshot.ControlPlane.Spec.Init != nil:
		return first(snapshot, followInit, discard, grow, shrink)
	default:
		return first(snapshot, discard, grow, shrink, choose)
	}
}

func choose(snapshot *Snapshot) Decision {
	if !snapshot.endpointKnown() {
		return awaitInfrastructure(snapshot)
	}

	givenUp := snapshot.Members.at(v1alpha1.MemberRemoved).find(func(member *Member) bool { return member.PeerURL != "" })
	if givenUp != nil && snapshot.balanced() {
		return waitFor("Initialising", "Another Machine starts the cluster once %s, which may still serve behind your balancer, is gone.", givenUp)
	}

	for _, member := range snapshot.Members.at(v1alpha1.MemberWaiting) {
		if member.connected() && member.Host.Address() != "" {
			if snapshot.replicas() > 1 && snapshot.initBy(member).Direct {
				return waitFor("NoStableEndpoint", "The endpoint is the own address of %s, which %d replicas cannot share.",
					member.Host.Name, snapshot.replicas())
			}

			return Decision{Action: Choose, Member: member}
		}
	}

	return waitFor("Initialising", "The first Machine that gets a host starts the cluster.")
}

// followInit gives the record up before its machine goes, so that no success of that one can be committed later.
func followInit(snapshot *Snapshot) Decision {
	chosen := snapshot.chosen()
	others := snapshot.Members.at(v1alpha1.MemberWaiting).find((*Member).connected) != nil

	switch {
	case chosen == nil || chosen.doomed() || chosen.hostTaken() || snapshot.outdated(chosen):
		return Decision{Action: Unchoose, Member: chosen}
	case others && chosen.connected() && snapshot.failing(chosen):
		return Decision{Action: Unchoose, Member: chosen}
	case others && chosen.lost(snapshot.Now) && snapshot.balanced():
		return awaitSilent(chosen)
	case others && chosen.lost(snapshot.Now):
		return Decision{Action: Unchoose, Member: chosen}
	case chosen.work().Phase == v1alpha1.WorkBootstrapped && chosen.connected():
		return Decision{Action: Commit, Member: chosen}
	default:
		return waitFor("Initialising", "The Machine %s is to start the cluster.", chosen.MachineName)
	}
}

// mayServe reports whether a host that was let init may be serving behind the user's balancer, and cannot be told to stop.
func (s *Snapshot) mayServe(member *Member) bool {
	return !s.ControlPlane.Initialised() && s.balanced() && member.PeerURL != "" && !member.stopped() && !member.connected()
}

func awaitSilent(member *Member) Decision {
	return waitFor(v1alpha1.HostLostReason, "%[1]s was to start the cluster, and its agent is away. It may serve behind your balancer, so no other "+
		"takes its place. If it is gone for good, run `hostler host remove %[1]s --force`.", member.Host.Name)
}

func awaitInfrastructure(*Snapshot) Decision {
	return waitFor("WaitingForInfrastructure", "The Cluster's infrastructure has yet to give its endpoint.")
}

// chosen returns the member that the init record names, or nil.
func (s *Snapshot) chosen() *Member {
	init := s.ControlPlane.Spec.Init

	return s.Members.find(func(member *Member) bool {
		return init != nil && member.MachineName == init.MachineName && member.ProviderID == init.ProviderID
	})
}

// endpointKnown does not wait for Cluster API to copy what a HostCluster says from the start.
func (s *Snapshot) endpointKnown() bool {
	if reconcile.RefersTo(s.Cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind) {
		return s.Site != nil
	}

	return ptr.Deref(s.Cluster.Status.Initialization.InfrastructureProvisioned, false)
}

// endpoint returns the address that the user gave the cluster. It is not valid if there is none.
func (s *Snapshot) endpoint() clusterv1.APIEndpoint {
	switch {
	case s.Cluster.Spec.ControlPlaneEndpoint.IsValid() || s.Site == nil:
		return s.Cluster.Spec.ControlPlaneEndpoint
	case s.Site.Spec.ControlPlaneEndpoint.IsValid():
		return s.Site.Spec.ControlPlaneEndpoint
	default:
		return clusterv1.APIEndpoint{Host: s.Site.Spec.VirtualIP, Port: workload.Port(s.Cluster)}
	}
}

// balanced reports whether the user's own balancer leads to the hosts. Hostler cannot keep one that it has given up out of that.
func (s *Snapshot) balanced() bool {
	return s.Site != nil && s.Site.Spec.VirtualIP == "" && s.endpoint().IsValid()
}

// initBy returns the record that has a member start the cluster.
func (s *Snapshot) initBy(member *Member) *v1alpha1.InitRecord {
	own := clusterv1.APIEndpoint{Host: member.Host.Address(), Port: workload.Port(s.Cluster)}
	record := &v1alpha1.InitRecord{MachineName: member.MachineName, ProviderID: member.Machine.Spec.ProviderID, Endpoint: s.endpoint()}

	if !record.Endpoint.IsValid() {
		record.Endpoint = own
	}

	if s.Site != nil {
		record.VirtualIP = s.Site.Spec.VirtualIP
	}

	record.Direct = record.Endpoint.Host == own.Host

	return record
}
