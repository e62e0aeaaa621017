package autoscale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// change is what a pool's count and record are to become, in one write.
type change struct {
	*plan.Pool

	replicas int32
	record   scaling.Record
	// news are told once that write has landed.
	news []news
}

// apply changes the counts first, since pods wait for that. One pool's failure stops no other.
func (p *pass) apply(ctx context.Context) error {
	var (
		faults []error
		told   []news
	)

	grew := true

	for _, pool := range p.Pools {
		if pool.Paused() {
			continue
		}

		next := &change{Pool: pool, replicas: pool.Replicas(), record: pool.Record.Clone()}
		stepErr := p.advanceRemovals(ctx, next)

		p.grow(next)
		startErr := p.startRemovals(ctx, next)

		err := p.store(ctx, next)
		if faults = append(faults, stepErr, startErr, err); err == nil {
			told = append(told, next.news...)
		}

		grew = grew && (err == nil || next.replicas <= pool.Replicas())
	}

	p.tellPools(ctx, told)

	faults = append(faults, p.sweep(ctx), p.report(ctx))

	if grew {
		faults = append(faults, p.tellPods(ctx))
	}

	return errors.Join(faults...)
}

func (p *pass) grow(next *change) {
	if next.Policy == nil {
		next.record.Hosts = nil
	}

	growth := p.decided.Growth[next.Pool]
	if growth == nil || next.Policy == nil {
		return
	}

	next.replicas, next.record.Hosts = next.replicas+growth.Added, growth.Hosts

	if growth.Added == 0 {
		return
	}

	cause := "its minimum"
	if growth.Pods > 0 {
		added := growth.Hosts[max(0, len(growth.Hosts)-int(growth.Added)):]
		cause = fmt.Sprintf("%d waiting %s, on %s", growth.Pods, map[bool]string{true: "pod", false: "pods"}[growth.Pods == 1], reconcile.Names(added))
	}

	next.tell(corev1.EventTypeNormal, "ScaledUp", "Growing to %d for %s.", next.replicas, cause)
}

func (p *pass) startRemovals(ctx context.Context, next *change) error {
	for _, wanted := range p.decided.Removals {
		machine := wanted.Machine
		if machine.Pool != next.Pool || next.record.RemovalOf(machine.Name) != nil {
			continue
		}

		removal := scaling.Removal{ID: p.NewID(), MachineName: machine.Name, ProviderID: machine.Spec.ProviderID, Stage: scaling.Chosen}

		if wanted.Unregistered {
			if err := p.confirmUnregistered(ctx, machine); err != nil {
				return err
			}

			removal.Stage, removal.Unregistered = scaling.Doomed, true
		}

		next.record.Removals = append(next.record.Removals, removal)

		if wanted.Failed {
			next.record.BackOff.Fail(hostNameOf(machine), p.Now)
			next.tell(corev1.EventTypeWarning, "RegistrationFailed", "Removing %s: it %s. The pool backs off.", describe(machine), wanted.Why)
		} else {
			next.tell(corev1.EventTypeNormal, "ScalingDown", "Removing %s: it %s.", describe(machine), wanted.Why)
		}
	}

	return nil
}

func hostNameOf(machine *plan.Machine) string {
	if machine.Host == nil || machine.Launch != nil {
		return ""
	}

	return machine.Host.Name
}

func describe(machine *plan.Machine) string {
	return strings.TrimSuffix(machine.Name+" on "+hostNameOf(machine), " on ")
}

// store writes a pool's count and record. Afterwards the pass knows the pool as it is stored.
func (p *pass) store(ctx context.Context, next *change) error {
	stored := next.Record
	if next.replicas == next.Replicas() && slices.Equal(next.record.Hosts, stored.Hosts) && slices.Equal(next.record.Removals, stored.Removals) {
		return nil
	}

	// Another pool may have grown for the same pods a moment ago, which this one's own version does not show.
	if err := p.confirm(ctx); err != nil {
		return err
	}

	if next.replicas > next.Replicas() {
		if err := p.confirmMachines(ctx, next.Pool); err != nil {
			return err
		}
	}

	deployment := next.DeepCopy()

	err := reconcile.Patch(ctx, p.Client, deployment, func(deployment *clusterv1.MachineDeployment) {
		deployment.Spec.Replicas = &next.replicas
		next.record.Store(deployment)
	})
	if err == nil {
		next.MachineDeployment, next.Record = deployment, next.record
	}

	return err
}

// confirmMachines makes sure that none of a pool's machines has gone unseen. It would pass for one that the count has asked for,
// and the pool would grow for the same pod again.
func (p *pass) confirmMachines(ctx context.Context, pool *plan.Pool) error {
	if len(pool.Machines) == 0 {
		return nil
	}

	var live clusterv1.MachineList

	err := p.Live.List(ctx, &live, client.InNamespace(pool.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: pool.Name})
	deleting := map[types.UID]bool{}

	for i := range live.Items {
		deleting[live.Items[i].UID] = reconcile.Deleting(&live.Items[i])
	}

	gone := func(machine *plan.Machine) bool {
		now, found := deleting[machine.UID]

		return !found || now != reconcile.Deleting(machine.Machine)
	}
	if err == nil && slices.ContainsFunc(pool.Machines, gone) {
		return reconcile.ErrStale
	}

	return err
}

// confirm makes sure, with one request, that every pool's count and record are as they were read. It comes before the first effect of a pass.
func (p *pass) confirm(ctx context.Context) error {
	if p.confirmed {
		return nil
	}

	var live clusterv1.MachineDeploymentList
	if err := p.Live.List(ctx, &live, client.InNamespace(p.cluster.Namespace)); err != nil {
		return err
	}

	live.Items = slices.DeleteFunc(live.Items, func(pool clusterv1.MachineDeployment) bool {
		return pool.Spec.ClusterName != p.cluster.Name || !ours(&pool)
	})
	slices.SortFunc(live.Items, func(a, b clusterv1.MachineDeployment) int { return strings.Compare(a.Name, b.Name) })

	same := slices.EqualFunc(live.Items, p.Pools, func(live clusterv1.MachineDeployment, read *plan.Pool) bool {
		return live.UID == read.UID && live.Generation == read.Generation && equality.Semantic.DeepEqual(live.Annotations, read.Annotations)
	})
	if !same {
		return reconcile.ErrStale
	}

	// Cluster API writes their status all the time, which need cost no conflict.
	for i, pool := range p.Pools {
		pool.MachineDeployment = &live.Items[i]
	}

	p.confirmed = true

	return nil
}
