package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/agents"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Enrol boots a host in a failure domain, and enrols it.
func (w *World) Enrol(zone string) *fleet.Host {
	host := w.Fleet.AddHost()
	id := host.Name + "-id"

	if w.scaling {
		host.CPUs = timeline.Pick[int64](w.Dice, 2, 4, 4, 8)
	}

	store.Create(w.operator, &v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: host.Name, Labels: map[string]string{corev1.LabelTopologyZone: zone}},
		Spec:       v1alpha1.HostSpec{ID: id},
	})

	w.agents[host] = w.newAgent(host)
	w.agents[host].HostID = id
	w.agents[host].Start()

	return host
}

func (w *World) newAgent(host *fleet.Host) *agents.Agent {
	return &agents.Agent{Host: host, Loop: w.Loop, Gateway: w.gateway, Dies: w.agentDies}
}

// Delete is `kubectl delete`.
func (w *World) Delete(object client.Object) { w.operator.Delete(object) }

// ReleaseHost does what `hostler host release` does to a quarantined host.
func (w *World) ReleaseHost(host *fleet.Host) {
	store.Edit(w.operator, w.Record(host), func(record *v1alpha1.Host) { record.Spec.Claim.Release = true })
}

// RemoveHost does what `hostler host remove --force` does.
func (w *World) RemoveHost(host *fleet.Host) {
	machine := w.MachineOn(host)
	w.Delete(w.Record(host))

	if machine != nil {
		w.Delete(store.Edit(w.operator, machine, func(machine *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation, "")
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, "")
		}))
	}
}

// attend does what Hostler leaves to a person, and nothing else. It removes dead hosts and buys a spare only after a
// while, so that Hostler first gets the chance to do without.
func (w *World) attend(calmFor time.Duration) {
	const patience, longPatience = 6 * time.Minute, 12 * time.Minute

	usable, needed := 0, 0

	for _, host := range w.Fleet.Hosts {
		switch record := w.Record(host); {
		case record == nil:
		case w.gone[host] && calmFor >= patience && !w.healsItself(host) && !w.awaitsDeadline(w.MachineOn(host)):
			w.RemoveHost(host)
		case w.gone[host] || record.IsInstance():
		default:
			if usable++; quarantined(record) && w.MachineOn(host) == nil {
				w.Reached.add(hostReleased)
				w.ReleaseHost(host)
			}
		}
	}

	for _, cluster := range w.clusters {
		if !cluster.Deleted {
			needed += int(cluster.hosts())
			cluster.retry()
		}
	}

	if usable < needed || w.Elapsed()-w.lastWriteAt >= 2*time.Minute && w.shortOfHosts() || calmFor >= longPatience && w.shortOfHosts() {
		w.Enrol(w.someZone())
	}
}

// healsItself reports whether a dead host must need no person: its instance is off, or it has a member of a control plane that can replace it.
func (w *World) healsItself(host *fleet.Host) bool {
	machine, instance := w.MachineOn(host), w.AWS.Under(host)
	if machine == nil {
		return instance != nil
	}

	switch cluster := w.clusterOf(machine); {
	case cluster.Lost():
		return false
	case instance != nil && !instance.Running():
		return true
	case cluster.Deleted || !reconcile.IsControlPlane(machine):
		return instance != nil && deleting(machine)
	}

	controlPlane := store.Get[v1alpha1.ControlPlane](w.Store, reconcile.ControllerName(machine, v1alpha1.ControlPlaneKind))

	return controlPlane != nil && controlPlane.Initialised() && controlPlane.StageOf(machine) != v1alpha1.MemberRemoved
}

// clusterOf returns the cluster that an object is part of.
func (w *World) clusterOf(object client.Object) *Cluster {
	return w.clusters[slices.IndexFunc(w.clusters, func(cluster *Cluster) bool { return cluster.Name == reconcile.ClusterName(object) })]
}

func quarantined(host *v1alpha1.Host) bool {
	return host.Status.State == v1alpha1.HostQuarantined && host.Spec.Claim != nil && host.Spec.Claim.Quarantine && !host.Spec.Claim.Release
}

// shortOfHosts reports whether a machine waits for a host, and none that it could take is free.
func (w *World) shortOfHosts() bool {
	return slices.ContainsFunc(store.All[v1alpha1.HostMachine](w.Store), func(machine *v1alpha1.HostMachine) bool {
		suits := func(host *v1alpha1.Host) bool {
			return host.Spec.Claim == nil && selects(machine.Spec.HostSelector, host)
		}

		return reconcile.WaitOf(machine.Status.Conditions, v1alpha1.ReadyCondition).Reason == v1alpha1.WaitingForHostReason &&
			len(store.All(w.Store, suits)) == 0
	})
}

func (w *World) someZone() string { return string(rune('x' + w.IntN(3))) }

// awaitsOperator reports whether attend has yet to remove a dead host.
func (w *World) awaitsOperator() bool {
	return slices.ContainsFunc(w.Fleet.Hosts, func(host *fleet.Host) bool { return w.gone[host] && w.Record(host) != nil })
}
