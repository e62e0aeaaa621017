package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/driver"
)

const (
	settleWithin = 10 * time.Minute
	lastContent  = "the last"
)

// watchClaims looks every second for two Machines that have one host.
func (w *world) watchClaims(ctx context.Context) error {
	looks := 0

	for pause(ctx, time.Second) {
		var machines clusterv1.MachineList
		if w.management.List(ctx, &machines) != nil {
			continue
		}

		looks++

		for number := 1; number <= hosts; number++ {
			host := fmt.Sprint("host-", number)
			elsewhere := func(machine clusterv1.Machine) bool {
				return !providerid.OfHost(machine.Spec.ProviderID, machine.Namespace, host)
			}

			if holders := slices.DeleteFunc(slices.Clone(machines.Items), elsewhere); len(holders) > 1 {
				return fmt.Errorf("%s was claimed twice: by %s and by %s", host, holders[0].Name, holders[1].Name)
			}
		}
	}

	if looks == 0 {
		return errors.New("the Machines could never be read")
	}

	return nil
}

// settle does what an operator would afterwards: it releases quarantined hosts, and ends a halted rollout with a new revision.
func (w *world) settle(ctx context.Context) error {
	began := time.Now()

	ctx, cancel := context.WithTimeout(ctx, settleWithin)
	defer cancel()

	err := w.configure(ctx, lastContent)
	if err != nil {
		return err
	}

	for pause(ctx, 5*time.Second) {
		if found := errors.Join(w.releaseQuarantined(ctx), w.settled(ctx)); found == nil {
			log.Printf("It settled in %s", time.Since(began).Round(time.Second))

			return nil
		} else if ctx.Err() == nil {
			err = found
		}
	}

	said, doctorErr := w.Run(context.WithoutCancel(ctx), "doctor")

	return errors.Join(fmt.Errorf("it did not settle within %s: %w\n%s", settleWithin, err, said), doctorErr)
}

// settled says what differs between the pool, the Machines, the Hosts, the Nodes and the hosts' disks.
func (w *world) settled(ctx context.Context) error {
	var (
		pool     clusterv1.MachineDeployment
		machines clusterv1.MachineList
		all      v1alpha1.HostList
		nodes    corev1.NodeList
	)

	_, err := w.controlPlane(ctx)
	err = errors.Join(err, w.management.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: cluster + "-workers"}, &pool),
		w.management.List(ctx, &machines), w.management.List(ctx, &all), w.workload.List(ctx, &nodes))

	if err != nil {
		return err
	}

	held, claimed, serving := sets.New[string](), sets.New[string](), sets.New[string]()

	for _, machine := range machines.Items {
		if held.Insert(machine.Spec.ProviderID); reconcile.Deleting(&machine) {
			return fmt.Errorf("%s is being deleted", machine.Name)
		}
	}

	for _, node := range nodes.Items {
		if serving.Insert(node.Spec.ProviderID); node.Spec.Unschedulable || !driver.NodeReady(&node) {
			return fmt.Errorf("the Node %s is cordoned or not Ready", node.Name)
		}
	}

	for _, host := range all.Items {
		if host.Status.State == v1alpha1.HostFree {
			continue
		}

		if content, _ := w.Shell(ctx, host.Name, "cat "+managedFolder+"/file"); host.Status.State != v1alpha1.HostClaimed || content != lastContent {
			return fmt.Errorf("%s is %s, and its file has %q", host.Name, host.Status.State, content)
		}

		claimed.Insert(host.Spec.Claim.ProviderID)
	}

	if len(machines.Items) != members+int(*pool.Spec.Replicas) || !held.Equal(claimed) || !held.Equal(serving) {
		return fmt.Errorf("for %d workers, the Machines have %v, the Hosts %v, and the Nodes %v",
			*pool.Spec.Replicas, sets.List(held), sets.List(claimed), sets.List(serving))
	}

	return nil
}

func (w *world) checkRecords(ctx context.Context, acknowledged []string) error {
	var stored corev1.ConfigMapList
	if err := w.workload.List(ctx, &stored, client.InNamespace(metav1.NamespaceDefault)); err != nil {
		return err
	}

	missing := sets.New(acknowledged...)
	for _, record := range stored.Items {
		missing.Delete(record.Name)
	}

	if len(acknowledged) == 0 || missing.Len() > 0 {
		return fmt.Errorf("of %d acknowledged records, %d are lost: %s", len(acknowledged), missing.Len(), reconcile.Names(sets.List(missing)))
	}

	return nil
}

// checkFreeHosts asks the hosts themselves.
func (w *world) checkFreeHosts(ctx context.Context) error {
	var all v1alpha1.HostList

	err := w.management.List(ctx, &all)

	for _, host := range all.Items {
		if host.Spec.Claim != nil {
			continue
		}

		left, shellErr := w.Shell(ctx, host.Name, "pgrep -l 'kube|etcd|containerd' || true; ls -d /etc/kubernetes /var/lib/etcd 2>/dev/null || true")
		if err = errors.Join(err, shellErr); left != "" {
			err = errors.Join(err, fmt.Errorf("%s is free, and still has %s", host.Name, left))
		}
	}

	return err
}
