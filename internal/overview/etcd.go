package overview

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const quorumLostReason = "QuorumLost"

// Etcd is a cluster's etcd as commands show it.
type Etcd struct {
	// Seen is false while no agent sees a quorum. Members are then those of Hostler's own record.
	Seen          bool         `json:"seen"`
	QuorumLost    bool         `json:"quorumLost"`
	Members       []EtcdMember `json:"members"`
	Alarms        []string     `json:"alarms,omitempty"`
	DatabaseBytes int64        `json:"databaseBytes,omitempty"`
	// Problem is why etcd is not healthy.
	Problem string `json:"problem,omitempty"`
}

// EtcdMember is one member of it.
type EtcdMember struct {
	// Name is that of the host.
	Name    string `json:"name,omitempty"`
	ID      string `json:"id,omitempty"`
	PeerURL string `json:"peerURL,omitempty"`
	// Role is leader, voter or learner.
	Role string `json:"role"`
	// Health is healthy, unhealthy or unknown.
	Health string `json:"health"`
}

// etcdOf returns nil for a cluster that has not started.
func etcdOf(controlPlane *v1alpha1.ControlPlane, machines []Machine) *Etcd {
	if !controlPlane.Initialised() {
		return nil
	}

	health := reconcile.WaitOf(controlPlane.Status.Conditions, v1alpha1.EtcdHealthyCondition)
	ready := reconcile.WaitOf(controlPlane.Status.Conditions, v1alpha1.ReadyCondition)
	etcd := &Etcd{QuorumLost: health.Reason == quorumLostReason || ready.Reason == quorumLostReason, Problem: health.Message}

	if status := controlPlane.Status.Etcd; status != nil {
		etcd.Seen, etcd.Members, etcd.Alarms, etcd.DatabaseBytes = true, seenMembers(status), status.Alarms, status.DatabaseSize.Value()
	} else {
		etcd.Members = recordedMembers(controlPlane, machines)
	}

	slices.SortStableFunc(etcd.Members, func(a, b EtcdMember) int { return cmp.Compare(a.Name, b.Name) })

	return etcd
}

func seenMembers(status *v1alpha1.EtcdStatus) []EtcdMember {
	members := []EtcdMember{}

	for _, seen := range status.Members {
		member := EtcdMember{Name: seen.Name, ID: seen.ID, PeerURL: seen.PeerURL, Role: "voter", Health: "unhealthy"}

		if seen.Learner {
			member.Role = "learner"
		} else if seen.ID == status.Leader {
			member.Role = "leader"
		}

		if seen.Healthy {
			member.Health = "healthy"
		}

		members = append(members, member)
	}

	return members
}

func recordedMembers(controlPlane *v1alpha1.ControlPlane, machines []Machine) []EtcdMember {
	members := []EtcdMember{}

	for _, recorded := range controlPlane.Voters() {
		member := EtcdMember{ID: recorded.EtcdID, PeerURL: recorded.PeerURL, Role: "voter", Health: "unknown"}
		if index := slices.IndexFunc(machines, func(machine Machine) bool { return machine.Name == recorded.MachineName }); index >= 0 {
			member.Name = machines[index].Host
		}

		members = append(members, member)
	}

	return members
}
