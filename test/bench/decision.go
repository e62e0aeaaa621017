package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"runtime"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/scene"
)

const lookups, lookupMachines = 1_000_000, 10_000

// largeCluster has 100 pools of 10 nodes, 29,000 pods that run and 1,000 that wait, and 1,000 free hosts that every pool may take.
func largeCluster() scene.Scene {
	s, dice := scene.New(), rand.New(rand.NewPCG(1, 1))
	zoneOf := func(number int) string { return fmt.Sprint("zone-", number%3) }

	// Of every ten Deployments, one keeps its pods apart, two spread them over zones, one selects a pool, and one gives each a volume in a zone.
	constraints := func(app string, number int) []func(*corev1.Pod) {
		selects := func(pod *corev1.Pod) {
			pod.Spec.NodeSelector = map[string]string{"pool": s.Pools[number%len(s.Pools)].Name}
		}

		mounts := func(pod *corev1.Pod) { s.Mounts(pod.Name, corev1.LabelTopologyZone, zoneOf(len(s.Cluster.Pods)))(pod) }

		return map[int][]func(*corev1.Pod){0: {scene.Shunning(app)}, 1: {scene.Spread}, 2: {scene.Spread}, 3: {selects}, 4: {mounts}}[number%10]
	}

	for number := range 100 {
		s.Pool(fmt.Sprintf("pool-%03d", number), 100).Policy.Priority = int32(number % 2)
	}

	for number := range 1000 {
		member := s.Running(s.Pools[number/10], fmt.Sprintf("node-%04d", number), 8)
		member.Node.Labels[corev1.LabelTopologyZone] = zoneOf(number)

		free := s.Host(fmt.Sprintf("free-%04d", number), 4<<(number%4))
		free.Labels[corev1.LabelTopologyZone] = zoneOf(number)
		free.Status.Facts.Memory.Sub(*resource.NewQuantity(int64(number+1)<<12, resource.BinarySI))

		// One node in fifty is due to go, and its pods are too small for it to be of use to those that wait.
		size := int64(270)
		if number%50 == 0 {
			size, member.Node.Spec.Taints = 5, []corev1.Taint{{Key: "old", Effect: corev1.TaintEffectNoSchedule}}
			s.Since(member.Machine, metav1.ConditionFalse, time.Hour)
		}

		for slot := range 29 {
			app := fmt.Sprintf("running-%d-%d", number/20, slot)
			s.Pods(app, 1, size, member.Node.Name, constraints(app, slot)...)
		}
	}

	for number := range 100 {
		app := fmt.Sprint("waiting-", number)
		s.Pods(app, 10, 200+dice.Int64N(2800), "", constraints(app, number)...)
		s.Cluster.Budgets = append(s.Cluster.Budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: app}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: scene.Selector(app)},
		})
	}

	for range 5 {
		s.Cluster.DaemonSets = append(s.Cluster.DaemonSets, &appsv1.DaemonSet{})
	}

	return s
}

func measureDecision(ctx context.Context, taken *figures, asked order) error {
	s := largeCluster()

	for range asked.runs {
		runtime.GC()

		began := time.Now()

		decided, err := plan.Decide(ctx, s.Snapshot)
		if err != nil {
			return err
		}

		taken.decision.add(time.Since(began).Seconds())

		var nodes, pods int
		for _, growth := range decided.Growth {
			nodes, pods = nodes+int(growth.Added), pods+growth.Pods
		}

		if log.Printf("It adds %d nodes for %d pods, and removes %d", nodes, pods, len(decided.Removals)); pods != 1000 || len(decided.Removals) == 0 {
			return fmt.Errorf("the decision places %d of the 1000 pods, and removes %d nodes", pods, len(decided.Removals))
		}

		small, smallErr := timeLookup(100)
		large, err := timeLookup(lookupMachines)

		if err = errors.Join(smallErr, err); err != nil {
			return err
		}

		log.Printf("A lookup takes %s among 100 machines, and %s among 10,000", small, large)
		taken.lookup.add(float64(large) / float64(small))
	}

	return nil
}

// timeLookup returns the time from a provider ID to its machine, in clusters of a size. Half of the machines have no Node.
// Every size has as many machines in all, or the small one would only show that it fits in the processor's cache.
func timeLookup(size int) (time.Duration, error) {
	var (
		indexes []plan.Index
		pools   []*plan.Pool
	)

	for range lookupMachines / size {
		s := scene.New()
		pool := s.Pool("pool", int32(size))

		for number := range size / 2 {
			s.Running(pool, fmt.Sprintf("a-%05d", number), 1)
			s.Joining(pool, fmt.Sprintf("b-%05d", number), 1)
		}

		indexes, pools = append(indexes, plan.NewIndex(s.Pools, s.Cluster.Nodes)), append(pools, pool)
	}

	runtime.GC()

	began := time.Now()

	for number := range lookups {
		cluster := number % lookupMachines / size
		if machine := pools[cluster].Machines[number%size]; indexes[cluster].Find(machine.Spec.ProviderID).Machine != machine {
			return 0, fmt.Errorf("%s is not found", machine.Name)
		}
	}

	return time.Since(began) / lookups, nil
}
