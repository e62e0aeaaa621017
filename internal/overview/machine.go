package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Running is the state of a machine whose Node is ready.
const Running = "Running"

const incomplete = "Incomplete"

const awaitsNetwork = "waiting for the pod network"

// setbacks are the reasons of a machine's infrastructure that become its state, and that make it ail.
var setbacks = []string{v1alpha1.HostLostReason, v1alpha1.HostGoneReason, v1alpha1.HostFailingReason, v1alpha1.RetryingReason}

// Machine is a machine as commands show it.
type Machine struct {
	Name    string `json:"name"`
	Pool    string `json:"pool"`
	Host    string `json:"host,omitempty"`
	Address string `json:"address,omitempty"`
	State   string `json:"state"`
	// Version is the one that its node runs, or will.
	Version string `json:"version,omitempty"`
	// Detail says what it is doing, or waiting for.
	Detail   string    `json:"detail,omitempty"`
	Instance *Instance `json:"instance,omitempty"`
	// Stage is how far a control plane machine has come as a member of etcd.
	Stage v1alpha1.MemberStage `json:"stage,omitempty"`
	// Lingers says that the machine has left its cluster, and stays only because its host is away and cannot confirm clean-up.
	Lingers bool `json:"lingers,omitempty"`
}

// parts are the objects behind one Machine. All but the Machine may be nil.
type parts struct {
	machine     *clusterv1.Machine
	hostMachine *v1alpha1.HostMachine
	ec2Machine  *v1alpha1.EC2Machine
	bootstrap   *v1alpha1.NodeBootstrap
	host        *v1alpha1.Host
	stage       v1alpha1.MemberStage
	// ownNetwork is true if the cluster's user is to install the pod network.
	ownNetwork bool
}

func (o *Objects) machines() []Machine {
	hostMachines, bootstraps, hosts := ByName(o.HostMachines.Items), ByName(o.Bootstraps.Items), ByName(o.Hosts.Items)
	ec2Machines, instances, machines := ByName(o.EC2Machines.Items), map[string]*v1alpha1.Host{}, []Machine{}

	for _, host := range hosts {
		if host.IsInstance() && host.Spec.Claim.ProviderID != "" {
			instances[host.Spec.Claim.ID] = host
		}
	}

	for i := range o.Machines.Items {
		machine := &o.Machines.Items[i]
		summary := Machine{Name: machine.Name, Pool: PoolName(o.Cluster.Name, machine.Labels[clusterv1.MachineDeploymentNameLabel])}
		found := parts{
			machine:     machine,
			hostMachine: hostMachines[reconcile.NameIn(machine.Spec.InfrastructureRef, v1alpha1.HostMachineKind)],
			ec2Machine:  ec2Machines[reconcile.NameIn(machine.Spec.InfrastructureRef, v1alpha1.EC2MachineKind)],
			bootstrap:   bootstraps[reconcile.NameIn(machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind)],
			ownNetwork:  o.ControlPlane != nil && o.ControlPlane.Spec.CNI == v1alpha1.CNINone,
		}

		if reconcile.IsControlPlane(machine) {
			summary.Pool = v1alpha1.ControlPlanePool

			if o.ControlPlane != nil {
				found.stage = o.ControlPlane.StageOf(machine)
			}
		}

		if holder := found.hostMachine; holder != nil && holder.Spec.ProviderID != "" && holder.Spec.Claim != nil {
			summary.Host = holder.Spec.Claim.HostName

			if host := hosts[summary.Host]; host != nil && host.Spec.Claim != nil && host.Spec.Claim.ID == holder.Spec.Claim.ID {
				found.host, summary.Address = host, host.Address()
			}
		}

		if holder := found.ec2Machine; holder != nil && holder.Spec.Launch != nil {
			if summary.Instance, found.host = instanceOf(holder), instances[holder.Spec.Launch.ID]; found.host != nil {
				summary.Host, summary.Address = found.host.Name, found.host.Address()
			}
		}

		summary.State, summary.Detail = found.state()
		summary.Stage, summary.Lingers, summary.Version = found.stage, found.lingers(), found.version()
		machines = append(machines, summary)
	}

	rank := map[bool]int{true: 0, false: 1}

	slices.SortFunc(machines, func(a, b Machine) int {
		return cmp.Or(rank[a.Pool == v1alpha1.ControlPlanePool]-rank[b.Pool == v1alpha1.ControlPlanePool], strings.Compare(a.Name, b.Name))
	})

	return machines
}

// ByName indexes objects.
func ByName[T any, P reconcile.Object[T]](items []T) map[string]P {
	named := make(map[string]P, len(items))
	for i := range items {
		named[P(&items[i]).GetName()] = &items[i]
	}

	return named
}

