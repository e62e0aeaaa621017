package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// Fault is something that happens to a run at a moment of the seed's choosing.
type Fault struct {
	Name   string
	Weight int
	// Strike reports whether there was anything to do it to.
	Strike func(*World) bool
}

var failures = []Fault{
	{"a host is down for a while", 5, onHost((*World).mayPause, func(w *World, host *fleet.Host) {
		host.SetPower(false)
		w.passes(host, "boots", func() { w.restore(host) })
	})},
	{"a host dies for good", 4, onHost((*World).mayLose, func(w *World, host *fleet.Host) {
		w.gone[host] = true
		host.SetPower(false)
	})},
	{"a host is cut off from everything", 3, onHost((*World).mayPause, func(w *World, host *fleet.Host) {
		host.SetIsolated(true)
		w.passes(host, "has its network again", func() { host.SetIsolated(false) })
	})},
	{"a host is cut off from the server", 4, onHost(always, func(w *World, host *fleet.Host) {
		host.SetCutOff(true)
		w.passes(host, "reaches the server again", func() { host.SetCutOff(false) })
	})},
	{"an agent is killed", 2, onHost(always, func(w *World, host *fleet.Host) { w.agents[host].Kill(w.Upto(4 * time.Minute)) })},
	{"a drain is blocked", 1, onHost(always, func(w *World, host *fleet.Host) {
		host.DrainBlocked, host.Volume = true, true
		w.passes(host, "can be drained again", func() { host.DrainBlocked = false })
	})},
	{"a learner is added and never started", 1, func(w *World) bool {
		// A request of a kubeadm that is long gone may land this late, as may an operator's own.
		cluster, host := timeline.Pick(w.Dice, w.clusters...).Running(), timeline.Pick(w.Dice, w.Fleet.Hosts...)
		if cluster == nil || cluster.Leader() == nil ||
			slices.ContainsFunc(cluster.Members, func(member *fleet.Member) bool { return member.Learner || member.Host == host }) {
			return false
		}

		return cluster.AddLearner(host) != nil
	}},
	{"the server is killed", 2, func(w *World) bool {
		ran := w.ServerRuns()
		if ran {
			w.CrashServer()
		}

		return ran
	}},
	{"a cache stalls", 3, func(w *World) bool {
		w.StallCache(timeline.Pick(w.Dice, stallingKinds...), w.Between(time.Second, 4*time.Minute), w.Chance(0.5))

		return true
	}},
}

var stallingKinds = []client.Object{
	&v1alpha1.Host{}, &v1alpha1.HostMachine{}, &v1alpha1.ControlPlane{}, &v1alpha1.NodeBootstrap{}, &v1alpha1.DisruptionBudget{},
	&clusterv1.Machine{}, &clusterv1.Cluster{}, &corev1.Secret{}, &v1alpha1.NodeConfigPool{}, &v1alpha1.EC2Machine{},
}

// onHost strikes a host that is up, and more often than not one of a control plane.
func onHost(allowed func(*World, *fleet.Host) bool, strike func(*World, *fleet.Host)) func(*World) bool {
	return func(w *World) bool {
		var choices []*fleet.Host

		for _, host := range w.Fleet.Hosts {
			if host.Up() && w.Record(host) != nil && allowed(w, host) {
				if choices = append(choices, host); host.Install != nil && host.Install.Settings != "" {
					choices = append(choices, host, host)
				}
			}
		}

		host := timeline.Pick(w.Dice, choices...)
		if host != nil {
			w.Logf("fault", "it strikes %s", host.Name)
			strike(w, host)
		}

		return host != nil
	}
}

// passes ends a fault sooner or later than a repair would come.
func (w *World) passes(host *fleet.Host, words string, end func()) {
	w.storm.After(timeline.Pick(w.Dice, w.Upto(2*time.Minute), w.Between(time.Minute, 8*time.Minute)), func() {
		w.Logf(host.Name, "%s", words)
		end()
	})
}

func always(*World, *fleet.Host) bool { return true }

// mayPause lets some outages take the quorum with them, since it comes back.
func (w *World) mayPause(host *fleet.Host) bool { return w.mayLose(host) || w.Chance(0.2) }

// mayLose reports whether the host's cluster can do without it for good. Few runs are reckless, since one without a quorum tests no healing.
func (w *World) mayLose(host *fleet.Host) bool {
	if w.reckless || host.Install == nil || host.Install.Member == nil || !host.Install.Cluster.Committed || !host.Install.Member.Listed() {
		return true
	}

	cluster := host.Install.Cluster
	voters, _ := cluster.Tally()
	others := slices.DeleteFunc(slices.Clone(cluster.Members), func(member *fleet.Member) bool {
		return member.Host == host || member.Learner || !member.Alive() || w.Record(member.Host) == nil
	})

	return len(others) > voters/2
}
