package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/driver"
)

const writeEvery = 500 * time.Millisecond

// write stores numbered records until ctx ends, and returns the names of those that the cluster acknowledged.
func (w *world) write(ctx context.Context) (acknowledged []string) {
	for number := 0; pause(ctx, writeEvery); number++ {
		record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("record-", number)}}
		if w.workload.Create(ctx, record) == nil {
			acknowledged = append(acknowledged, record.Name)
		}
	}

	return acknowledged
}

// operate scales, reconfigures and replaces until ctx ends. What fails, as while the server is down, is not tried again.
func (w *world) operate(ctx context.Context, random *rand.Rand) {
	for round := 0; pause(ctx, between(random, 15, 60)); round++ {
		workers, member := 1+random.IntN(2), random.IntN(members)

		var err error

		switch random.IntN(3) {
		case 0:
			log.Printf("The operator asks for %d workers", workers)

			_, err = w.Run(ctx, "pool", "scale", cluster, "workers", strconv.Itoa(workers), "--no-wait", "--yes")
		case 1:
			log.Printf("The operator changes a file")

			err = w.configure(ctx, fmt.Sprint("round ", round))
		default:
			err = w.replace(ctx, member)
		}

		if err = cmp.Or(err, w.releaseQuarantined(ctx)); err != nil {
			log.Printf("The operator gives up: %.200s", strings.ReplaceAll(err.Error(), "\n", " "))
		}
	}
}

func (w *world) configure(ctx context.Context, content string) error {
	return w.Apply(ctx, fmt.Sprintf(`{"apiVersion": "hostler.dev/v1alpha1", "kind": "NodeConfig", "metadata": {"name": "chaos"},
		"spec": {"clusterName": %q, "files": [{"path": %q, "content": %q}]}}`, cluster, managedFolder+"/file", content))
}

func (w *world) controlPlane(ctx context.Context) (*v1alpha1.ControlPlane, error) {
	var controlPlane v1alpha1.ControlPlane

	err := w.management.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: cluster + "-control-plane"}, &controlPlane)

	return &controlPlane, cmp.Or(err, driver.Whole(&controlPlane, members))
}

// replace deletes a member's Machine, if the control plane looks whole.
func (w *world) replace(ctx context.Context, member int) error {
	controlPlane, err := w.controlPlane(ctx)
	if err != nil {
		return err
	}

	name := controlPlane.Spec.Membership.Members[member].MachineName
	log.Printf("The operator deletes %s", name)

	_, err = w.Run(ctx, "kubectl", "delete", "machine", name, "--wait=false")

	return err
}

func (w *world) releaseQuarantined(ctx context.Context) error {
	var all v1alpha1.HostList

	err := w.management.List(ctx, &all)

	for _, host := range all.Items {
		if host.Status.State == v1alpha1.HostQuarantined && err == nil {
			log.Printf("The operator releases %s", host.Name)

			_, err = w.Run(ctx, "host", "release", host.Name, "--yes", "--no-wait")
		}
	}

	return err
}
