package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeConfigRevision is the merge of a pool's fragments, named by its content. Hostler makes it.
// What hosts are sent, with the content of any Secrets, is in a Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.poolName`
// +kubebuilder:printcolumn:name="Fragments",type=string,JSONPath=`.spec.fragments[*].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeConfigRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeConfigRevisionSpec `json:"spec"`
}

// NodeConfigRevisionList is a list of NodeConfigRevisions.
//
// +kubebuilder:object:root=true
type NodeConfigRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeConfigRevision `json:"items"`
}

// NodeConfigRevisionSpec cannot be changed.
type NodeConfigRevisionSpec struct {
	// PoolName is the NodeConfigPool's.
	PoolName string `json:"poolName"`

	// Fragments lack whatever a later one overrides.
	// +optional
	// +listType=atomic
	Fragments []Fragment `json:"fragments,omitempty"`
}

// Fragment is what one NodeConfig gives to a revision.
type Fragment struct {
	Name string `json:"name"`

	NodeSettings `json:",inline"`

	// SecretFingerprints stand for the content that files take from Secrets, by path. They are keyed, so no guess can be tried against one.
	// +optional
	SecretFingerprints map[string]string `json:"secretFingerprints,omitempty"`
}
