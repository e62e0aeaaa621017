package core

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// BlindGrace is how long a Machine keeps its Node's last conditions while the cluster does not answer.
const BlindGrace = 5 * time.Minute

// machinePass is what one pass over a Machine knows. All but the Machine and its Cluster may be nil.
type machinePass struct {
	*Core

	api            store.Writer
	machine        draft
	cluster        *clusterv1.Cluster
	infrastructure *provided
	bootstrap      *v1alpha1.NodeBootstrap
	remote         *fleet.Cluster
	node           *fleet.Node
}

func (c *Core) reconcileMachine(api store.Writer, name string) {
	machine := store.Get[clusterv1.Machine](c.Store, name)
	if machine == nil {
		return
	}

	// Without its Cluster, core does nothing for a Machine, and does not let it go either.
	cluster := store.Get[clusterv1.Cluster](c.Store, machine.Spec.ClusterName)
	if cluster == nil || reconcile.Paused(cluster, machine) {
		return
	}

	pass := machinePass{
		Core: c, api: api, machine: draft{Machine: machine}, cluster: cluster, remote: c.workload(cluster),
		infrastructure: c.infrastructureOf(machine),
		bootstrap:      store.Get[v1alpha1.NodeBootstrap](c.Store, machine.Spec.Bootstrap.ConfigRef.Name),
	}

	if pass.infrastructure != nil {
		adopt(api, pass.infrastructure.Object, machine, "Machine")
	}

	adopt(api, pass.bootstrap, machine, "Machine")
	pass.followProviders()
	pass.followNode()

	if reconcile.Deleting(machine) {
		pass.machine.set(clusterv1.MachineDeletingCondition, metav1.ConditionTrue, pass.delete())
	}

	if updating(machine) {
		c.followUpdate(name)
	}

	pass.summarise()
	pass.machine.store(api)
}

func (p *machinePass) followProviders() {
	machine, infrastructure := &p.machine, p.infrastructure

	if p.bootstrap != nil && p.bootstrap.Status.Initialization.DataSecretCreated && machine.Spec.Bootstrap.DataSecretName == nil {
		machine.edit().Spec.Bootstrap.DataSecretName = new(p.bootstrap.Status.DataSecretName)
	}

	if infrastructure == nil {
		machine.set(clusterv1.MachineInfrastructureReadyCondition, metav1.ConditionFalse, clusterv1.MachineInfrastructureDoesNotExistReason)

		return
	}

	if ready := meta.FindStatusCondition(infrastructure.status.Conditions, v1alpha1.ReadyCondition); ready != nil {
		machine.set(clusterv1.MachineInfrastructureReadyCondition, ready.Status, ready.Reason)
	}

	differs := machine.Spec.ProviderID != infrastructure.providerID || machine.Status.FailureDomain != infrastructure.status.FailureDomain
	if differs && infrastructure.status.Initialization.Provisioned && !reconcile.Deleting(infrastructure) {
		edited := machine.edit()
		edited.Spec.ProviderID, edited.Status.FailureDomain = infrastructure.providerID, infrastructure.status.FailureDomain
		edited.Status.Initialization.InfrastructureProvisioned = new(true)
	}
}

var nodeReasons = map[corev1.ConditionStatus]string{
	corev1.ConditionTrue:    clusterv1.MachineNodeReadyReason,
	corev1.ConditionFalse:   clusterv1.MachineNodeNotReadyReason,
	corev1.ConditionUnknown: clusterv1.MachineNodeReadyUnknownReason,
}

func (p *machinePass) followNode() {
	machine := &p.machine
	set := func(status metav1.ConditionStatus, reason string) {
		machine.set(clusterv1.MachineNodeReadyCondition, status, reason)
	}

	if p.remote != nil {
		if index := slices.IndexFunc(p.remote.Nodes, func(node *fleet.Node) bool { return node.ProviderID == machine.Spec.ProviderID }); index >= 0 {
			p.node = p.remote.Nodes[index]
		}
	}

	switch blindSince := p.blindSince[p.cluster.Name]; {
	case p.node != nil:
		if !machine.Status.NodeRef.IsDefined() {
			machine.edit().Status.NodeRef.Name = p.node.Host.Name
		}

		set(metav1.ConditionStatus(p.node.Ready), nodeReasons[p.node.Ready])
	case p.remote != nil && machine.Status.NodeRef.IsDefined():
		set(metav1.ConditionFalse, clusterv1.MachineNodeDeletedReason)
	case blindSince.IsZero():
		set(metav1.ConditionUnknown, clusterv1.MachineNodeInspectionFailedReason)
	case p.Loop.Since(blindSince) >= BlindGrace:
		set(metav1.ConditionUnknown, clusterv1.MachineNodeConnectionDownReason)
	default:
		p.after(MachineActor, machine.Name, BlindGrace-p.Loop.Since(blindSince))
	}
}

func (p *machinePass) summarise() {
	machine := &p.machine
	status, reason := metav1.ConditionFalse, clusterv1.MachineNotReadyReason

	if !reconcile.Deleting(machine) && p.bootstrap != nil && meta.IsStatusConditionTrue(p.bootstrap.Status.Conditions, v1alpha1.ReadyCondition) &&
		machine.is(clusterv1.MachineInfrastructureReadyCondition, metav1.ConditionTrue) &&
		machine.is(clusterv1.MachineNodeReadyCondition, metav1.ConditionTrue) &&
		!machine.is(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionFalse) {
		status, reason = metav1.ConditionTrue, clusterv1.MachineReadyReason
	}

	machine.set(clusterv1.MachineReadyCondition, status, reason)
	machine.set(clusterv1.MachineAvailableCondition, status, reason)
}
