package overview

import (
	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// AWS is where a cluster is, as commands show it.
type AWS struct {
	Region  v1alpha1.AWSRegion `json:"region"`
	VPC     string             `json:"vpc,omitempty"`
	Bastion string             `json:"bastion,omitempty"`
	// ClusterTag is the name to give a cloud controller.
	ClusterTag string `json:"clusterTag,omitempty"`
}

// Instance is a machine's, as commands show it.
type Instance struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Zone string `json:"zone"`
	Spot bool   `json:"spot,omitempty"`
}

func (o *Objects) aws() *AWS {
	site := o.EC2Cluster
	if site == nil {
		return nil
	}

	summary := &AWS{Region: site.Spec.Region, VPC: site.Status.VPCID, Bastion: site.Status.BastionAddress}
	if site.Spec.Record != nil {
		summary.ClusterTag = site.Spec.Record.ClusterTag
	}

	return summary
}

func (o *Objects) awsWaits() []string {
	conditions := o.EC2Cluster.Status.Conditions

	waits := []string{reconcile.WaitOf(conditions, v1alpha1.ReadyCondition).Message}
	if !reconcile.Deleting(o.Cluster) {
		waits = append(waits, reconcile.WaitOf(conditions, v1alpha1.BalancedCondition).Message)
	}

	return waits
}

func instanceOf(machine *v1alpha1.EC2Machine) *Instance {
	launch := machine.Spec.Launch
	if launch == nil || machine.Spec.InstanceID == "" {
		return nil
	}

	return &Instance{ID: machine.Spec.InstanceID, Type: launch.InstanceType.Name, Zone: launch.Zone, Spot: launch.Spot}
}
