package invariant

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/sim/store"
)

// Limits returns the least and the greatest size that a pool's annotations give, and whether they make sense.
func Limits(pool *clusterv1.MachineDeployment) (least, most int32, valid bool) {
	low, lowErr := strconv.ParseInt(pool.Annotations[clusterv1.AutoscalerMinSizeAnnotation], 10, 32)
	high, highErr := strconv.ParseInt(pool.Annotations[clusterv1.AutoscalerMaxSizeAnnotation], 10, 32)

	return int32(low), int32(high), lowErr == nil && highErr == nil && low <= high
}

func withinLimits() Invariant {
	return Invariant{Name: "the autoscaler keeps to a pool's limits", OnWrite: func(change store.Change) error {
		before, pool := rescaled(change)
		if pool == nil {
			return nil
		}

		least, most, valid := Limits(pool)
		if from, to := *before.Spec.Replicas, *pool.Spec.Replicas; to != from && !valid || to < from && to < least || to > from && to > most {
			return fmt.Errorf("%s goes from %d to %d, with limits of %d and %d (valid: %t)", pool.Name, from, to, least, most, valid)
		}

		return nil
	}}
}

// promise is a host that a pool has grown for above its minimum.
type promise struct {
	cluster, pool, host string
	// seenAt is the time that the decision's view showed, at the earliest.
	seenAt time.Duration
	// at is when the pool grew, and replicas its count from then on.
	at       time.Duration
	replicas int
}

// growthExplained allows as many machines on their way as pods have waited meanwhile.
// One whose host was lost or taken, or that is overdue, does not count.
func growthExplained(truth Truth) Invariant {
	var promises []promise

	return Invariant{Name: "no more machines are added than pods wait for", OnWrite: func(change store.Change) error {
		before, pool := rescaled(change)
		if pool == nil {
			switch object := change.Object().(type) {
			case *v1alpha1.Host, *v1alpha1.EC2Machine:
				promises = slices.DeleteFunc(promises, truth.over)
			case *clusterv1.MachineDeployment:
				promises = slices.DeleteFunc(promises, func(made promise) bool {
					return change.Actor == Operator && made.pool == object.Name && int(*object.Spec.Replicas) < made.replicas
				})
			}

			return nil
		}

		promises = slices.DeleteFunc(promises, truth.over)
		least, _, _ := Limits(pool)

		added := int(*pool.Spec.Replicas - max(*before.Spec.Replicas, least))
		if added <= 0 {
			return nil
		}

		running, hosts := truth.running(pool.Spec.ClusterName), recordOf(pool).Hosts
		if len(hosts) < added {
			return fmt.Errorf("%s grows by %d, and has hosts for %d", pool.Name, added, len(hosts))
		}

		for _, host := range hosts[len(hosts)-added:] {
			promises = slices.DeleteFunc(promises, func(made promise) bool { return made.host == host && made.cluster != running.Name })
			promises = append(promises, promise{
				cluster: running.Name, pool: pool.Name, host: host, seenAt: running.SurveyedAt - decisionAge, at: change.At, replicas: int(*pool.Spec.Replicas),
			})
		}

		own := slices.DeleteFunc(slices.Clone(promises), func(made promise) bool { return made.cluster != running.Name })
		if waited := running.WaitedSince(own[0].seenAt); len(own) > waited {
			return fmt.Errorf("%s grows, so that %d machines are on their way for %d pods", pool.Name, len(own), waited)
		}

		return nil
	}}
}

// over reports whether a promise has been kept, or may never be.
func (t Truth) over(made promise) bool {
	host, pool := store.Get[v1alpha1.Host](t.Store, made.host), store.Get[clusterv1.MachineDeployment](t.Store, made.pool)

	switch {
	case pool != nil && t.Loop.Elapsed()-made.at >= registerWithin(pool):
		return true
	case pool != nil && pool.Spec.Template.Spec.InfrastructureRef.Kind == v1alpha1.EC2MachineTemplateKind:
		return t.wishOver(made, pool)
	case host == nil || pool == nil || host.Status.Connection == nil && !host.ConfigReport().Rebooting:
		return true
	case host.Spec.Claim == nil:
		// The machine takes another host if this one is not connected at that moment.
		return !slices.Contains(recordOf(pool).Hosts, made.host) || t.claimsOf(pool) >= made.replicas
	}

	machine := store.Get[clusterv1.Machine](t.Store, host.Spec.Claim.MachineName)

	return machine == nil || PoolOf(machine) != made.pool || reconcile.Deleting(machine) || t.running(made.cluster).Node(made.host) != nil ||
		recordOf(pool).RemovalOf(machine.Name) != nil
}

func registerWithin(pool *clusterv1.MachineDeployment) time.Duration {
	within, _ := time.ParseDuration(pool.Annotations[v1alpha1.RegisterWithinAnnotation]) // Every autoscaled pool is given one.

	return within
}

// claimsOf counts the hosts that a pool's machines hold.
func (t Truth) claimsOf(pool *clusterv1.MachineDeployment) int {
	return len(store.All(t.Store, func(host *v1alpha1.Host) bool {
		if host.Spec.Claim == nil {
			return false
		}

		machine := store.Get[clusterv1.Machine](t.Store, host.Spec.Claim.MachineName)

		return machine != nil && PoolOf(machine) == pool.Name && !reconcile.Deleting(machine)
	}))
}

// wishOver is over for a pool on EC2, where the host is one that the autoscaler has made up.
func (t Truth) wishOver(made promise, pool *clusterv1.MachineDeployment) bool {
	granted := false

	for _, own := range store.All(t.Store, func(own *v1alpha1.EC2Machine) bool {
		return own.Labels[clusterv1.MachineDeploymentNameLabel] == pool.Name
	}) {
		reason := reconcile.WaitOf(own.Status.Conditions, v1alpha1.ReadyCondition).Reason
		if slices.Contains([]string{v1alpha1.NoCapacityReason, v1alpha1.LaunchRefusedReason, v1alpha1.InstanceLostReason}, reason) {
			return true
		}

		if launch := own.Spec.Launch; launch != nil && launch.Wish == made.host {
			machine := store.Get[clusterv1.Machine](t.Store, own.Name)
			granted = machine != nil && !reconcile.Deleting(machine) && t.running(made.cluster).Node(own.Name) == nil &&
				recordOf(pool).RemovalOf(own.Name) == nil && launch.InstanceType.Name == scaling.ParseWish(made.host).InstanceType

			if !granted {
				return true
			}
		}
	}

	return !granted && !slices.Contains(recordOf(pool).Hosts, made.host)
}
