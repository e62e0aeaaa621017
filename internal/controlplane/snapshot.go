package controlplane

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/recovery"
	"hostler.dev/hostler/internal/versions"
)

// Snapshot is what one decision knows.
type Snapshot struct {
	Now          time.Time
	ControlPlane *v1alpha1.ControlPlane
	// Cluster is nil until one has adopted the ControlPlane.
	Cluster *clusterv1.Cluster
	// Site is read until init is committed. It is nil if it is missing, or the infrastructure is another provider's.
	Site *v1alpha1.HostCluster

	Members Members
	// Strays are the ControlPlane's Machines that its record lacks. They have no stage.
	Strays Members
	View   View
	Budget disruption.Budget

	// Recovery is set while there is a request for one that has no answer.
	Recovery *recovery.Plan

	// Template is read only while there is a machine to make. Its kind is any provider's.
	Template *unstructured.Unstructured
	// SettingsHash stands for all that a machine is made from, but its version.
	SettingsHash string
}

// observe reads the ControlPlane first, so that its version also guards what is concluded from the rest.
func (c *Controller) observe(ctx context.Context, reader client.Reader, request ctrlreconcile.Request) (*Snapshot, error) {
	controlPlane, err := reconcile.Find[v1alpha1.ControlPlane](ctx, reader, request.Namespace, request.Name)
	if controlPlane == nil {
		return nil, err
	}

	snapshot := &Snapshot{Now: c.Clock.Now(), ControlPlane: controlPlane}

	if snapshot.SettingsHash, err = nodeshape.SettingsHash(controlPlane.Spec); err != nil {
		return nil, err
	}

	if err := errors.Join(snapshot.observeCluster(ctx, reader), c.observeMembers(ctx, reader, snapshot)); err != nil {
		return nil, err
	}

	if request := recovery.Unanswered(controlPlane); request != nil {
		if snapshot.Recovery, err = recovery.Consider(ctx, reader, controlPlane, *request); err != nil {
			return nil, err
		}
	}

	if len(snapshot.Members.at(v1alpha1.MemberPlanned)) > 0 && !reconcile.Deleting(controlPlane) {
		snapshot.Template, err = c.templateOf(ctx, controlPlane)
	}

	return snapshot, err
}

func (s *Snapshot) observeCluster(ctx context.Context, reader client.Reader) (err error) {
	if s.Cluster, err = reconcile.ClusterOf(ctx, reader, s.ControlPlane, v1alpha1.ControlPlaneKind); s.Cluster == nil {
		return err
	}

	if s.ControlPlane.Initialised() {
		s.Budget, err = disruption.Observe(ctx, reader, s.Cluster, client.HasLabels{clusterv1.MachineControlPlaneLabel})
	} else {
		name := reconcile.NameIn(s.Cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)
		s.Site, err = reconcile.Find[v1alpha1.HostCluster](ctx, reader, s.Cluster.Namespace, name)
	}

	return err
}

func (c *Controller) observeMembers(ctx context.Context, reader client.Reader, snapshot *Snapshot) error {
	controlPlane := snapshot.ControlPlane

	for _, record := range controlPlane.Spec.Membership.Members {
		snapshot.Members = append(snapshot.Members, &Member{Member: record})
	}

	var machines clusterv1.MachineList
	if err := reader.List(ctx, &machines, client.InNamespace(controlPlane.Namespace), client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
		return err
	}

	for i := range machines.Items {
		machine := &machines.Items[i]
		if !metav1.IsControlledBy(machine, controlPlane) {
			continue
		}

		host, err := c.hostOf(ctx, reader, machine)
		if err != nil {
			return err
		}

		if member := snapshot.Members.find(func(member *Member) bool { return member.Is(machine) }); member != nil {
			member.Machine, member.Host = machine, host
		} else {
			snapshot.Strays = append(snapshot.Strays, &Member{Member: v1alpha1.Member{MachineName: machine.Name}, Machine: machine, Host: host})
		}
	}

	snapshot.View = viewOf(snapshot.Members)

	return nil
}

// hostOf is as fresh as the reader. The API server has no index, so the cache's only gives it a name to start from.
func (c *Controller) hostOf(ctx context.Context, reader client.Reader, machine *clusterv1.Machine) (*v1alpha1.Host, error) {
	host, err := reconcile.HostOf(ctx, c.Client, machine.Namespace, machine.Spec.ProviderID)
	if err != nil || machine.Spec.ProviderID == "" {
		return nil, err
	}

	if host != nil {
		if host, err = reconcile.Find[v1alpha1.Host](ctx, reader, host.Namespace, host.Name); err != nil || holds(host, machine) {
			return host, err
		}
	}

	var hosts v1alpha1.HostList

	err = reader.List(ctx, &hosts, client.InNamespace(machine.Namespace))
	if index := slices.IndexFunc(hosts.Items, func(host v1alpha1.Host) bool { return holds(&host, machine) }); index >= 0 {
		return &hosts.Items[index], nil
	}

	return nil, err
}

func holds(host *v1alpha1.Host, machine *clusterv1.Machine) bool {
	return host != nil && host.Spec.Claim != nil && providerid.Equal(host.Spec.Claim.ProviderID, machine.Spec.ProviderID)
}

func (c *Controller) templateOf(ctx context.Context, controlPlane *v1alpha1.ControlPlane) (*unstructured.Unstructured, error) {
	reference := controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef

	template, err := external.GetObjectFromContractVersionedRef(ctx, c.Live, reference, controlPlane.Namespace)
	if apierrors.IsNotFound(err) || err == nil && reconcile.Deleting(template) {
		return nil, nil
	}

	return template, err
}

func (s *Snapshot) replicas() int { return int(ptr.Deref(s.ControlPlane.Spec.Replicas, 1)) }

// machines returns the members and strays that have a Machine.
func (s *Snapshot) machines() Members {
	return slices.Concat(s.Members, s.Strays).where(func(member *Member) bool { return member.Machine != nil })
}

// version returns the version of a new machine. A running cluster keeps the one that it has until its upgrade has started.
func (s *Snapshot) version() string {
	controlPlane := s.ControlPlane

	switch member := s.Members.seated().find(func(member *Member) bool { return member.Machine != nil }); {
	case controlPlane.Spec.Upgrade != nil && controlPlane.Spec.Upgrade.Started:
		return controlPlane.Spec.Upgrade.To
	case member != nil:
		return member.Machine.Spec.Version
	default:
		return cmp.Or(controlPlane.Status.Version, controlPlane.Spec.Version)
	}
}

// outdated reports whether a new machine has to take the member's place. One that has joined can get its version in place.
func (s *Snapshot) outdated(member *Member) bool {
	machine := member.Machine
	if machine == nil {
		return false
	}

	inPlace := member.served() && versions.MembersInPlace(s.ControlPlane)

	return machine.Annotations[v1alpha1.SettingsHashAnnotation] != s.SettingsHash || machine.Spec.Version != s.version() && !inPlace
}

// direct reports whether the cluster is reached at its first host's own address, so that no other can stand in.
func (s *Snapshot) direct() bool {
	return s.ControlPlane.Spec.Init != nil && s.ControlPlane.Spec.Init.Direct
}

// clusterEnding reports whether the user has asked for the whole cluster to go.
func (s *Snapshot) clusterEnding() bool {
	if s.Cluster == nil {
		return reconcile.Deleting(s.ControlPlane)
	}

	return reconcile.Deleting(s.Cluster)
}