func (p parts) state() (state, detail string) {
	var infrastructure, bootstrap reconcile.Wait

	if p.hostMachine != nil {
		infrastructure = reconcile.WaitOf(p.hostMachine.Status.Conditions, v1alpha1.ReadyCondition)
	} else if p.ec2Machine != nil {
		infrastructure = reconcile.WaitOf(p.ec2Machine.Status.Conditions, v1alpha1.ReadyCondition)
	}

	if p.bootstrap != nil {
		bootstrap = reconcile.WaitOf(p.bootstrap.Status.Conditions, v1alpha1.ReadyCondition)
	}

	switch {
	case reconcile.Deleting(p.machine) && (p.host != nil && p.host.Spec.Claim.Release || p.ec2Machine != nil && reconcile.Deleting(p.ec2Machine)):
		return Deleting, infrastructure.Message
	case reconcile.Deleting(p.machine):
		return Deleting, Deletion(p.machine)
	case p.stage == v1alpha1.MemberLeaving:
		return string(p.stage), cmp.Or(turn(p.machine), "giving up the endpoint and its place in etcd")
	case p.lacks(clusterv1.MachineInfrastructureReadyCondition):
		return incomplete, "Its " + p.machine.Spec.InfrastructureRef.Kind + " is gone. Delete the Machine."
	case p.lacks(clusterv1.MachineBootstrapConfigReadyCondition) && !p.machine.Status.NodeRef.IsDefined():
		return incomplete, "Its " + p.machine.Spec.Bootstrap.ConfigRef.Kind + " is gone. Delete the Machine."
	case p.host == nil && p.hostMachine == nil && p.ec2Machine == nil && p.machine.Status.NodeRef.IsDefined():
		return p.nodeState()
	case p.host == nil && (infrastructure.Done() || infrastructure.Reason == reconcile.WaitingForMachine):
		return "Pending", ""
	case infrastructure.Reason == v1alpha1.WaitingForHostReason:
		return infrastructure.Reason, "no free host fits"
	case p.host != nil && p.host.Status.Connection != nil && configFailure(p.host) != "":
		return ConfigFailing, configFailure(p.host)
	case p.host == nil, slices.Contains(setbacks, infrastructure.Reason), infrastructure.Reason == v1alpha1.InstanceLostReason:
		return infrastructure.Reason, infrastructure.Message
	}

	switch phase := p.host.ClaimPhase(); {
	case phase == v1alpha1.WorkBootstrapped && p.host.Spec.Claim.Upgrade != nil && p.host.Spec.Claim.Upgrade.Order != "":
		return Upgrading, p.host.Status.Work.Step
	case phase == v1alpha1.WorkBootstrapped && p.host.Status.Work.Step != "":
		state, _ = p.nodeState()

		return state, p.host.Status.Work.Step
	case phase == v1alpha1.WorkBootstrapped:
		return p.nodeState()
	case phase == v1alpha1.WorkInstalled && p.stage == v1alpha1.MemberWaiting:
		return "Waiting", cmp.Or(bootstrap.Message, "for its turn to join")
	case phase == v1alpha1.WorkInstalled || bootstrap.Reason == "MissingBundle":
		return "Waiting", bootstrap.Message
	case phase == "":
		return "Claimed", ""
	default:
		return string(phase), p.host.Status.Work.Step
	}
}

func (p parts) version() string {
	if p.host == nil {
		return p.machine.Spec.Version
	}

	return cmp.Or(p.host.Software().Version, p.machine.Spec.Version)
}

// Ails reports whether a machine is neither in order nor on its way in or out.
func (m Machine) Ails() bool {
	return m.State == NotReady && m.Detail != awaitsNetwork || m.State == incomplete || m.State == ConfigFailing || slices.Contains(setbacks, m.State)
}

// Progress sums the machine up for one who follows an upgrade.
func (m Machine) Progress() string {
	return strings.TrimSuffix(m.Version+", "+m.State+": "+m.Detail, ": ")
}

// Lingering says why a machine that lingers does, and what ends it.
func (m Machine) Lingering() string {
	return fmt.Sprintf("The Machine %s has left the cluster, and lingers only because %s cannot confirm its clean-up. "+
		"If that host is gone for good, run `hostler host remove %[2]s --force`.", m.Name, m.Host)
}

func (p parts) lingers() bool {
	return reconcile.Deleting(p.machine) && p.host != nil && p.host.Spec.Claim.Release && !p.host.Released() && p.host.Status.Connection == nil
}

// Deletion says what the deletion of a Machine waits for. Where that is a turn, Cluster API names only a hook.
func Deletion(machine *clusterv1.Machine) string {
	return cmp.Or(turn(machine), message(machine.Status.Conditions, clusterv1.MachineDeletingCondition))
}

func turn(machine *clusterv1.Machine) string {
	return reconcile.WaitOf(machine.Status.Conditions, v1alpha1.TurnGrantedCondition).Message
}

// lacks reports whether Cluster API cannot find the part of the machine that a condition is about.
func (p parts) lacks(conditionType string) bool {
	condition := meta.FindStatusCondition(p.machine.Status.Conditions, conditionType)

	return condition != nil && (condition.Reason == clusterv1.ObjectDoesNotExistReason || condition.Reason == clusterv1.ObjectDeletedReason)
}

func (p parts) nodeState() (state, detail string) {
	readiness := message(p.machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)
	etcd := reconcile.WaitOf(p.machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition)

	switch {
	case !p.machine.Status.NodeRef.IsDefined():
		return "Joining", "waiting for the Node to appear"
	case p.stage == v1alpha1.MemberVoting && !etcd.Done():
		return NotReady, etcd.Message
	case meta.IsStatusConditionTrue(p.machine.Status.Conditions, clusterv1.MachineNodeReadyCondition):
		if p.host != nil && p.host.Status.Connection == nil {
			return Running, "the agent is not connected"
		}

		return Running, ""
	case p.ownNetwork && strings.Contains(readiness, "NetworkPluginNotReady"):
		return NeedsNetwork, "the Node is Ready once you install a pod network"
	case strings.Contains(readiness, "NetworkPluginNotReady"):
		return NotReady, awaitsNetwork
	default:
		return NotReady, readiness
	}
}

func message(conditions []metav1.Condition, conditionType string) string {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil {
		return strings.TrimPrefix(condition.Message, "* ")
	}

	return ""
}
