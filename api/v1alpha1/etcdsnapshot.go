package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ScheduledLabel is on an EtcdSnapshot that its cluster's schedule made, and will delete. Remove it to keep the snapshot.
const ScheduledLabel = "hostler.dev/scheduled"

// SnapshotFailingReason is that of an EtcdSnapshot whose last try failed.
const SnapshotFailingReason = "Failing"

// EtcdSnapshot asks for a copy of a cluster's etcd, and says where that is kept. It outlives its cluster. Deleting it deletes the copy.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=`.spec.stored.size`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type EtcdSnapshot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EtcdSnapshotSpec `json:"spec"`
	// +optional
	Status EtcdSnapshotStatus `json:"status,omitzero"`
}

// EtcdSnapshotList is a list of EtcdSnapshots.
//
// +kubebuilder:object:root=true
type EtcdSnapshotList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []EtcdSnapshot `json:"items"`
}

// EtcdSnapshotSpec names the cluster. Hostler writes the rest.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.stored) || has(self.stored) && self.stored == oldSelf.stored && has(self.attempt) && self.attempt == oldSelf.attempt",message="a snapshot that is stored cannot change"
type EtcdSnapshotSpec struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change"
	ClusterName string `json:"clusterName"`

	// Attempt is stored before a host is asked, and fixes where the copy goes.
	// +optional
	Attempt *SnapshotAttempt `json:"attempt,omitempty"`

	// Stored is set once the copy is whole, verified and kept.
	// +optional
	Stored *StoredSnapshot `json:"stored,omitempty"`
}

// SnapshotAttempt is one try at a snapshot.
type SnapshotAttempt struct {
	// +kubebuilder:validation:Pattern=`^[a-z0-9]{1,63}$`
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`
	// Number counts the tries, from 1.
	Number int32       `json:"number"`
	Began  metav1.Time `json:"began"`

	// +kubebuilder:validation:MaxLength=253
	HostName string `json:"hostName"`
	// +kubebuilder:validation:MaxLength=63
	ClaimID string `json:"claimID"`

	// Lineage tells the cluster from another of the same name.
	// +kubebuilder:validation:MaxLength=512
	Lineage string `json:"lineage"`
	// Version is that of Kubernetes.
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version"`
	// S3 is unset for the server's own folder.
	// +optional
	S3 *S3Storage `json:"s3,omitempty"`

	// Receiving says that a gateway has taken the host's one upload.
	// +optional
	Receiving bool `json:"receiving,omitempty"`
	// Failure is why this try is given up.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Failure string `json:"failure,omitempty"`
}

// StoredSnapshot describes a file that etcdutl can restore.
type StoredSnapshot struct {
	// Location is a path on the server's machine, or an s3:// URL.
	// +kubebuilder:validation:MaxLength=4096
	Location string `json:"location"`
	// SHA256 is that of the whole file, in hex.
	// +kubebuilder:validation:MaxLength=64
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// EtcdSnapshotStatus says what a snapshot waits for.
type EtcdSnapshotStatus struct {
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NewEtcdSnapshot returns a request for a snapshot.
func NewEtcdSnapshot(namespace, cluster, name string) *EtcdSnapshot {
	return &EtcdSnapshot{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster}},
		Spec:       EtcdSnapshotSpec{ClusterName: cluster},
	}
}

// Awaited returns the attempt for which a host has yet to send its snapshot, or nil.
func (s *EtcdSnapshot) Awaited() *SnapshotAttempt {
	if attempt := s.Spec.Attempt; attempt != nil && attempt.Failure == "" && s.Spec.Stored == nil && s.DeletionTimestamp.IsZero() {
		return attempt
	}

	return nil
}

// SnapshotSettings say when a cluster's etcd is copied, and where to.
type SnapshotSettings struct {
	// Every is the time between scheduled snapshots, counted from the cluster's creation. 0s turns them off.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration('0s') || duration(self) >= duration('10s')",message="must be a time of at least 10s, such as 6h, or 0s for none"
	Every *metav1.Duration `json:"every,omitempty"`

	// Keep is how many scheduled snapshots stay. An old one goes only once a newer one is stored.
	// +optional
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Keep *int32 `json:"keep,omitempty"`

	// S3 takes the place of the server's own folder, for new snapshots.
	// +optional
	S3 *S3Storage `json:"s3,omitempty"`
}

// S3Storage is a bucket on AWS, or on a server that speaks its protocol.
type S3Storage struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9.]+[a-z0-9]$`
	Bucket string `json:"bucket"`
	// Prefix goes before each object's name.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][-A-Za-z0-9_.]*(/[A-Za-z0-9_][-A-Za-z0-9_.]*)*$`
	Prefix string `json:"prefix,omitempty"`
	// Endpoint is the URL of a server other than AWS's.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://[^/@?#\s]+/?$`
	Endpoint string `json:"endpoint,omitempty"`
	// +optional
	// +kubebuilder:default=us-east-1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9]*$`
	Region string `json:"region,omitempty"`
	// SecretName names a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`
}
