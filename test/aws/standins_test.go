package aws_test

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/test/sim/store"
)

const bootTime = 30 * time.Second

// standIns do as much of the work of Cluster API, the gateway and the agents as the controllers can see.
type standIns struct {
	// silent keeps instances from enrolling, and held keeps deleted Machines before their hooks.
	silent, held bool
	booted       map[string]bool
}

func (r *rig) startStandIns() {
	r.booted = map[string]bool{}

	work := r.NewProcess().Alarm(func() {
		for _, machine := range store.All[clusterv1.Machine](r.api.Store) {
			r.followMachine(machine)
		}

		for _, cluster := range store.All(r.api.Store, func(cluster *clusterv1.Cluster) bool { return reconcile.Deleting(cluster) }) {
			r.endCluster(cluster)
		}

		r.api.CollectGarbage()
	})

	r.api.Observe(func(store.Change) { work.Wake(100 * time.Millisecond) })
}

func (r *rig) followMachine(machine *clusterv1.Machine) {
	switch own := r.machine(machine.Name); {
	case reconcile.Deleting(machine) && r.held:
	case reconcile.Deleting(machine) && own == nil:
		store.Edit(r.api, machine, func(machine *clusterv1.Machine) { machine.Finalizers = nil })
	case reconcile.Deleting(machine) && !reconcile.PastHooks(machine):
		store.Edit(r.api, machine, func(machine *clusterv1.Machine) {
			meta.SetStatusCondition(&machine.Status.Conditions, metav1.Condition{
				Type: clusterv1.MachineDeletingCondition, Status: metav1.ConditionTrue, Reason: clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason,
			})
		})
		r.api.Delete(own)
	case own == nil:
	case own.Status.Initialization.Provisioned && machine.Spec.ProviderID == "":
		store.Edit(r.api, machine, func(machine *clusterv1.Machine) {
			machine.Spec.ProviderID, machine.Labels[v1alpha1.JoinedLabel] = own.Spec.ProviderID, ""
		})
	case own.Spec.InstanceID != "" && !r.booted[own.Spec.InstanceID] && !r.silent:
		r.booted[own.Spec.InstanceID] = true
		r.After(bootTime, func() { r.enrol(own.Spec.Launch.ID) })
	}
}

// enrol makes the Host that a launch's token stands for, as a node.
func (r *rig) enrol(launchID string) {
	secret := store.Get[corev1.Secret](r.api.Store, token.SecretName(launchID))
	if secret == nil {
		return
	}

	record := must(token.Read(secret))
	host := store.Create(r.api, &v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: record.Claim.MachineName, Labels: record.Labels,
			OwnerReferences: secret.OwnerReferences},
		Spec: v1alpha1.HostSpec{ID: launchID, Claim: record.Claim},
	})

	store.Edit(r.api, host, func(host *v1alpha1.Host) {
		host.Status.Connection = &v1alpha1.Connection{Gateway: "gateway", Session: "1"}
		host.Status.Facts = v1alpha1.Facts{Architecture: "amd64", Addresses: []string{"10.0.0.9"}}
		host.Status.Work = &v1alpha1.Work{ClaimID: launchID, Phase: v1alpha1.WorkBootstrapped}
	})
}

func (r *rig) endCluster(cluster *clusterv1.Cluster) {
	machines := store.All[clusterv1.Machine](r.api.Store)
	for _, machine := range slices.Clone(machines) {
		r.api.Delete(machine)
	}

	switch site := r.site(); {
	case len(machines) > 0:
	case site != nil:
		r.api.Delete(site)
	default:
		store.Edit(r.api, cluster, func(cluster *clusterv1.Cluster) { cluster.Finalizers = nil })
	}
}
