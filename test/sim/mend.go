package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// mend takes back, once the faults stop, all that a person has asked for and that cannot come true.
func (c *Cluster) mend() {
	for _, config := range c.fragments() {
		switch need := needOf(config); {
		case need == FromSecret && c.secret() == nil:
			c.SetSecret()
		case !c.filesOf(config).Flawed():
		case c.world.Chance(0.5):
			c.Unconfigure(need)
		default:
			c.Configure(need, fleet.Sound, config.Spec.Pools...)
		}
	}

	for _, pool := range c.pools() {
		c.EditPool(pool, func(spec *v1alpha1.NodeConfigPoolSpec) {
			if pinned := c.world.revision(spec.PinnedRevision); pinned == nil || pinned.Flawed() {
				spec.PinnedRevision = ""
			}

			spec.Paused, spec.Drift = false, ""
		})
	}
}

// retry does what `hostler config retry` does, but only where bad luck explains the halt.
func (c *Cluster) retry() {
	for _, name := range c.pools() {
		pool := c.Pool(name)
		if pool == nil || pool.Spec.Rollout.Failure == nil || c.world.revision(pool.Spec.Rollout.Revision).Flawed() {
			continue
		}

		if c.world.unlucky(c.world.Fleet.Host(pool.Spec.Rollout.Failure.HostName), name == Members) {
			c.world.Reached.add(retried)
			c.EditPool(name, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Rollout.Failure = nil })
		}
	}
}

// unlucky takes in the other hosts for a member, whose API server needs a quorum.
func (w *World) unlucky(host *fleet.Host, member bool) bool {
	return host.Unlucky || slices.ContainsFunc(w.Fleet.Hosts, func(other *fleet.Host) bool { return other.TroubledAt != 0 && (member || other == host) })
}

// noteLeaving counts it as bad luck for a host to be taken away, since a rollout cannot tell that from a change that has killed it.
func (w *World) noteLeaving(change store.Change) {
	switch object := change.Object().(type) {
	case *v1alpha1.Host:
		if change.After == nil {
			w.Fleet.Host(object.Name).Unlucky = true
		}
	case *clusterv1.Machine:
		if !deleting(object) || deleting(change.Before.(*clusterv1.Machine)) {
			return
		}

		if host := w.HostOf(object); host != nil {
			host.Unlucky = true
		}
	}
}

// revision returns the files of a stored revision, or nil.
func (w *World) revision(name string) fleet.Files {
	secret := store.Get[corev1.Secret](w.Store, name)
	if secret == nil {
		return nil
	}

	content, err := revision.Decode(secret)
	w.Fail(err)

	return fleet.FilesOf(content)
}
