package v1alpha1

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// SupersededAnnotation is on the Machine of a member from before a recovery. Its host is quarantined, and keeps its data.
const SupersededAnnotation = "hostler.dev/superseded"

// Recovery asks for etcd to be rebuilt with one member. All others are given up.
type Recovery struct {
	// Number has to be higher than that of any earlier request, so that applying an old copy repeats nothing.
	// +kubebuilder:validation:Minimum=1
	Number int64 `json:"number"`
	// Snapshot names the EtcdSnapshot to go back to. Without one, a cluster that has lost its quorum goes on with the data of a survivor.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Snapshot string `json:"snapshot,omitempty"`
	// HostName names the member to rebuild on. Hostler chooses if it is unset.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	HostName string `json:"hostName,omitempty"`
}

// RebuildStage is how far a recovery has come.
//
// +kubebuilder:validation:Enum=Fencing;Seeding;Tidying;Done;Refused
type RebuildStage string

// The stages, in order.
const (
	// RebuildFencing waits for the members from before to stop, as far as their agents can be told.
	RebuildFencing RebuildStage = "Fencing"
	// RebuildSeeding has one machine start etcd alone.
	RebuildSeeding RebuildStage = "Seeding"
	// RebuildTidying brings the cluster's Nodes in line with its Machines.
	RebuildTidying RebuildStage = "Tidying"
	RebuildDone    RebuildStage = "Done"
	// RebuildRefused has changed nothing, and never will.
	RebuildRefused RebuildStage = "Refused"
)

// Rebuild is what has become of a Recovery.
type Rebuild struct {
	Number int64        `json:"number"`
	Stage  RebuildStage `json:"stage"`
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id,omitempty"`
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Snapshot string `json:"snapshot,omitempty"`
	// Written is the version of Kubernetes that wrote the snapshot.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Written string `json:"written,omitempty"`
	// Seed names the Machine that starts etcd. It is unset until a new one has a host.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Seed string `json:"seed,omitempty"`
	// Refusal is why the request of this number was not taken up. A recovery that was under way goes on.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Refusal string `json:"refusal,omitempty"`
}

// Rebuilding returns the recovery that is under way, or nil.
func (c *ControlPlane) Rebuilding() *Rebuild {
	if rebuild := c.Spec.Membership.Rebuild; rebuild != nil && rebuild.Stage != RebuildDone && rebuild.Stage != RebuildRefused {
		return rebuild
	}

	return nil
}

// Seeds reports whether the machine is to start etcd alone now. One that is Voting has a node already, and one that is Joining has none.
func (c *ControlPlane) Seeds(machine *clusterv1.Machine, stage MemberStage) bool {
	rebuild := c.Rebuilding()

	return rebuild != nil && rebuild.Stage == RebuildSeeding && rebuild.Seed == machine.Name && c.StageOf(machine) == stage
}

// Supersedes reports whether the provider ID is that of a member from before a recovery.
func (c *ControlPlane) Supersedes(providerID string) bool {
	return slices.Contains(c.Spec.Membership.Superseded, providerID)
}
