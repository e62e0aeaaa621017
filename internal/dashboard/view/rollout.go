package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// Pool is a pool with the rollout of its node configuration.
type Pool struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Desired int32  `json:"desired"`
	Ready   int32  `json:"ready"`
	Repair  string `json:"repair"`
	// Bounds is nil unless the pool is autoscaled.
	Bounds *Bounds `json:"bounds,omitempty"`
	// Rollout is nil until the pool has been given a configuration.
	Rollout *Rollout `json:"rollout,omitempty"`
}

// Bounds are those of an autoscaled pool.
type Bounds struct {
	Min int32 `json:"min"`
	Max int32 `json:"max"`
}

// Rollout is the server's own word on a pool's configuration. A second opinion, as `hostler config status` forms one, would take Secrets.
type Rollout struct {
	State    string `json:"state"`
	Tone     Tone   `json:"tone"`
	Revision string `json:"revision,omitempty"`
	Pinned   bool   `json:"pinned,omitempty"`
	Machines int32  `json:"machines"`
	Updated  int32  `json:"updated"`

	wait string
}

// Upgrade is a cluster's way to another version of Kubernetes.
type Upgrade struct {
	To       string `json:"to"`
	Tone     Tone   `json:"tone"`
	Machines int    `json:"machines"`
	Upgraded int    `json:"upgraded"`
}

func (s summary) pools() []Pool {
	pools := make([]Pool, len(s.Pools))

	for i, pool := range s.Pools {
		pools[i] = Pool{
			Name: pool.Name, Version: pool.Version, Desired: pool.Desired, Ready: pool.Ready, Repair: pool.Repair.String(), Rollout: s.rollout(pool),
		}

		if pool.Autoscaled() {
			pools[i].Bounds = &Bounds{Min: pool.Autoscaling.Min, Max: pool.Autoscaling.Max}
		}
	}

	return pools
}

func (s summary) rollout(pool overview.Pool) *Rollout {
	name := pool.Object
	if pool.Name == v1alpha1.ControlPlanePool {
		name = revision.ControlPlanePoolName(s.Name)
	}

	settings := overview.ByName(s.objects.ConfigPools.Items)[name]
	if settings == nil || meta.FindStatusCondition(settings.Status.Conditions, v1alpha1.ReadyCondition) == nil {
		return nil
	}

	wait := reconcile.WaitOf(settings.Status.Conditions, v1alpha1.ReadyCondition)
	rollout := &Rollout{
		State: cmp.Or(wait.Reason, configview.Updated), Tone: Busy, Revision: configview.Short(settings.Spec.Rollout.Revision),
		Pinned: settings.Spec.PinnedRevision != "", Machines: settings.Status.Machines, Updated: settings.Status.Updated, wait: wait.Message,
	}

	switch {
	case wait.Done():
		rollout.Tone = Good
	case pool.Config != "":
		rollout.Tone = Bad
	case slices.Contains([]string{v1alpha1.RolloutPausedReason, v1alpha1.HostsAwayReason}, wait.Reason):
		rollout.Tone = Held
	}

	return rollout
}

// updates returns those under way, by the names of their machines.
func (s summary) updates() map[string]*v1alpha1.NodeUpdate {
	updates := map[string]*v1alpha1.NodeUpdate{}

	for _, pool := range s.objects.ConfigPools.Items {
		for i, update := range pool.Spec.Rollout.Updates {
			updates[update.MachineName] = &pool.Spec.Rollout.Updates[i]
		}
	}

	return updates
}

// upgrade returns nil unless one is under way.
func (s summary) upgrade() *Upgrade {
	wait := reconcile.WaitOf(s.objects.Cluster.Status.Conditions, v1alpha1.UpgradedCondition)
	if wait.Done() || s.objects.ControlPlane == nil {
		return nil
	}

	upgrade := &Upgrade{To: s.objects.ControlPlane.Spec.Version, Tone: Busy, Machines: len(s.Machines)}
	if wait.Reason == v1alpha1.UpgradeHaltedReason {
		upgrade.Tone = Bad
	}

	for _, machine := range s.Machines {
		if machine.Version == upgrade.To {
			upgrade.Upgraded++
		}
	}

	return upgrade
}
