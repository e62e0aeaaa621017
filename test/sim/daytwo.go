package sim

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/sim/store"
)

// NextVersion is a minor version after the one that clusters begin with.
const NextVersion = "v1.37.1"

// nextBundle shares no file and no image with the first.
func nextBundle() *v1alpha1.Bundle {
	next := fixture.Bundle()
	next.Name, next.Spec.Version = v1alpha1.BundleName(NextVersion, next.Spec.Architecture), NextVersion

	for i := range next.Spec.Programs {
		next.Spec.Programs[i].Digest += "-next"
	}

	for i := range next.Spec.Images {
		image := &next.Spec.Images[i]
		image.Name, image.Digest = image.Name+"-next", image.Digest+"-next"
	}

	return next
}

// Upgrade builds the bundle of NextVersion, and changes every version in the cluster's YAML.
func (c *Cluster) Upgrade() {
	c.upgrade(func(pool *clusterv1.MachineDeployment) { pool.Spec.Template.Spec.Version = NextVersion })
}

// UpgradeByCommand is Upgrade as `hostler cluster upgrade` does it.
func (c *Cluster) UpgradeByCommand() {
	c.upgrade(func(pool *clusterv1.MachineDeployment) {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1alpha1.NextVersionAnnotation, NextVersion)
	})
}

func (c *Cluster) upgrade(change func(*clusterv1.MachineDeployment)) {
	api := c.world.operator
	c.version = NextVersion

	if len(store.All[v1alpha1.Bundle](api.Store)) == 1 {
		store.Create(api, nextBundle())
	}

	store.Edit(api, c.ControlPlane(), func(controlPlane *v1alpha1.ControlPlane) { controlPlane.Spec.Version = c.version })

	for _, pool := range store.All(api.Store, func(pool *clusterv1.MachineDeployment) bool { return pool.Spec.ClusterName == c.Name }) {
		store.Edit(api, pool, change)
	}
}

// PreferReplacement has the control plane get a new version by new machines.
func (c *Cluster) PreferReplacement() {
	store.Edit(c.world.operator, c.ControlPlane(), func(controlPlane *v1alpha1.ControlPlane) {
		metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, v1alpha1.UpgradeAnnotation, v1alpha1.UpgradeReplace)
	})
}

// RetryUpgrade does what that command does to an upgrade that has halted.
func (c *Cluster) RetryUpgrade() {
	store.Edit(c.world.operator, c.Object(), func(cluster *clusterv1.Cluster) {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.RetryUpgradeAnnotation, c.world.Elapsed().String())
	})
}

// UpgradeWait returns what the Cluster says of its upgrade.
func (c *Cluster) UpgradeWait() reconcile.Wait {
	condition := cmp.Or(meta.FindStatusCondition(c.Object().Status.Conditions, v1alpha1.UpgradedCondition), &metav1.Condition{})

	return reconcile.Wait{Reason: condition.Reason, Message: condition.Message}
}

// TakeSnapshot does what `hostler etcd snapshot` does.
func (c *Cluster) TakeSnapshot(name string) {
	store.Create(c.world.operator, v1alpha1.NewEtcdSnapshot(store.Namespace, c.Name, name))
}

// Rebuild asks for a restore of the snapshot, or without one for a recovery. It leaves the choice of the host to Hostler.
func (c *Cluster) Rebuild(snapshot string) {
	store.Edit(c.world.operator, c.ControlPlane(), func(controlPlane *v1alpha1.ControlPlane) {
		last := cmp.Or(controlPlane.Spec.Recovery, &v1alpha1.Recovery{})
		controlPlane.Spec.Recovery = &v1alpha1.Recovery{Number: last.Number + 1, Snapshot: snapshot}
	})
}
