package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Bundle says that the server can install one Kubernetes version on one architecture.
// The server keeps one in hostler-system for each bundle in its store.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Architecture",type=string,JSONPath=`.spec.architecture`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.source`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BundleSpec `json:"spec"`
}

// BundleList is a list of Bundles.
//
// +kubebuilder:object:root=true
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Bundle `json:"items"`
}

// BundleSpec lists a bundle's content.
type BundleSpec struct {
	Version      string `json:"version"`
	Architecture string `json:"architecture"`
	Source       string `json:"source"`
	// +listType=atomic
	Programs []Artifact `json:"programs"`
	// +listType=atomic
	CNIPlugins []Artifact `json:"cniPlugins"`
	// +listType=atomic
	Images []BundleImage `json:"images"`
}

// Artifact is a file that the gateway serves by its digest.
type Artifact struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// BundleImage is an image archive. Its name is the image's reference.
type BundleImage struct {
	Artifact `json:",inline"`

	// Component says what the image is for, such as etcd or pause.
	Component string `json:"component"`
}

// BundleName names the Bundle of a version and an architecture.
func BundleName(version, architecture string) string { return version + "-" + architecture }

// Image returns the reference of a component's image, or nothing if the bundle has none.
func (b *Bundle) Image(component string) string {
	for _, image := range b.Spec.Images {
		if image.Component == component {
			return image.Name
		}
	}

	return ""
}

// Tag returns the last part of that reference.
func (b *Bundle) Tag(component string) string {
	reference := b.Image(component)

	return reference[strings.LastIndex(reference, ":")+1:]
}
