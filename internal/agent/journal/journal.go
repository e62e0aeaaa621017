// Package journal is the record, on the host's own disk, of what the agent accepted and what it changed.
// It never holds a token or a key.
package journal

import (
	"slices"
	"time"

	"hostler.dev/hostler/internal/wire"
)

// Version is the newest format that this agent reads, and the one that it writes.
const Version = 1

// Journal is all that the agent remembers about its work.
type Journal struct {
	Version int `json:"version"`
	// Assignment is the position of the newest assignment that was accepted.
	Assignment Position `json:"assignment"`
	Claim      *Claim   `json:"claim,omitempty"`
	// Released lists the claims of which nothing is left, the last one confirmed at the end.
	Released []string `json:"released,omitempty"`
}

// Position orders the assignments of one Host.
type Position struct {
	HostID  string `json:"hostID,omitempty"`
	Epoch   uint64 `json:"epoch"`
	Counter uint64 `json:"counter"`
}

// Phase is how far a claim has come.
type Phase string

// The phases, in order. A claim can skip ahead to Quarantining or Releasing, and never comes back from there.
const (
	Installing    Phase = "Installing"
	Installed     Phase = "Installed"
	Bootstrapping Phase = "Bootstrapping"
	Bootstrapped  Phase = "Bootstrapped"
	Quarantining  Phase = "Quarantining"
	Quarantined   Phase = "Quarantined"
	Releasing     Phase = "Releasing"
)

// Claim is the work done for the one claim that holds the host.
type Claim struct {
	ID           string `json:"id"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
	Phase        Phase  `json:"phase"`
	// Reached is the phase that a quarantine ended.
	Reached Phase `json:"reached,omitempty"`
	// Install follows the order until the phase Installing ends, and from then on changes only by more images and by an upgrade.
	Install *Install `json:"install,omitempty"`
	// PreparedBoot is the boot in which the installation was last found complete. Large files are flushed
	// only when kubeadm has run, so until then no other boot can trust them.
	PreparedBoot string `json:"preparedBoot,omitempty"`
	// Attempted says that kubeadm may have run. Until then, an etcd on this host is someone else's.
	Attempted bool `json:"attempted,omitempty"`
	// Attempt is a run of kubeadm that has neither succeeded nor been cleaned up.
	Attempt *Attempt `json:"attempt,omitempty"`
	Failure Failure  `json:"failure,omitzero"`
	Changes Changes  `json:"changes,omitzero"`
	Member  Member   `json:"member,omitzero"`
	Config  Config   `json:"config,omitzero"`
	Upgrade Upgrade  `json:"upgrade,omitzero"`
	// Managed holds the originals of what revisions have changed.
	Managed Managed `json:"managed,omitzero"`
}

// Member is what a control plane host was told. No later assignment takes any of it back.
type Member struct {
	APIPort   uint32 `json:"apiPort,omitempty"`
	VirtualIP string `json:"virtualIP,omitempty"`
	// Endpoint is where the member asks, by its ProviderID, if it was superseded.
	Endpoint   string  `json:"endpoint,omitempty"`
	ProviderID string  `json:"providerID,omitempty"`
	Leaving    bool    `json:"leaving,omitempty"`
	Rebuild    Rebuild `json:"rebuild,omitzero"`
	// ClusterEnds says that a quarantine or release need not keep the quorum.
	ClusterEnds bool `json:"clusterEnds,omitempty"`
	// Renewing is the agent's own note, from before it renews the certificates until their users have restarted.
	Renewing bool `json:"renewing,omitempty"`
	// Defragmenting is its own too, and has it hand the virtual IP over.
	Defragmenting bool `json:"defragmenting,omitempty"`
}

// Rebuild is the last order to become etcd's only member.
type Rebuild struct {
	ID      string `json:"id"`
	Restore bool   `json:"restore,omitempty"`
	Done    bool   `json:"done,omitempty"`
}

// Pending reports whether it has yet to be carried out.
func (r Rebuild) Pending() bool { return r.ID != "" && !r.Done }

// Attempt is one run of kubeadm.
type Attempt struct {
	Init bool `json:"init,omitempty"`
	// Failed says that the attempt has been counted in the claim's Failure.
	Failed bool `json:"failed,omitempty"`
	// CleanUpFailed says that the latest failure was that of cleaning up.
	CleanUpFailed bool `json:"cleanUpFailed,omitempty"`
	// Stuck says that a join failed after its etcd member had started.
	Stuck bool `json:"stuck,omitempty"`
}

// Failure describes the failed attempts at the current phase.
type Failure struct {
	Reason   string    `json:"reason"`
	Attempts uint32    `json:"attempts"`
	At       time.Time `json:"at"`
}

// Install is what a node is made of.
type Install struct {
	KubernetesVersion string     `json:"kubernetesVersion"`
	Programs          []Artifact `json:"programs"`
	CNIPlugins        []Artifact `json:"cniPlugins"`
	Images            []Artifact `json:"images"`
	SandboxImage      string     `json:"sandboxImage"`
	Flannel           bool       `json:"flannel,omitempty"`
	NodeAddress       string     `json:"nodeAddress,omitempty"`
}

// Artifact is a file that the gateway serves by its digest.
type Artifact struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// NewInstall converts an order to its stored form.
func NewInstall(order *wire.Install) *Install {
	return &Install{
		KubernetesVersion: order.GetKubernetesVersion(),
		Programs:          newArtifacts(order.GetPrograms()),
		CNIPlugins:        newArtifacts(order.GetCniPlugins()),
		Images:            newArtifacts(order.GetImages()),
		SandboxImage:      order.GetSandboxImage(),
		Flannel:           order.GetFlannel(),
		NodeAddress:       order.GetNodeAddress(),
	}
}

// Ending reports whether the host has been told to stop being a node.
func (c *Claim) Ending() bool {
	return c.Phase == Quarantining || c.Phase == Quarantined || c.Phase == Releasing
}

// KubeadmMayRun reports whether an attempt has begun whose end is not recorded.
func (c *Claim) KubeadmMayRun() bool {
	return c.Attempt != nil && !c.Attempt.Failed
}

// Stuck reports whether a failed join has to be left as it is.
func (c *Claim) Stuck() bool {
	return c.Attempt != nil && c.Attempt.Stuck
}

// Artifacts lists every file of the installation.
func (i *Install) Artifacts() []Artifact {
	return slices.Concat(i.Programs, i.CNIPlugins, i.Images)
}

// LastReleased returns the claim whose release was confirmed last, or "".
func (j Journal) LastReleased() string {
	if len(j.Released) == 0 {
		return ""
	}

	return j.Released[len(j.Released)-1]
}

// APIPort returns the port of the host's own API server.
func (j Journal) APIPort() uint32 {
	if j.Claim == nil || j.Claim.Member.APIPort == 0 {
		return 6443
	}

	return j.Claim.Member.APIPort
}

func newArtifacts(ordered []*wire.Artifact) []Artifact {
	artifacts := make([]Artifact, len(ordered))
	for index, artifact := range ordered {
		artifacts[index] = Artifact{Name: artifact.GetName(), Digest: artifact.GetDigest(), Size: artifact.GetSize()}
	}

	return artifacts
}
