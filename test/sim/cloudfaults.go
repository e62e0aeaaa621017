package sim

import (
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// cloudFaults strike only the runs with machines on EC2.
var cloudFaults = []Fault{
	{"more instances are asked for", 6, onRenting((*World).askForInstances)},
	{"AWS runs short as instances are asked for", 5, onRenting(func(w *World, cluster *Cluster) {
		w.AWS.RunShort(timeline.Pick(w.Dice,
			region.Offer{}, region.Offer{}, region.Offer{Type: region.Large}, region.Offer{Zone: region.Zones()[0]}, region.Offer{Market: region.Spot},
		), w.Between(10*time.Second, 15*time.Minute))
		w.askForInstances(cluster)
	})},
	{"a permission is taken away", 3, onRenting(func(w *World, cluster *Cluster) {
		actions := []region.Action{region.Run, region.Describe, region.Terminate}
		if cluster.Endpoint == OnAWS {
			actions = append(actions, region.Register, region.Deregister)
		}

		w.AWS.Deny(timeline.Pick(w.Dice, actions...), w.Between(10*time.Second, 10*time.Minute))
		w.askForInstances(cluster)
	})},
	{"a listing omits an instance", 3, onInstance(anyInstance, func(w *World, instance *region.Instance) { w.AWS.Omit(instance) })},
	{"a spot instance is reclaimed", 3, onInstance(spot, func(w *World, instance *region.Instance) {
		w.AWS.Terminate(instance, "Server.SpotInstanceTermination")
	})},
	{"an instance is terminated from outside", 3, onInstance((*World).maySpare, func(w *World, instance *region.Instance) {
		w.AWS.Terminate(instance, "Client.UserInitiatedShutdown")
	})},
	{"an instance is stopped from outside", 3, onInstance((*World).maySpare, func(w *World, instance *region.Instance) {
		if w.AWS.Stop(instance); w.Chance(0.5) {
			w.storm.After(w.Between(30*time.Second, 3*time.Minute), func() { w.AWS.Start(instance) })
		}
	})},
	{"another installation has an instance", 2, onRenting(func(w *World, _ *Cluster) { w.PlantInstance("another") })},
	{"an instance turns up that has no machine", 1, onRenting(func(w *World, _ *Cluster) { w.PlantInstance(invariant.Installation) })},
}

func onRenting(strike func(*World, *Cluster)) func(*World) bool {
	return onCluster(func(cluster *Cluster) bool {
		return cluster.Endpoint == OnAWS || len(cluster.rented) > 0 || slices.Contains(cluster.scaled, Burst)
	}, strike)
}

func onInstance(allowed func(*World, *region.Instance) bool, strike func(*World, *region.Instance)) func(*World) bool {
	return func(w *World) bool {
		instance := timeline.Pick(w.Dice, slices.DeleteFunc(w.LiveInstances(), func(instance *region.Instance) bool { return !allowed(w, instance) })...)
		if instance != nil {
			w.Logf("fault", "it strikes %s", instance.ID)
			strike(w, instance)
		}

		return instance != nil
	}
}

func anyInstance(*World, *region.Instance) bool { return true }

func spot(_ *World, instance *region.Instance) bool { return instance.Market == region.Spot }

func (w *World) maySpare(instance *region.Instance) bool {
	return instance.Host == nil || w.mayLose(instance.Host)
}

// askForInstances has a cluster launch some, since most of what can go wrong with AWS needs a launch to show.
func (w *World) askForInstances(cluster *Cluster) {
	switch {
	case slices.Contains(cluster.scaled, Burst) && cluster.Running() != nil && (len(cluster.rented) == 0 || w.Chance(0.7)):
		w.deployLarge(cluster, timeline.Pick(w.Dice, "", Burst))
	case len(cluster.rented) > 0:
		store.Edit(w.operator, cluster.Deployment(Rented), func(pool *clusterv1.MachineDeployment) {
			pool.Spec.Replicas = new((*pool.Spec.Replicas + 1 + w.Int32N(2)) % 4)
		})
	case cluster.Endpoint == OnAWS && w.Chance(0.3):
		cluster.ChangeSettings()
	case cluster.Endpoint == OnAWS:
		cluster.ScaleWorkers((cluster.Workers + 1) % 3)
	}
}

func (w *World) callFate(action region.Action) store.Fate {
	if action.Writes() {
		w.noteWrite(string(action), nil)
	}

	if !w.Chance(w.Weather.BadCall) {
		return store.Succeeds
	}

	fate := timeline.Pick(w.Dice, callFates...)
	w.Reached.add(called(fate))

	// A launch that is in doubt, and whose repeat is refused, is where most guards are needed.
	switch {
	case action != region.Run || !w.Chance(0.5):
	case fate == store.LandsLate:
		w.AWS.RunShort(region.Offer{}, w.Between(2*time.Second, 10*time.Second))
	case fate == store.LosesReply && w.Chance(0.5):
		w.After(250*time.Millisecond, func() { w.AWS.UseUpQuota(w.Between(time.Second, 8*time.Minute)) })
	case fate == store.LosesReply:
		w.After(250*time.Millisecond, func() { w.AWS.Deny(region.Run, w.Between(time.Second, 8*time.Minute)) })
	}

	return fate
}

var callFates = []store.Fate{store.Fails, store.Crawls, store.LosesReply, store.LandsLate, region.Throttled}

// afterCall kills the server more often than a write does, since calls are few.
func (w *World) afterCall() {
	if w.ServerRuns() && w.Chance(30*w.Weather.ServerDeath) {
		w.CrashServer()
	}
}

func (w *World) someLag() time.Duration {
	if w.Chance(w.Weather.LongLag) {
		return w.Between(0, cloud.Lag)
	}

	return w.Upto(5 * time.Second)
}

// mayBoot has some instances hang, and some die as they start.
func (w *World) mayBoot(instance *region.Instance) bool {
	if !w.Chance(w.Weather.Dud) {
		return true
	}

	if w.Logf("fault", "%s does not boot", instance.ID); w.Chance(0.5) {
		w.Reached.add(instanceHung)
	} else {
		w.Reached.add(instanceDied)
		w.After(w.Upto(time.Minute), func() { w.AWS.Terminate(instance, "Client.InternalError") })
	}

	return false
}

func storesLaunch(change store.Change) bool {
	before, _ := change.Before.(*v1alpha1.EC2Machine)
	after, _ := change.After.(*v1alpha1.EC2Machine)

	return before != nil && after != nil && before.Spec.Launch == nil && after.Spec.Launch != nil
}
