// Package v1alpha1 holds Hostler's kinds. They meet the Cluster API contract v1beta2.
//
// +kubebuilder:object:generate=true
// +groupName=hostler.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind here.
var GroupVersion = schema.GroupVersion{Group: "hostler.dev", Version: "v1alpha1"}

// AddToScheme registers every kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Bundle{}, &BundleList{},
		&ControlPlane{}, &ControlPlaneList{},
		&ControlPlaneTemplate{}, &ControlPlaneTemplateList{},
		&DisruptionBudget{}, &DisruptionBudgetList{},
		&EC2Cluster{}, &EC2ClusterList{},
		&EC2ClusterTemplate{}, &EC2ClusterTemplateList{},
		&EC2Machine{}, &EC2MachineList{},
		&EC2MachineTemplate{}, &EC2MachineTemplateList{},
		&EtcdSnapshot{}, &EtcdSnapshotList{},
		&Host{}, &HostList{},
		&HostCluster{}, &HostClusterList{},
		&HostClusterTemplate{}, &HostClusterTemplateList{},
		&HostMachine{}, &HostMachineList{},
		&HostMachineTemplate{}, &HostMachineTemplateList{},
		&NodeBootstrap{}, &NodeBootstrapList{},
		&NodeBootstrapTemplate{}, &NodeBootstrapTemplateList{},
		&NodeConfig{}, &NodeConfigList{},
		&NodeConfigPool{}, &NodeConfigPoolList{},
		&NodeConfigRevision{}, &NodeConfigRevisionList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)

	return nil
}
