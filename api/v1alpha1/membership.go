package v1alpha1

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// InitRecord names the only machine that may run kubeadm init, and fixes how the cluster is reached.
type InitRecord struct {
	// +kubebuilder:validation:MaxLength=253
	MachineName string `json:"machineName"`
	// ProviderID tells the Machine from another of the same name.
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID"`

	Endpoint clusterv1.APIEndpoint `json:"endpoint"`
	// Direct says that the endpoint is the address of this machine's host, so that no other can take its place.
	// +optional
	Direct bool `json:"direct,omitempty"`
	// VirtualIP is the address that the members keep on one of them.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	VirtualIP string `json:"virtualIP,omitempty"`

	// Committed says that the cluster exists. From then on init is never offered again.
	// +optional
	Committed bool `json:"committed,omitempty"`
}

// Membership is the record of a control plane's machines. It is one value, so that compare-and-swap
// puts all changes of membership in one order.
//
// +kubebuilder:validation:XValidation:rule="self.revision >= oldSelf.revision",message="is Hostler's to write, and this copy is out of date; leave it out of the YAML"
type Membership struct {
	// Revision grows with every change.
	Revision int64 `json:"revision"`

	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Members []Member `json:"members,omitempty"`

	// Removal is the one removal from etcd that the agents are asked for.
	// +optional
	Removal *Removal `json:"removal,omitempty"`

	// FormerPeers are the peer URLs of the latest machines that went. An etcd member that turns up
	// at one of them comes from a join that was given up.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=256
	FormerPeers []string `json:"formerPeers,omitempty"`

	// FailedJoin is set from a join that failed until one succeeds.
	// +optional
	FailedJoin *FailedJoin `json:"failedJoin,omitempty"`

	// Rebuild answers the latest request for a recovery.
	// +optional
	Rebuild *Rebuild `json:"rebuild,omitempty"`

	// Superseded are the provider IDs of the latest members that a recovery gave up.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	Superseded []string `json:"superseded,omitempty"`
}

// FailedJoin is the latest join that was given up. The next from the same settings waits, and longer each time.
type FailedJoin struct {
	// Count is how many have failed in a row with these settings.
	Count int32       `json:"count"`
	At    metav1.Time `json:"at"`
	// +kubebuilder:validation:MaxLength=63
	SettingsHash string `json:"settingsHash"`
	// Message names the host, and has the end of kubeadm's output.
	// +kubebuilder:validation:MaxLength=8192
	Message string `json:"message"`
}

// MemberStage is how far a control plane machine has come.
//
// +kubebuilder:validation:Enum=Planned;Waiting;Joining;Voting;Leaving;Removed
type MemberStage string

// The stages, in order.
const (
	// MemberPlanned has a name, and its Machine is about to be made.
	MemberPlanned MemberStage = "Planned"
	// MemberWaiting gets a host, and waits for its turn to join.
	MemberWaiting MemberStage = "Waiting"
	// MemberJoining may run kubeadm. From here on it may be in etcd.
	MemberJoining MemberStage = "Joining"
	MemberVoting  MemberStage = "Voting"
	// MemberLeaving gives up the endpoint, is drained, and is removed from etcd.
	MemberLeaving MemberStage = "Leaving"
	// MemberRemoved is not in etcd, so its data may go.
	MemberRemoved MemberStage = "Removed"
)

// Member is one machine of a control plane.
type Member struct {
	// +kubebuilder:validation:MaxLength=253
	MachineName string      `json:"machineName"`
	Stage       MemberStage `json:"stage"`
	// Since is when the stage began.
	Since metav1.Time `json:"since"`

	// ProviderID and PeerURL are set as the join begins.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`
	// +optional
	// +kubebuilder:validation:MaxLength=256
	PeerURL string `json:"peerURL,omitempty"`
	// EtcdID is etcd's ID for the member, in hex, once it has been seen.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	EtcdID string `json:"etcdID,omitempty"`
}

// Is reports whether the record is about this very Machine.
func (m *Member) Is(machine *clusterv1.Machine) bool {
	return machine.Name == m.MachineName && (m.ProviderID == "" || m.ProviderID == machine.Spec.ProviderID)
}

