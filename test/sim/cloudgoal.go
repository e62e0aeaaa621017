package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
)

// instancesAccountedFor leaves the account empty once there are no EC2Machines.
func (w *World) instancesAccountedFor() error {
	for _, instance := range w.LiveInstances() {
		if own := store.Get[v1alpha1.EC2Machine](w.Store, instance.Tags[cloud.NameTag]); own == nil || own.Spec.InstanceID != instance.ID {
			return fmt.Errorf("%s is %s, and no EC2Machine has it", instance.ID, instance.State)
		}
	}

	return nil
}

// nothingOutlivesItsMachine is for the Secrets of launches and their tokens. Unmet sees to Hosts.
func (w *World) nothingOutlivesItsMachine() error {
	for _, secret := range store.All[corev1.Secret](w.Store) {
		if purpose := secret.Labels[v1alpha1.PurposeLabel]; purpose != v1alpha1.PurposeLaunch && purpose != v1alpha1.PurposeToken {
			continue
		}

		if len(secret.OwnerReferences) == 0 || store.Get[v1alpha1.EC2Machine](w.Store, secret.OwnerReferences[0].Name) == nil {
			return fmt.Errorf("the Secret %s has no EC2Machine", secret.Name)
		}
	}

	return nil
}

func instancesRun(c *Cluster, _ *fleet.Cluster) error {
	for _, own := range store.All(c.world.Store, func(own *v1alpha1.EC2Machine) bool { return reconcile.ClusterName(own) == c.Name }) {
		if instance := c.world.AWS.Instance(own.Spec.InstanceID); instance == nil || !instance.Running() {
			return fmt.Errorf("the EC2Machine %s has no instance that runs", own.Name)
		}
	}

	return nil
}

func balanced(c *Cluster, running *fleet.Cluster) error {
	for _, member := range running.Members {
		machine := c.world.MachineOn(member.Host)
		if c.Endpoint == OnAWS && (member.Host.Balancer() == "" || !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.BalancedAnnotation)) {
			return fmt.Errorf("the balancer does not lead to the member %s, or its Machine does not say so", member)
		}
	}

	return nil
}

// checkShortages fails the run for a pool that holds on to a machine for which AWS has no capacity, while nothing is in the autoscaler's way.
func (w *World) checkShortages() {
	const slack = 3 * time.Minute

	starved := map[string]time.Duration{}

	for _, machine := range store.All(w.Store, w.starves) {
		starved[machine.Name] = cmp.Or(w.starved[machine.Name], w.Elapsed())
		if waited := w.Elapsed() - starved[machine.Name]; waited > slack {
			w.Fail(fmt.Errorf("a pool without capacity is passed over: %s has waited for some for %s", machine.Name, waited))
		}
	}

	w.starved = starved
}

func (w *World) starves(machine *clusterv1.Machine) bool {
	cluster, reason := w.scalerOf(machine), reconcile.WaitOf(machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition).Reason
	if cluster == nil || reason != v1alpha1.NoCapacityReason || deleting(machine) || cluster.Running() == nil || cluster.Lost() {
		return false
	}

	least, _, _ := invariant.Limits(cluster.Deployment(Burst))
	reached, _ := w.Fleet.Reach(cluster.Running().Endpoint)

	return cluster.Replicas(Burst) > int(least) && reached != nil &&
		!slices.ContainsFunc(reached.Nodes, func(node *fleet.Node) bool { return node.Ready != corev1.ConditionTrue })
}
