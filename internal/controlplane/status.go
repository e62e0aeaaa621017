package controlplane

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

func (c *Controller) report(ctx context.Context, snapshot *Snapshot, wait reconcile.Wait, health Health) error {
	err := reconcile.PatchStatus(ctx, c.Client, snapshot.ControlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		snapshot.Report(controlPlane, wait, health)
	})
	if wait == reconcile.Pause || snapshot.clusterEnding() {
		return err
	}

	for _, member := range snapshot.machines() {
		// Most passes change nothing, and are so spared a copy of each Machine.
		conditions := slices.Clone(member.Machine.Status.Conditions)
		if snapshot.reportOn(member, &conditions); slices.Equal(conditions, member.Machine.Status.Conditions) {
			continue
		}

		err = errors.Join(err, reconcile.PatchStatus(ctx, c.Client, member.Machine, func(machine *clusterv1.Machine) {
			machine.Status.Conditions = conditions
		}))
	}

	return err
}

// Report writes the status.
func (s *Snapshot) Report(controlPlane *v1alpha1.ControlPlane, wait reconcile.Wait, health Health) {
	status := &controlPlane.Status

	if wait == reconcile.Pause || s.Cluster == nil {
		reconcile.SetOutcome(&status.Conditions, controlPlane, wait)

		return
	}

	s.count(status)

	switch {
	case health.Probed:
		// Cluster API dials as soon as this is true, and waits half a minute if nothing answers.
		status.Initialization.ControlPlaneInitialized = status.Initialization.ControlPlaneInitialized || health.API.Done()
		reconcile.SetCondition(&status.Conditions, v1alpha1.AvailableCondition, health.API, controlPlane.Generation)
		s.reportEtcd(status)
	case !wait.Done():
		reconcile.SetCondition(&status.Conditions, v1alpha1.AvailableCondition, wait, controlPlane.Generation)
	}

	if health.Probed && health.API.Done() && controlPlane.Spec.CNI == v1alpha1.CNIFlannel {
		reconcile.SetCondition(&status.Conditions, v1alpha1.NetworkReadyCondition, health.Network, controlPlane.Generation)
	}

	if wait.Reason == waitingForAPI {
		wait = cmp.Or(health.API, wait)
	}

	reconcile.SetOutcome(&status.Conditions, controlPlane, cmp.Or(s.virtualIPFault(), s.withFailedJoin(wait), health.API, s.unreadyMachine()))

	var currency reconcile.Wait
	for _, member := range s.Members.staying() {
		currency = cmp.Or(currency, s.currency(member))
	}

	reconcile.SetCondition(&status.Conditions, clusterv1.MachineUpToDateCondition, currency, controlPlane.Generation)
}

func (s *Snapshot) count(status *v1alpha1.ControlPlaneStatus) {
	count := func(counts func(*Member) bool) *int32 { return new(int32(len(s.machines().where(counts)))) }
	having := func(condition string) func(*Member) bool {
		return func(member *Member) bool {
			return meta.IsStatusConditionTrue(member.Machine.Status.Conditions, condition)
		}
	}

	status.Selector = selectorOf(s).String()
	status.Replicas = count(func(*Member) bool { return true })
	status.ReadyReplicas = count(having(clusterv1.MachineReadyCondition))
	status.AvailableReplicas = count(having(clusterv1.MachineAvailableCondition))
	status.UpToDateReplicas = count(func(member *Member) bool { return s.currency(member).Done() })

	var running []clusterv1.StatusVersion

	for _, member := range s.machines().where(func(member *Member) bool { return member.served() && member.Stage != v1alpha1.MemberRemoved }) {
		version := s.running(member)

		index := slices.IndexFunc(running, func(other clusterv1.StatusVersion) bool { return !versions.Less(other.Version, version) })
		if index < 0 {
			index = len(running)
		}

		if index == len(running) || running[index].Version != version {
			running = slices.Insert(running, index, clusterv1.StatusVersion{Version: version})
		}

		running[index].Replicas++
	}

	if len(running) > 0 {
		status.Version, status.Versions = running[0].Version, running
	}
}

// running returns a member's version. Only during an upgrade can its Machine be ahead of it.
func (s *Snapshot) running(member *Member) string {
	if record := s.ControlPlane.Spec.Upgrade; record != nil && member.Host != nil {
		return cmp.Or(member.Host.Software().Version, record.From)
	}

	return member.Machine.Spec.Version
}

