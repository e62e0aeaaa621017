package core

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
)

// moveInPlace gives Machines their pool's version, as far as its maxUnavailable allows. Core does so by moving them to a second MachineSet.
func (c *Core) moveInPlace(api store.Writer, pool *clusterv1.MachineDeployment, machines []*clusterv1.Machine) {
	var (
		version  = pool.Spec.Template.Spec.Version
		outdated []*clusterv1.Machine
		away     int
	)

	for _, machine := range machines {
		switch available := (&draft{Machine: machine}).is(clusterv1.MachineAvailableCondition, metav1.ConditionTrue); {
		case !available || updating(machine):
			away++
		case machine.Spec.Version != version:
			outdated = append(outdated, machine)
		}
	}

	if len(outdated) == 0 {
		return
	}

	request, response := &hooksv1.CanUpdateMachineSetRequest{}, &hooksv1.CanUpdateMachineSetResponse{}
	request.Desired.MachineSet.Annotations, request.Desired.MachineSet.Spec.Template = pool.Annotations, pool.Spec.Template

	if c.Hooks.CanUpdateMachineSet(context.Background(), request, response); !response.MachineSetPatch.IsDefined() {
		c.Loop.Fail(errors.New("the machines of " + pool.Name + " would be replaced, which is not modelled"))
	}

	limit, _ := intstr.GetScaledValueFromIntOrPercent(pool.Spec.Rollout.Strategy.RollingUpdate.MaxUnavailable, int(*pool.Spec.Replicas), false)

	for _, machine := range outdated[:min(max(limit-away, 0), len(outdated))] {
		store.Edit(api, machine, func(machine *clusterv1.Machine) {
			machine.Spec.Version = version
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.UpdateInProgressAnnotation, "")
		})
	}
}

func updating(machine *clusterv1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, clusterv1.UpdateInProgressAnnotation) && !reconcile.Deleting(machine)
}

// followUpdate asks Hostler about a Machine until that says it is done. Unlike core's other passes, this one takes time.
func (c *Core) followUpdate(name string) {
	key := pass{UpdateActor, name}

	if c.passes[key] == nil {
		c.passes[key] = c.Process.Routine(func() {
			machine := store.Get[clusterv1.Machine](c.Store, name)
			if machine == nil || !updating(machine) {
				return
			}

			request, response := &hooksv1.UpdateMachineRequest{}, &hooksv1.UpdateMachineResponse{}
			request.Desired.Machine = clusterv1.Machine{ObjectMeta: machine.ObjectMeta, Spec: machine.Spec}

			c.Hooks.UpdateMachine(context.Background(), request, response)

			if response.Status != hooksv1.ResponseStatusSuccess || response.RetryAfterSeconds > 0 {
				c.passes[key].Wake(time.Duration(max(response.RetryAfterSeconds, 1)) * time.Second)

				return
			}

			store.Edit(store.Writer{Store: c.Store, Actor: UpdateActor}, machine, func(machine *clusterv1.Machine) {
				delete(machine.Annotations, clusterv1.UpdateInProgressAnnotation)
			})
		})
	}

	c.passes[key].Wake(time.Second)
}
