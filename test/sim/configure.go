package sim

import (
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// configChanges strike only the runs that configure their nodes.
var configChanges = []Fault{
	{"a NodeConfig is applied", 12, onCluster(anyCluster, func(w *World, cluster *Cluster) {
		cluster.Configure(w.someNeed(), fleet.Sound, w.somePools()...)
	})},
	{"a bad NodeConfig is applied", 6, onCluster(anyCluster, func(w *World, cluster *Cluster) {
		need, flaw := w.someNeed(), timeline.Pick(w.Dice, fleet.Flaws()...)
		if flaw == fleet.BreaksKubelet {
			need = timeline.Pick(w.Dice, KubeletRestart, Reboot)
		}

		cluster.Configure(need, flaw, w.somePools()...)
	})},
	{"a NodeConfig is deleted", 3, onCluster(configured, func(w *World, cluster *Cluster) {
		w.Delete(timeline.Pick(w.Dice, cluster.fragments()...))
	})},
	{"a NodeConfig is edited again and again", 1, onCluster(anyCluster, func(w *World, cluster *Cluster) {
		pools, pause := w.somePools(), w.Between(time.Second, 4*time.Second)
		for edit := range time.Duration(13) {
			w.storm.After(edit*pause, func() { cluster.Configure(NoRestart, fleet.Sound, pools...) })
		}
	})},
	{"a NodeConfig takes a Secret", 2, onCluster(anyCluster, func(w *World, cluster *Cluster) {
		if cluster.Configure(FromSecret, fleet.Sound, w.somePools()...); w.Chance(0.7) {
			w.storm.After(w.Upto(4*time.Minute), cluster.SetSecret)
		}
	})},
	{"a rollout is paused", 2, onPool(func(w *World, cluster *Cluster, pool string) {
		cluster.EditPool(pool, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Paused = true })
		w.storm.After(w.Upto(8*time.Minute), func() { cluster.EditPool(pool, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Paused = false }) })
	})},
	{"a revision is pinned", 2, onPool(func(w *World, cluster *Cluster, pool string) {
		pinned := timeline.Pick(w.Dice, cluster.Pool(pool).Status.History...)
		cluster.EditPool(pool, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = pinned })
	})},
	{"maxUnavailable changes", 2, onCluster(anyCluster, (*World).changeLimit)},
	{"drift is only to be reported", 1, onPool(func(_ *World, cluster *Cluster, pool string) {
		cluster.EditPool(pool, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Drift = v1alpha1.DriftReport })
	})},
	{"a pool is to reboot", 3, onPool(func(_ *World, cluster *Cluster, pool string) { cluster.RequestReboot(pool) })},
	{"a NodeConfigPool is deleted", 2, onPool(func(w *World, cluster *Cluster, pool string) { w.Delete(cluster.Pool(pool)) })},
	{"a person cordons a Node", 3, onHost(hasNode, func(_ *World, host *fleet.Host) { host.Install.Cluster.Node(host.Name).Cordon() })},
	{"a budget refuses evictions", 2, onHost(hasNode, func(w *World, host *fleet.Host) {
		host.DrainBlocked = true
		w.passes(host, "can be drained again", func() { host.DrainBlocked = false })
	})},
	{"a managed file is changed", 2, onHost(hasFiles, func(w *World, host *fleet.Host) { host.Tamper(timeline.Pick(w.Dice, host.Paths()...)) })},
	{"a managed file is changed at every boot", 1, onHost(hasFiles, func(w *World, host *fleet.Host) {
		host.Settings.Rewritten = timeline.Pick(w.Dice, host.Paths()...)
	})},
	{"an agent gets its assignments again", 2, onHost(always, func(w *World, host *fleet.Host) { w.agents[host].Repeat() })},
}

func (w *World) someNeed() Need {
	return timeline.Pick(w.Dice, NoRestart, NoRestart, UnitRestart, KubeletRestart, KubeletRestart, Drain, Reboot, Reboot, Reboot, EarlyReboot)
}

func (w *World) somePools() []string {
	return timeline.Pick(w.Dice, nil, nil, []string{Members}, []string{Workers})
}

func (w *World) changeLimit(cluster *Cluster) {
	limit := intstr.Parse(timeline.Pick(w.Dice, "1", "2", "2", "3", "50%", "100%"))
	cluster.EditPool(Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.MaxUnavailable = &limit })
}

func configured(cluster *Cluster) bool { return len(cluster.fragments()) > 0 }

func hasNode(_ *World, host *fleet.Host) bool {
	return host.Install != nil && host.Install.Cluster.Node(host.Name) != nil
}

func hasFiles(w *World, host *fleet.Host) bool {
	return hasNode(w, host) && len(host.Settings.Disk) > 0
}

func onPool(strike func(*World, *Cluster, string)) func(*World) bool {
	return onCluster(anyCluster, func(w *World, cluster *Cluster) {
		if pool := timeline.Pick(w.Dice, cluster.pools()...); cluster.Pool(pool) != nil {
			strike(w, cluster, pool)
		}
	})
}

// mayCutPower strikes between the writing of files and their activation.
func (w *World) mayCutPower(host *fleet.Host) {
	if w.Chance(w.Weather.PowerCut) && w.mayPause(host) {
		w.Logf("fault", "%s loses its power before it has activated its files", host.Name)
		w.Reached.add(powerCut)
		host.SetPower(false)
		w.passes(host, "boots", func() { host.SetPower(!w.gone[host]) })
	}
}