func (s *Snapshot) reportEtcd(status *v1alpha1.ControlPlaneStatus) {
	status.VirtualIPHolder = ""
	if holder := s.holder(); holder != nil {
		status.VirtualIPHolder = holder.Host.Name
	}

	set := func(wait reconcile.Wait) {
		reconcile.SetCondition(&status.Conditions, v1alpha1.EtcdHealthyCondition, wait, s.ControlPlane.Generation)
	}

	switch status.Etcd = s.View.Etcd; {
	case s.View.quorumLost():
		set(s.lostQuorum())
	case s.View.Etcd == nil:
		meta.SetStatusCondition(&status.Conditions, unknown(v1alpha1.EtcdHealthyCondition, noWitness, s.ControlPlane.Generation))
	default:
		set(awaitHealth(s).Wait)
	}
}

// holder prefers a member that the others can reach, since one that has just died still says that it has the address.
func (s *Snapshot) holder() *Member {
	holders := s.Members.where(func(member *Member) bool { return member.report().HoldsVirtualIP })

	return cmp.Or(holders.find(s.View.healthy), holders.find(func(*Member) bool { return s.View.Etcd == nil }))
}

func (s *Snapshot) virtualIPFault() reconcile.Wait {
	var lines []string

	for _, member := range s.Members {
		if failure := member.report().VirtualIPFailure; failure != "" {
			lines = append(lines, "* "+member.Host.Name+": "+failure)
		}
	}

	if len(lines) == 0 || s.holder() != nil {
		return reconcile.Wait{}
	}

	return reconcile.Waitf("NoVirtualIP", "No member has the virtual IP.\n%s", strings.Join(lines, "\n"))
}

func (s *Snapshot) unreadyMachine() reconcile.Wait {
	for _, member := range s.voters() {
		if !meta.IsStatusConditionTrue(member.Machine.Status.Conditions, clusterv1.MachineReadyCondition) {
			return reconcile.Waitf("MachineNotReady", "The Machine %s is not ready.", member.MachineName)
		}
	}

	return reconcile.Wait{}
}

// reportOn writes a Machine's conditions. They have no generation, so that each change of its spec does not cost a write here.
func (s *Snapshot) reportOn(member *Member, conditions *[]metav1.Condition) {
	reconcile.SetCondition(conditions, clusterv1.MachineUpToDateCondition, s.currency(member), 0)

	// A MachineHealthCheck leaves it to the owner to drop its request when a machine recovers.
	if !member.doomed() && meta.IsStatusConditionTrue(*conditions, clusterv1.MachineHealthCheckSucceededCondition) {
		meta.RemoveStatusCondition(conditions, clusterv1.MachineOwnerRemediatedCondition)
	}

	switch {
	case !member.served() || member.Stage == v1alpha1.MemberRemoved:
	case s.View.Etcd == nil:
		// Unknown stops the clock of a MachineHealthCheck: a member is not dead for lack of a witness.
		why := reconcile.Waitf("NoWitness", "No member's agent reports a quorum.")
		meta.SetStatusCondition(conditions, unknown(v1alpha1.EtcdMemberHealthyCondition, why, 0))
	case !s.View.Settled:
	case s.View.healthy(member):
		reconcile.SetCondition(conditions, v1alpha1.EtcdMemberHealthyCondition, reconcile.Wait{}, 0)
	default:
		reconcile.SetCondition(conditions, v1alpha1.EtcdMemberHealthyCondition, reconcile.Waitf("Unreachable", "The other members do not reach it."), 0)
	}
}

// currency says how a member differs from the spec.
func (s *Snapshot) currency(member *Member) reconcile.Wait {
	const reason = clusterv1.MachineNotUpToDateReason

	switch {
	case member.Machine != nil && member.served() && s.running(member) != s.ControlPlane.Spec.Version:
		return reconcile.Waitf(reason, "The control plane is on its way to %s.", s.ControlPlane.Spec.Version)
	case s.outdated(member) && s.direct() && s.ControlPlane.Initialised():
		return reconcile.Waitf(reason, "The ControlPlane's settings have changed. They reach a control plane by new machines, "+
			"which takes a cluster that was made with a virtual IP or an endpoint.")
	case s.outdated(member):
		return reconcile.Waitf(reason, "The ControlPlane's settings have changed, and its machines are replaced one by one.")
	default:
		return reconcile.Wait{}
	}
}

func unknown(conditionType string, why reconcile.Wait, generation int64) metav1.Condition {
	return metav1.Condition{
		Type: conditionType, Status: metav1.ConditionUnknown, Reason: why.Reason, Message: why.Message, ObservedGeneration: generation,
	}
}
