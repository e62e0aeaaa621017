package overview

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/revision"
)

const machineNotReadyReason = "MachineNotReady"

// Pool is a control plane or a MachineDeployment.
type Pool struct {
	Name string `json:"name"`
	// Object names the ControlPlane or the MachineDeployment.
	Object  string `json:"object"`
	Version string `json:"version"`
	Desired int32  `json:"desired"`
	Current int32  `json:"current"`
	Ready   int32  `json:"ready"`
	// Settled is true when there are as many machines as desired, and each has come as far as it can.
	// One that lingers does not count.
	Settled bool `json:"settled"`
	// Wait is why machines are not being made.
	Wait string `json:"wait,omitempty"`
	// Config is why the rollout of its node configuration is halted, blocked or degraded.
	Config string `json:"config,omitempty"`
	Repair Repair `json:"repair"`
	// Autoscaling is nil for a pool of a fixed size.
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`
}

// PoolName returns the name of the pool that a MachineDeployment is.
func PoolName(cluster, deployment string) string { return strings.TrimPrefix(deployment, cluster+"-") }

// Pool returns the pool of that name, or nil.
func (c *Cluster) Pool(name string) *Pool {
	for i := range c.Pools {
		if c.Pools[i].Name == name {
			return &c.Pools[i]
		}
	}

	return nil
}

// LacksHosts reports whether all of a pool's machines run but for some that no host fits.
func (c *Cluster) LacksHosts(pool string) (lacks bool) {
	for _, machine := range c.Machines {
		switch {
		case machine.Pool != pool || machine.Lingers:
		case machine.State == v1alpha1.WaitingForHostReason:
			lacks = true
		case machine.State != Running || machine.Stage != "" && machine.Stage != v1alpha1.MemberVoting:
			return false
		}
	}

	return lacks
}

func (o *Objects) controlPlanePool(machines []Machine) Pool {
	controlPlane := o.ControlPlane
	machineLabels := labels.Set{v1alpha1.PoolLabel: v1alpha1.ControlPlanePool, clusterv1.MachineControlPlaneLabel: ""}

	pool := Pool{
		Name: v1alpha1.ControlPlanePool, Object: controlPlane.Name,
		Version: cmp.Or(controlPlane.Status.Version, controlPlane.Spec.Version), Desired: ptr.Deref(controlPlane.Spec.Replicas, 1),
		Repair: o.repair(v1alpha1.ControlPlanePool, labels.Merge(controlPlane.Spec.MachineTemplate.ObjectMeta.Labels, machineLabels)),
		Config: o.configTrouble(revision.ControlPlanePoolName(o.Cluster.Name)),
	}

	pool.count(machines)
	pool.Settled = pool.Settled && atRest(controlPlane)

	return pool
}

// atRest reports whether the control plane has no change of members left to make for its present spec.
func atRest(controlPlane *v1alpha1.ControlPlane) bool {
	ready := meta.FindStatusCondition(controlPlane.Status.Conditions, v1alpha1.ReadyCondition)
	changing := slices.ContainsFunc(controlPlane.Spec.Membership.Members, func(member v1alpha1.Member) bool {
		return member.Stage != v1alpha1.MemberVoting && member.Stage != v1alpha1.MemberRemoved
	})

	if ready == nil || ready.ObservedGeneration < controlPlane.Generation || changing {
		return false
	}

	// A Node that only lacks the user's pod network has come as far as it can, which its machine tells.
	return ready.Status == metav1.ConditionTrue || ready.Reason == machineNotReadyReason
}

func (o *Objects) workerPool(deployment *clusterv1.MachineDeployment, machines []Machine) Pool {
	name := PoolName(o.Cluster.Name, deployment.Name)
	machineLabels := labels.Merge(deployment.Spec.Template.Labels, labels.Set{clusterv1.MachineDeploymentNameLabel: deployment.Name})

	pool := Pool{
		Name: name, Object: deployment.Name,
		Version: deployment.Spec.Template.Spec.Version, Desired: ptr.Deref(deployment.Spec.Replicas, 0),
		Wait: o.blocked(deployment), Repair: o.repair(name, machineLabels), Config: o.configTrouble(deployment.Name),
		Autoscaling: o.autoscaling(deployment, machines),
	}
	pool.Repair.Stopped = cmp.Or(pool.Repair.Stopped, o.blockedRepair(name, deployment.Name))
	pool.count(machines)

	return pool
}

// Troubles says what holds up the pool's machines, and its configuration.
func (p Pool) Troubles() string { return strings.TrimSpace(p.Wait + "\n" + p.Config) }

func (p *Pool) count(machines []Machine) {
	var (
		arrived, lingering int32
		ailing             bool
	)

	for _, machine := range machines {
		if machine.Pool != p.Name {
			continue
		}

		p.Current++
		ailing = ailing || machine.Ails()

		switch {
		case machine.Lingers:
			lingering++
		case machine.Pool == v1alpha1.ControlPlanePool && machine.Stage != v1alpha1.MemberVoting:
		case machine.State == Running:
			p.Ready++
			arrived++
		case machine.State == NeedsNetwork:
			arrived++
		}
	}

	p.Settled = p.Current-lingering == p.Desired && arrived == p.Desired

	if p.Autoscaling != nil {
		p.Autoscaling.arrived, p.Autoscaling.ailing = arrived, ailing
	}
}

// blocked returns what Cluster API says keeps it from making a pool's machines. Only a MachineSet tells of a failed preflight check.
func (o *Objects) blocked(deployment *clusterv1.MachineDeployment) string {
	const word = "blocked"

	if said := message(deployment.Status.Conditions, clusterv1.MachineDeploymentScalingUpCondition); strings.Contains(said, word) {
		return said
	}

	for i := range o.MachineSets.Items {
		set := &o.MachineSets.Items[i]

		// An old set whose templates are gone says that it would be blocked, though it is to make no machine.
		growing := meta.IsStatusConditionTrue(set.Status.Conditions, clusterv1.MachineSetScalingUpCondition)
		if !growing || set.Labels[clusterv1.MachineDeploymentNameLabel] != deployment.Name {
			continue
		}

		if said := message(set.Status.Conditions, clusterv1.MachineSetScalingUpCondition); strings.Contains(said, word) {
			return said
		}
	}

	return ""
}
