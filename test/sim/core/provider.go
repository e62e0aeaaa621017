package core

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
)

// provided is what the contract shows of a HostMachine or an EC2Machine.
type provided struct {
	client.Object

	providerID string
	status     *v1alpha1.MachineStatus
}

// site is the same for a HostCluster or an EC2Cluster. Its object may be nil.
type site struct {
	object      client.Object
	provisioned bool
	endpoint    clusterv1.APIEndpoint
	zones       []clusterv1.FailureDomain
}

// infrastructureOf returns nil if the object is missing, as does templateOf.
func (c *Core) infrastructureOf(machine *clusterv1.Machine) *provided {
	name := machine.Spec.InfrastructureRef.Name

	if own := store.Get[v1alpha1.HostMachine](c.Store, name); own != nil {
		return &provided{own, own.Spec.ProviderID, &own.Status}
	}

	if own := store.Get[v1alpha1.EC2Machine](c.Store, name); own != nil {
		return &provided{own, own.Spec.ProviderID, &own.Status}
	}

	return nil
}

func (c *Core) templateOf(pool *clusterv1.MachineDeployment) client.Object {
	name := pool.Spec.Template.Spec.InfrastructureRef.Name

	if template := store.Get[v1alpha1.HostMachineTemplate](c.Store, name); template != nil {
		return template
	}

	if template := store.Get[v1alpha1.EC2MachineTemplate](c.Store, name); template != nil {
		return template
	}

	return nil
}

func (c *Core) siteOf(cluster *clusterv1.Cluster) site {
	name := cluster.Spec.InfrastructureRef.Name

	if own := store.Get[v1alpha1.HostCluster](c.Store, name); own != nil {
		return site{object: own, provisioned: own.Status.Initialization.Provisioned, endpoint: own.Spec.ControlPlaneEndpoint}
	}

	if own := store.Get[v1alpha1.EC2Cluster](c.Store, name); own != nil {
		return site{own, own.Status.Initialization.Provisioned, own.Spec.ControlPlaneEndpoint, own.Status.FailureDomains}
	}

	return site{}
}

// stamp makes a machine's infrastructure from a template, and returns how to refer to it.
func stamp(api store.Writer, template client.Object, named metav1.ObjectMeta) clusterv1.ContractVersionedObjectReference {
	if hosts, own := template.(*v1alpha1.HostMachineTemplate); own {
		store.Create(api, &v1alpha1.HostMachine{ObjectMeta: named, Spec: v1alpha1.HostMachineSpec{HostMachineSettings: hosts.Spec.Template.Spec}})

		return reconcile.Reference(v1alpha1.HostMachineKind, named.Name)
	}

	settings := template.(*v1alpha1.EC2MachineTemplate).Spec.Template.Spec
	store.Create(api, &v1alpha1.EC2Machine{ObjectMeta: named, Spec: v1alpha1.EC2MachineSpec{EC2MachineSettings: settings}})

	return reconcile.Reference(v1alpha1.EC2MachineKind, named.Name)
}
