package view

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
)

// Cluster is one cluster's page. Its own pools, machines and waits take the place of the summary's.
type Cluster struct {
	overview.Cluster

	Namespace string    `json:"namespace"`
	Tone      Tone      `json:"tone"`
	Upgrade   *Upgrade  `json:"upgrade,omitempty"`
	Pools     []Pool    `json:"pools"`
	Machines  []Machine `json:"machines"`
	Waits     Waits     `json:"waits"`
}

// Machine is a machine with its steps.
type Machine struct {
	overview.Machine

	Tone  Tone   `json:"tone"`
	Steps []Step `json:"steps"`
}

// summary is a cluster's, with the objects behind it.
type summary struct {
	overview.Cluster

	objects *overview.Objects
	hosts   map[string]*v1alpha1.Host
	// onHost holds the machines by the names of their hosts.
	onHost map[string]*overview.Machine
}

func summarise(objects *overview.Objects) summary {
	s := summary{Cluster: objects.Summary(), objects: objects, hosts: overview.ByName(objects.Hosts.Items), onHost: map[string]*overview.Machine{}}

	for i := range s.Machines {
		if host := s.hostOf(s.Machines[i]); host != nil {
			s.onHost[host.Name] = &s.Machines[i]
		}
	}

	return s
}

// hostOf returns nil also if the host has gone on to another machine.
func (s summary) hostOf(machine overview.Machine) *v1alpha1.Host {
	if host := s.hosts[machine.Host]; host != nil && host.Spec.Claim.MachineName == machine.Name {
		return host
	}

	return nil
}

// ReadCluster returns nil if there is no such cluster.
func ReadCluster(ctx context.Context, reader client.Reader, key client.ObjectKey) (*Cluster, error) {
	objects, err := readObjects(ctx, reader, key)
	if objects == nil {
		return nil, err
	}

	s := summarise(objects)

	return &Cluster{
		Cluster: s.Cluster, Namespace: key.Namespace, Tone: clusterTone(s.Cluster), Upgrade: s.upgrade(),
		Pools: s.pools(), Machines: s.withSteps(s.Machines), Waits: gravest(s.waits()),
	}, nil
}

func readObjects(ctx context.Context, reader client.Reader, key client.ObjectKey) (*overview.Objects, error) {
	clusters, _, err := overview.ReadNamespace(ctx, reader, key.Namespace)

	if index := slices.IndexFunc(clusters, func(objects *overview.Objects) bool { return objects.Cluster.Name == key.Name }); index >= 0 {
		return clusters[index], nil
	}

	return nil, err
}

func (s summary) withSteps(machines []overview.Machine) []Machine {
	var (
		objects, bootstraps       = overview.ByName(s.objects.Machines.Items), overview.ByName(s.objects.Bootstraps.Items)
		hostMachines, ec2Machines = overview.ByName(s.objects.HostMachines.Items), overview.ByName(s.objects.EC2Machines.Items)
		updates                   = s.updates()
		shown                     = make([]Machine, len(machines))
	)

	for i, machine := range machines {
		object := objects[machine.Name]
		past := history{
			summary: machine, machine: object, host: s.hostOf(machine), update: updates[machine.Name], member: s.memberOf(object),
			bootstrap: bootstraps[object.Spec.Bootstrap.ConfigRef.Name],
		}

		switch holder := object.Spec.InfrastructureRef; holder.Kind {
		case v1alpha1.HostMachineKind:
			past.hostMachine = hostMachines[holder.Name]
		case v1alpha1.EC2MachineKind:
			past.ec2Machine = ec2Machines[holder.Name]
		}

		shown[i] = Machine{Machine: machine, Tone: machineTone(machine), Steps: past.steps()}
	}

	return shown
}

// memberOf returns nil for a worker.
func (s summary) memberOf(machine *clusterv1.Machine) *v1alpha1.Member {
	if s.objects.ControlPlane == nil {
		return nil
	}

	members := s.objects.ControlPlane.Spec.Membership.Members
	if index := slices.IndexFunc(members, func(member v1alpha1.Member) bool { return member.Is(machine) }); index >= 0 {
		return &members[index]
	}

	return nil
}
