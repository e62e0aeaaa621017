package sim_test

import (
	"time"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

var threeWorkers = sim.Plan{ControlPlanes: 1, Workers: 3, Endpoint: sim.Direct, RepairWorkers: true}

// rollOut applies a sound fragment to every pool, and waits until all nodes have it.
func (s *scene) rollOut(cluster *sim.Cluster, need sim.Need) {
	s.t.Helper()

	cluster.Configure(need, fleet.Sound)
	s.reaches(cluster)
}

// says waits until a pool gives a reason, and returns the message.
func (s *scene) says(cluster *sim.Cluster, pool, reason string) string {
	s.t.Helper()

	wait := func() reconcile.Wait {
		return reconcile.WaitOf(cluster.Pool(pool).Status.Conditions, v1alpha1.ReadyCondition)
	}
	s.until("the pool says "+reason, 20*time.Minute, func() bool { return wait().Reason == reason })

	return wait().Message
}

// first waits for the next act of a kind, and returns its host.
func (s *scene) first(deed fleet.Deed) *fleet.Host {
	s.t.Helper()

	before := len(s.did(deed))
	s.until("a host "+string(deed), 20*time.Minute, func() bool { return len(s.did(deed)) > before })

	return s.did(deed)[before].Host
}

func reboots(hosts []*fleet.Host) (counts []int) {
	for _, host := range hosts {
		counts = append(counts, host.Settings.Reboots)
	}

	return counts
}
