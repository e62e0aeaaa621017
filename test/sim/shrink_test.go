package sim_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
)

// filled returns a cluster whose one autoscaled pool has a node for each of these workloads.
func (s *scene) filled(nodes int) (cluster *sim.Cluster, workloads []*fleet.Workload) {
	s.t.Helper()

	cluster = s.scaled(nodes, sim.Fallback)
	for range nodes {
		workloads = append(workloads, s.deploy(cluster, 1))
	}

	s.reaches(cluster)

	return cluster, workloads
}

// vacate ends workloads, and returns the hosts that had their pods.
func (s *scene) vacate(cluster *sim.Cluster, workloads ...*fleet.Workload) (hosts []*fleet.Host) {
	s.t.Helper()

	for _, pod := range cluster.Running().Pods {
		if slices.Contains(workloads, pod.Workload) {
			hosts = append(hosts, pod.Node.Host)
			cluster.Running().Resize(pod.Workload, 0)
		}
	}

	s.pass(time.Second)

	return hosts
}

func TestExactlyTheIdleMachineGoesWhileItsPoolIsRebooted(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster, workloads := s.filled(4)
		cluster.SetLimits(sim.Fallback, "3", "4")

		cluster.RequestReboot(sim.Fallback)
		s.vacate(cluster, workloads[0])
		s.reaches(cluster)

		assert.Equal(t, 3, cluster.Replicas(sim.Fallback))
		assert.Empty(t, cluster.Running().PodsOn(nil))
	})
}

func TestRemovalsUnderALaggingCacheCountOnceEachAndKeepTheMinimum(t *testing.T) {
	play(t, 7, func(t *testing.T, s *scene) {
		cluster, workloads := s.filled(6)
		cluster.SetLimits(sim.Fallback, "3", "6")
		before, idle := cluster.Hosts(sim.Fallback), s.vacate(cluster, workloads[:4]...)

		for round := range time.Duration(20) {
			s.StallCache(&clusterv1.MachineDeployment{}, 15*time.Second, round%2 == 0)
			s.StallCache(&clusterv1.Machine{}, round*time.Second, false)
			s.pass(20 * time.Second)
		}

		s.reaches(cluster)

		after := cluster.Hosts(sim.Fallback)
		assert.Len(t, after, 3)
		assert.Subset(t, before, after)
		assert.Subset(t, slices.Concat(after, idle), before)
	})
}

func TestARemovalEndsWhereverTheServerDies(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster, workloads := s.filled(2)

		s.Store.Observe(func(change store.Change) {
			// Each new server says that it has yet to reach the cluster, and would get no further if it died of that.
			pool, _ := change.After.(*clusterv1.MachineDeployment)
			if pool != nil && maps.Equal(pool.Annotations, change.Before.GetAnnotations()) {
				return
			}

			if _, event := change.After.(*corev1.Event); change.Actor == invariant.Autoscaler && !event && s.ServerRuns() {
				s.KillServer()
				s.After(5*time.Second, func() { s.StartServer(upToDate) })
			}
		})

		idle := s.vacate(cluster, workloads[0])
		s.reaches(cluster)

		assert.Equal(t, 1, cluster.Replicas(sim.Fallback))
		assert.NotContains(t, cluster.Hosts(sim.Fallback), idle[0])
	})
}

func TestNothingIsRemovedWhileTheClusterIsOutOfReach(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster, workloads := s.filled(2)
		before := s.machines()

		s.vacate(cluster, workloads...)
		s.pass(20 * time.Second)
		s.founder().SetCutOff(true)
		s.pass(30 * time.Minute)
		assert.Equal(t, before, s.machines())

		s.founder().SetCutOff(false)
		s.reaches(cluster)
		assert.Zero(t, cluster.Replicas(sim.Fallback))
	})
}

func TestANodeStaysForABarePodThatTheViewLacksWhenItIsChosen(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster, workloads := s.filled(1)
		before := s.machines()

		s.vacate(cluster, workloads...)
		s.pass(20 * time.Second)
		s.FreezeViews(3 * time.Minute)
		cluster.Running().Deploy(fleet.Workload{Nature: fleet.Bare, Replicas: 1, MilliCPU: 100})

		s.first(fleet.Cordons)
		s.pass(10 * time.Minute)
		s.reaches(cluster)
		assert.Equal(t, before, s.machines())
	})
}

func TestAMachineThatWasDoomedBeforeARestartWaitsWhileTheClusterIsOutOfReach(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster, workloads := s.filled(1)
		before := s.machines()

		s.vacate(cluster, workloads...)
		s.until("it is doomed", 5*time.Minute, func() bool {
			return strings.Contains(cluster.Deployment(sim.Fallback).Annotations[v1alpha1.ScalingRecordAnnotation], string(scaling.Doomed))
		})

		s.KillServer()
		s.founder().SetCutOff(true)
		s.StartServer(upToDate)
		s.pass(10 * time.Minute)
		assert.Equal(t, before, s.machines())

		s.founder().SetCutOff(false)
		s.reaches(cluster)
	})
}

func TestAnIdleNodeGoesWhileAnOlderPodWaitsThatNoSuchNodeCouldTake(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)
		s.Enrol("x")
		s.Enrol("x")
		s.pass(time.Minute)
		cluster.Running().Deploy(fleet.Workload{Nature: fleet.Replicated, Replicas: 1, MilliCPU: 6000})

		deployed := s.deploy(cluster, 1)
		s.reaches(cluster)
		cluster.Running().Resize(deployed, 0)
		s.settles()

		assert.Zero(t, cluster.Replicas(sim.Fallback))
	})
}

func TestAnIdleNodeGoesWhileExactlyAThirdOfTheNodesAreNotReady(t *testing.T) {
	play(t, 6, func(_ *testing.T, s *scene) {
		cluster := s.CreateCluster(sim.Plan{ControlPlanes: 3, Workers: 2, Endpoint: sim.VirtualIP})
		cluster.AddPool(sim.Fallback, 1, 1)
		s.reaches(cluster)

		for _, host := range cluster.Hosts(sim.Workers) {
			host.SetPower(false)
		}

		store.Create(store.Writer{Store: s.Store, Actor: invariant.Operator}, &v1alpha1.DisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: cluster.Name},
			Spec:       v1alpha1.DisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(3))},
		})
		s.pass(2 * time.Minute)

		cluster.SetLimits(sim.Fallback, "0", "1")
		s.until("it goes", 3*time.Minute, func() bool { return cluster.Replicas(sim.Fallback) == 0 })
	})
}