// Removal asks the surviving members to see to it that etcd has no member at a peer URL.
type Removal struct {
	// ID is new for each request. A survivor confirms it by this.
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`
	// +kubebuilder:validation:MaxLength=256
	PeerURL string `json:"peerURL"`
	// EtcdID names the member to remove. Without it nothing is removed, and only the absence is confirmed.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	EtcdID string `json:"etcdID,omitempty"`
}

// EtcdMember is one entry of etcd's member list.
type EtcdMember struct {
	// ID is in hex, as etcdctl prints it.
	ID string `json:"id"`
	// Name is that of the host. It is empty for a member that has never started.
	// +optional
	Name string `json:"name,omitempty"`
	// +optional
	PeerURL string `json:"peerURL,omitempty"`
	// +optional
	Learner bool `json:"learner,omitempty"`
	// Healthy says that the member serves reads that need a quorum.
	Healthy bool `json:"healthy"`
}

// EtcdStatus describes an etcd cluster.
type EtcdStatus struct {
	// Leader is the leader's ID.
	// +optional
	Leader string `json:"leader,omitempty"`
	// +optional
	// +listType=atomic
	Members []EtcdMember `json:"members,omitempty"`
	// Alarms are etcd's own, such as NOSPACE.
	// +optional
	// +listType=atomic
	Alarms []string `json:"alarms,omitempty"`
	// DatabaseSize follows the true size in steps, so that growth does not cost a write each time.
	// +optional
	DatabaseSize resource.Quantity `json:"databaseSize,omitzero"`
}

// MemberReport is what the agent of a control plane host sees.
type MemberReport struct {
	ClaimID string `json:"claimID"`

	// Etcd is what the host's own member says. It is set only while that member is part of a quorum.
	// +optional
	Etcd *EtcdStatus `json:"etcd,omitempty"`
	// EtcdFailure is why Etcd is not set.
	// +optional
	EtcdFailure string `json:"etcdFailure,omitempty"`
	// Revision is that of the member's data. It is set only while the member runs without a quorum.
	// +optional
	Revision int64 `json:"revision,omitempty"`
	// Rebuilt is the ID of the last recovery that the host has carried out.
	// +optional
	Rebuilt string `json:"rebuilt,omitempty"`

	// APIReady says that the host's own API server is ready.
	// +optional
	APIReady bool `json:"apiReady,omitempty"`

	// +optional
	HoldsVirtualIP bool `json:"holdsVirtualIP,omitempty"`
	// VirtualIPFailure is why the host could not put the virtual IP on an interface.
	// +optional
	VirtualIPFailure string `json:"virtualIPFailure,omitempty"`

	// Leaving says that the agent knows that the member is to go, runs no kubeadm, and will start none.
	// +optional
	Leaving bool `json:"leaving,omitempty"`

	// ConfirmedRemoval is the ID of the Removal that this host has found done.
	// +optional
	ConfirmedRemoval string `json:"confirmedRemoval,omitempty"`
	// RemovalFailure is why the host does not carry out the Removal that it was given.
	// +optional
	RemovalFailure string `json:"removalFailure,omitempty"`

	// CertificatesExpire is when the first of kubeadm's certificates on the host does, its authorities included.
	// +optional
	CertificatesExpire *metav1.Time `json:"certificatesExpire,omitempty"`
	// RenewalFailure is why they were not renewed.
	// +optional
	RenewalFailure string `json:"renewalFailure,omitempty"`

	// Fragmented says that defragmenting the member pays.
	// +optional
	Fragmented bool `json:"fragmented,omitempty"`
	// Defragmented is the last order for that which the agent has finished with.
	// +optional
	Defragmented string `json:"defragmented,omitempty"`
}

// Initialised reports whether init has been committed.
func (c *ControlPlane) Initialised() bool { return c.Spec.Init != nil && c.Spec.Init.Committed }

// Lineage tells a cluster that has started from every other, whatever their names.
func (c *ControlPlane) Lineage() string { return c.Spec.Init.ProviderID }

// MemberReport returns what the agent last said of its member under the host's current claim. It is empty if there is none.
func (h *Host) MemberReport() MemberReport {
	if h.Spec.Claim == nil || h.Status.Member == nil || h.Status.Member.ClaimID != h.Spec.Claim.ID {
		return MemberReport{}
	}

	return *h.Status.Member
}

// LeadsEtcd reports whether the host's own member last saw itself as the leader.
func (h *Host) LeadsEtcd() bool {
	report := h.Status.Member

	return report != nil && report.Etcd != nil &&
		slices.ContainsFunc(report.Etcd.Members, func(member EtcdMember) bool { return member.Name == h.Name && member.ID == report.Etcd.Leader })
}

// Chose reports whether the machine is the one that the init record names.
func (c *ControlPlane) Chose(machine *clusterv1.Machine) bool {
	return c.Spec.Init != nil && machine.Name == c.Spec.Init.MachineName && machine.Spec.ProviderID == c.Spec.Init.ProviderID
}

// StageOf returns the stage that the record gives a Machine. It is empty for one that the record lacks.
func (c *ControlPlane) StageOf(machine *clusterv1.Machine) MemberStage {
	members := c.Spec.Membership.Members
	if index := slices.IndexFunc(members, func(member Member) bool { return member.Is(machine) }); index >= 0 {
		return members[index].Stage
	}

	return ""
}

// Admits reports whether it is the machine's turn to join the running cluster.
func (c *ControlPlane) Admits(machine *clusterv1.Machine) bool {
	return c.Initialised() && c.Rebuilding() == nil && c.StageOf(machine) == MemberJoining
}

// Voters returns the members that have a vote in etcd, or had one when they began to leave.
func (c *ControlPlane) Voters() []Member {
	return slices.DeleteFunc(slices.Clone(c.Spec.Membership.Members), func(member Member) bool {
		return member.Stage != MemberVoting && member.Stage != MemberLeaving
	})
}

// QuorumWithout reports whether the status shows a quorum of healthy voters beside these.
func (c *ControlPlane) QuorumWithout(away ...Member) bool {
	if c.Status.Etcd == nil {
		return false
	}

	var voters, others int

	for _, entry := range c.Status.Etcd.Members {
		if entry.Learner {
			continue
		}

		voters++

		if entry.Healthy && !slices.ContainsFunc(away, func(member Member) bool { return entry.ID == member.EtcdID || entry.PeerURL == member.PeerURL }) {
			others++
		}
	}

	return others > voters/2
}
