package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NodeConfig is a fragment of host configuration. A pool's fragments merge in the order of their
// names, and the later one wins for each path, unit or key.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Pools",type=string,JSONPath=`.spec.pools`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeConfigSpec `json:"spec"`
}

// NodeConfigList is a list of NodeConfigs.
//
// +kubebuilder:object:root=true
type NodeConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeConfig `json:"items"`
}

// EgressName names the NodeConfig that `cluster create` makes of a proxy and extra authorities, and the Secret of a proxy
// with a password. It sorts before the usual names, so that those win.
func EgressName(cluster string) string { return "00-" + cluster + "-egress" }

// NodeConfigSpec says which hosts get what.
type NodeConfigSpec struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName"`

	// Pools are named without their cluster: workers, control-plane. Empty means every pool.
	// +optional
	// +listType=atomic
	Pools []string `json:"pools,omitempty"`

	NodeSettings `json:",inline"`
}

// NodeSettings is the content of a fragment.
type NodeSettings struct {
	// +optional
	// +listType=atomic
	Files []File `json:"files,omitempty"`

	// +optional
	// +listType=atomic
	Units []Unit `json:"units,omitempty"`

	// Sysctls are set at once and at every boot.
	// +optional
	Sysctls map[string]Scalar `json:"sysctls,omitempty"`

	// KernelModules are loaded at once and at every boot.
	// +optional
	// +listType=atomic
	KernelModules []KernelModule `json:"kernelModules,omitempty"`

	// +optional
	// +listType=atomic
	SSHAuthorizedKeys []AuthorizedKeys `json:"sshAuthorizedKeys,omitempty"`

	// Kubelet holds fields of the kubelet's configuration file. They win over those that the node joined with.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Kubelet *runtime.RawExtension `json:"kubelet,omitempty"`

	// +optional
	// +listType=atomic
	RegistryMirrors []RegistryMirror `json:"registryMirrors,omitempty"`

	// Proxy is the one through which containerd pulls images. An empty one overrides an earlier fragment's.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`

	// ExtraCAs are certificates, in PEM, that containerd trusts beside the system's and those of other fragments.
	// +optional
	ExtraCAs string `json:"extraCAs,omitempty"`

	// OnChange says what a change to the fragment's files needs. In a fragment without files it covers all the rest.
	// +optional
	OnChange OnChange `json:"onChange,omitzero"`

	// Check has to pass before a node counts as updated.
	// +optional
	Check *Check `json:"check,omitempty"`
}

// File is a regular file. It has one of content, data and contentFrom.
type File struct {
	// Path is absolute. Missing folders are made.
	Path string `json:"path"`

	// Mode is octal, in quotes: "0600". The default is "0644", and "0600" for content from a Secret.
	// +optional
	Mode *Scalar `json:"mode,omitempty"`

	// Owner is USER or USER:GROUP, by name or number. The default is root.
	// +optional
	Owner *Scalar `json:"owner,omitempty"`

	// +optional
	Content *string `json:"content,omitempty"`

	// Data is the content in base64, for what is not text.
	// +optional
	Data []byte `json:"data,omitempty"`

	// +optional
	ContentFrom *ContentSource `json:"contentFrom,omitempty"`
}

// ContentSource says where a file's content is kept.
type ContentSource struct {
	SecretKeyRef SecretKey `json:"secretKeyRef"`
}

// SecretKey is one key of a Secret in the same namespace.
type SecretKey struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
}

// Unit is a systemd unit, or additions to one that the host has.
type Unit struct {
	// Name has the unit's type at its end: scratch.service.
	Name string `json:"name"`

	// Enabled true runs the unit now and at boot, and false does neither. Unset leaves that as it is.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// +optional
	Content string `json:"content,omitempty"`

	// +optional
	// +listType=atomic
	DropIns []DropIn `json:"dropIns,omitempty"`
}

// DropIn is a file that adds to a unit.
type DropIn struct {
	// Name ends in .conf.
	Name    string `json:"name"`
	Content string `json:"content"`
}

// KernelModule is a module to load.
type KernelModule struct {
	Name string `json:"name"`

	// Options are its parameters, as KEY=VALUE. Changing them drains and reboots the node.
	// +optional
	// +listType=atomic
	Options []string `json:"options,omitempty"`
}

// AuthorizedKeys are added to a user's ~/.ssh/authorized_keys. Keys that others put there stay.
type AuthorizedKeys struct {
	// User must exist on the host.
	User string `json:"user"`

	// +listType=atomic
	Keys []string `json:"keys"`
}

// RegistryMirror sends containerd to other servers before a registry itself.
type RegistryMirror struct {
	// Registry is a host with an optional port, such as docker.io, or _default for all that have no entry.
	Registry string `json:"registry"`

	// Endpoints are URLs, tried in order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	Endpoints []string `json:"endpoints"`

	// CAFile is the path, on the host, of the certificates that the endpoints are checked against.
	// +optional
	CAFile string `json:"caFile,omitempty"`
}

// Proxy is an HTTP proxy. It has one of url and urlFrom.
type Proxy struct {
	// URL has a port and no password: http://proxy.example.com:3128.
	// +optional
	URL string `json:"url,omitempty"`

	// URLFrom is for a URL with a password.
	// +optional
	URLFrom *ContentSource `json:"urlFrom,omitempty"`

	// NoProxy lists names, domains and networks to reach directly. Hostler adds the cluster's own.
	// +optional
	// +listType=atomic
	NoProxy []string `json:"noProxy,omitempty"`
}

// OnChange is what it takes for a change to have its effect.
type OnChange struct {
	// Reload names units.
	// +optional
	// +listType=atomic
	Reload []string `json:"reload,omitempty"`

	// Restart names units.
	// +optional
	// +listType=atomic
	Restart []string `json:"restart,omitempty"`

	// Drain moves the node's pods away first.
	// +optional
	Drain bool `json:"drain,omitempty"`

	// Reboot drains the node and reboots it. A new machine is not rebooted.
	// +optional
	Reboot bool `json:"reboot,omitempty"`

	// RebootBeforeJoin is Reboot, and also reboots a new machine before it joins. It is for what only a boot reads.
	// +optional
	RebootBeforeJoin bool `json:"rebootBeforeJoin,omitempty"`
}

// Check is a program that runs as root on the host, with no shell. It is repeated until it exits with 0, or the pool's time is up.
type Check struct {
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	Command []string `json:"command"`
}
