package sim

import (
	"strconv"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// scalingChanges strike only the runs that autoscale.
var scalingChanges = []Fault{
	{"a workload is deployed", 10, onScaled(func(w *World, cluster *Cluster) { w.deploy(cluster, fleet.Replicated) })},
	{"pods that must stay are deployed", 4, onScaled(func(w *World, cluster *Cluster) {
		w.deploy(cluster, timeline.Pick(w.Dice, fleet.Bare, fleet.Unsafe))
	})},
	{"a workload is resized", 8, onWorkload(func(w *World, running *fleet.Cluster, resized *fleet.Workload) {
		running.Resize(resized, timeline.Pick(w.Dice, 0, 0, 0, 1, 2, 4))
	})},
	{"a workload's budget refuses evictions", 2, onWorkload(func(w *World, running *fleet.Cluster, guarded *fleet.Workload) {
		running.Guard(guarded, true)
		w.storm.After(w.Between(time.Minute, 12*time.Minute), func() { running.Guard(guarded, false) })
	})},
	{"a pool's limits change", 3, onScaled(func(w *World, cluster *Cluster) {
		least := w.IntN(3)
		cluster.SetLimits(timeline.Pick(w.Dice, cluster.scaled...), strconv.Itoa(least), strconv.Itoa(least+w.IntN(3)))
	})},
	{"a pool's limits make no sense", 1, onScaled(func(w *World, cluster *Cluster) {
		pool := timeline.Pick(w.Dice, cluster.scaled...)
		cluster.SetLimits(pool, timeline.Pick(w.Dice, "4", "few"), "3")
		w.storm.After(w.Upto(8*time.Minute), func() {
			if !cluster.Deleted {
				cluster.SetLimits(pool, "0", "3")
			}
		})
	})},
	{"an autoscaled pool is scaled by hand", 1, onScaled(func(w *World, cluster *Cluster) {
		cluster.Scale(timeline.Pick(w.Dice, cluster.scaled...), w.Int32N(4))
	})},
	{"the autoscaler is turned off", 1, onScaled(func(w *World, cluster *Cluster) {
		cluster.SetAutoscaler(false)
		w.storm.After(w.Upto(8*time.Minute), func() { cluster.SetAutoscaler(true) })
	})},
	{"the autoscaler's views stand still", 2, onScaled(func(w *World, _ *Cluster) { w.FreezeViews(w.Between(time.Second, 4*time.Minute)) })},
	{"the cache of a pool stalls as pods arrive", 3, onScaled(func(w *World, cluster *Cluster) {
		kind := timeline.Pick[client.Object](w.Dice, &clusterv1.MachineDeployment{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineSet{})
		w.StallCache(kind, w.Between(time.Second, 3*time.Minute), w.Chance(0.5))

		// With neither its count nor its machine in sight, only the API server can tell that a pool has grown.
		if w.Chance(0.6) {
			w.StallCache(&clusterv1.Machine{}, w.Between(10*time.Second, 3*time.Minute), false)
			w.deployLarge(cluster, "")
		} else {
			w.deploy(cluster, fleet.Replicated)
		}
	})},
	{"a host is to die before it registers", 2, onScaled(func(w *World, cluster *Cluster) {
		w.fatalPoint = timeline.Pick(w.Dice, fleet.Installing, fleet.Registering)
		w.deploy(cluster, fleet.Replicated)
	})},
}

func (w *World) deploy(cluster *Cluster, nature fleet.Nature) {
	cluster.Running().Deploy(fleet.Workload{
		Nature: nature, Replicas: timeline.Pick(w.Dice, 1, 1, 2, 3), MilliCPU: timeline.Pick[int64](w.Dice, 400, 400, 900, 1500, 3000, 3000, 6000),
		Pool: timeline.Pick(w.Dice, append([]string{"", ""}, cluster.scaled...)...),
	})
}

// deployLarge starts pods of which each needs a node to itself.
func (w *World) deployLarge(cluster *Cluster, pool string) {
	cluster.Running().Deploy(fleet.Workload{Nature: fleet.Replicated, Replicas: 1 + w.IntN(2), MilliCPU: 3000, Pool: pool})
}

func serves(cluster *Cluster) bool { return len(cluster.scaled) > 0 && cluster.Running() != nil }

func onScaled(strike func(*World, *Cluster)) func(*World) bool { return onCluster(serves, strike) }

func onWorkload(strike func(*World, *fleet.Cluster, *fleet.Workload)) func(*World) bool {
	return onCluster(func(cluster *Cluster) bool { return serves(cluster) && len(cluster.Running().Workloads) > 0 }, func(w *World, cluster *Cluster) {
		strike(w, cluster.Running(), timeline.Pick(w.Dice, cluster.Running().Workloads...))
	})
}

// diesAt takes the first host of an autoscaled pool that gets to the fatal point.
func (w *World) diesAt(host *fleet.Host, point fleet.Point) bool {
	if point != w.fatalPoint || w.scalerOf(w.MachineOn(host)) == nil || hasNode(w, host) {
		return false
	}

	w.Logf("fault", "%s dies for good %s", host.Name, point)
	w.fatalPoint, w.gone[host] = "", true
	w.After(0, func() { host.SetPower(false) })

	return true
}

// addPools gives a cluster some of the autoscaled pools.
func (w *World) addPools(cluster *Cluster) {
	pools := timeline.Pick(w.Dice, []string{Fallback}, []string{Preferred, Fallback}, []string{Preferred, Fallback})

	switch {
	case cluster.Endpoint == OnAWS:
		pools = []string{Burst}
	case w.renting:
		pools = timeline.Pick(w.Dice, []string{Preferred, Burst}, []string{Preferred, Burst}, []string{Burst, Fallback})
	}

	for _, pool := range pools {
		cluster.AddPool(pool, timeline.Pick(w.Dice, 0, 0, 0, 1), 1+w.IntN(4))
	}
}

// ease lifts every budget once the faults stop, and ends about half of the workloads.
func (c *Cluster) ease() {
	if running := c.Running(); running != nil {
		for _, eased := range running.Workloads {
			if running.Guard(eased, false); c.world.Chance(0.5) {
				running.Resize(eased, 0)
			}
		}
	}
}
