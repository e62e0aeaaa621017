package v1alpha1

// Annotations and conditions of upgrades.
const (
	// UpgradeAnnotation on a ControlPlane or a MachineDeployment says how its machines get a new version: UpgradeInPlace or UpgradeReplace.
	// Without it, own hosts are upgraded in place, and any other machine is replaced.
	UpgradeAnnotation = "hostler.dev/upgrade"
	UpgradeInPlace    = "in-place"
	UpgradeReplace    = "replace"

	// NextVersionAnnotation on a MachineDeployment becomes its version once the control plane has that.
	NextVersionAnnotation = "hostler.dev/next-version"

	// HaltedUpgradeAnnotation on a Cluster is Hostler's own note of the order that has failed, and its host. It outlasts that host's Machine.
	HaltedUpgradeAnnotation = "hostler.dev/halted-upgrade"

	// RetryUpgradeAnnotation on a Cluster has a halted upgrade try again, each time that its value changes.
	RetryUpgradeAnnotation = "hostler.dev/retry-upgrade"

	// UpgradedCondition is false on a Cluster that has an upgrade under way, and says what that waits for. It is absent otherwise.
	UpgradedCondition = "Upgraded"

	// UpgradeHaltedReason says that an upgrade has failed on a host, and waits for a person.
	UpgradeHaltedReason = "UpgradeHalted"
)

// UpgradeRecord is a control plane's way from one version to the next. It goes once the add-ons have that version too.
type UpgradeRecord struct {
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`
	// +kubebuilder:validation:MaxLength=64
	From string `json:"from"`
	// +kubebuilder:validation:MaxLength=64
	To string `json:"to"`
	// Snapshot names the EtcdSnapshot that is taken first.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Snapshot string `json:"snapshot,omitempty"`
	// Started lets members change. From then on there is no way back.
	// +optional
	Started bool `json:"started,omitempty"`
}

// HostUpgrade asks a host to fetch a version's bundle, and later to change to it.
type HostUpgrade struct {
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version"`
	// Order lets the agent go ahead. It makes one try for each value.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Order string `json:"order,omitempty"`
	// AddOns makes that an order for the cluster's kube-proxy and CoreDNS, which disturbs no node.
	// +optional
	AddOns bool `json:"addOns,omitempty"`
}

// Software is what a node has of Kubernetes.
type Software struct {
	// Version is the one that it runs.
	Version string `json:"version"`
	// Images are those that were imported.
	// +optional
	// +listType=atomic
	Images []string `json:"images,omitempty"`

	// Fetched is a version whose bundle is ready on the host.
	// +optional
	Fetched string `json:"fetched,omitempty"`
	// FetchFailure is why a bundle or an image is not. The agent goes on trying.
	// +optional
	FetchFailure string `json:"fetchFailure,omitempty"`

	// Ended is the last order of an upgrade that the agent is finished with.
	// +optional
	Ended string `json:"ended,omitempty"`
	// Failure is why that one failed, with the end of the output.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// Software returns what the node of the host's current claim has. It is empty until there is such a node.
func (h *Host) Software() Software {
	if h.ClaimPhase() != WorkBootstrapped || h.Status.Work.Software == nil {
		return Software{}
	}

	return *h.Status.Work.Software
}
