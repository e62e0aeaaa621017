package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/stock"
)

const contested = "contest"

// contender makes the cluster. Only create is timed, and it returns when all is ready.
type contender interface {
	prepare(context.Context) error
	create(context.Context) error
}

// entry is a contender, and where its times go. One that has no Machines has no figure for replace.
type entry struct {
	enter           func(*arena) contender
	create, replace *figure
}

// measureContest has the contenders take turns, so that a change in the machine's speed falls on all of them.
func measureContest(ctx context.Context, taken *figures, asked order) error {
	entries := []entry{
		{func(a *arena) contender { return &byManifest{arena: a, describe: a.describeOwn} }, taken.create, taken.replace},
		{func(a *arena) contender { return &byManifest{arena: a, describe: a.describeStock} }, taken.createByStock, taken.replaceByStock},
	}
	if asked.has("create") {
		entries = append(entries, entry{func(a *arena) contender { return byScript{a} }, taken.createByScript, nil})
	}

	for range asked.runs {
		for _, each := range entries {
			if err := withArena(ctx, func(a *arena) error { return each.run(ctx, a, asked.has("replace")) }); err != nil {
				return err
			}
		}
	}

	if asked.has("create") {
		taken.createToStock.add(taken.create.result() / taken.createByStock.result())
		taken.createToScript.add(taken.create.result() / taken.createByScript.result())
	}

	if asked.has("replace") {
		taken.replaceToStock.add(taken.replace.result() / taken.replaceByStock.result())
	}

	return nil
}

func (e entry) run(ctx context.Context, a *arena, thenReplace bool) error {
	player := e.enter(a)
	if err := player.prepare(ctx); err != nil {
		return err
	}

	if err := timed(ctx, e.create, player.create); err != nil || !thenReplace || e.replace == nil {
		return err
	}

	if err := pause(ctx, calming); err != nil {
		return err
	}

	return timed(ctx, e.replace, a.replaceOldest)
}

func timed(ctx context.Context, into *figure, work func(context.Context) error) error {
	began := time.Now()

	err := work(ctx)
	if err == nil {
		into.add(time.Since(began).Seconds())
	}

	return err
}

// byManifest is a contender on Cluster API.
type byManifest struct {
	*arena

	describe func(context.Context) (string, error)
	manifest string
}

func (m *byManifest) prepare(ctx context.Context) (err error) {
	m.manifest, err = m.describe(ctx)

	return err
}

func (m *byManifest) create(ctx context.Context) error {
	if err := m.Apply(ctx, m.manifest); err != nil {
		return err
	}

	return m.awaitCluster(ctx, "")
}

func (a *arena) describeOwn(ctx context.Context) (string, error) {
	return a.Run(ctx, "cluster", "create", contested, "--control-planes", strconv.Itoa(members), "--workers", strconv.Itoa(workers),
		"--endpoint", balancerAddress, "--cni", "none", "--dry-run")
}

// describeStock also starts upstream's providers.
func (a *arena) describeStock(ctx context.Context) (string, error) {
	template, err := os.ReadFile(filepath.Join("config", "clusterctl", "cluster-template-kubeadm.yaml"))
	manifest := stock.Fill(string(template), map[string]string{
		"CLUSTER_NAME": contested, "KUBERNETES_VERSION": a.bundle.Spec.Version, "CONTROL_PLANE_ENDPOINT_HOST": "10.77.0.1",
		"CONTROL_PLANE_MACHINE_COUNT": strconv.Itoa(members), "WORKER_MACHINE_COUNT": strconv.Itoa(workers),
	})

	return stock.ForLab(manifest, &a.bundle), errors.Join(err, stock.RunProviders(ctx, a.Hostler, "."))
}

// replaceOldest deletes the member that the balancer leads to, and that began as etcd's leader.
func (a *arena) replaceOldest(ctx context.Context) error {
	var machines clusterv1.MachineList
	if err := a.api.List(ctx, &machines, client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
		return err
	}

	joined := func(machine clusterv1.Machine) time.Time {
		return meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition).LastTransitionTime.Time
	}

	oldest := slices.MinFunc(machines.Items, func(a, b clusterv1.Machine) int { return joined(a).Compare(joined(b)) })
	if err := a.api.Delete(ctx, &oldest); err != nil {
		return err
	}

	return a.awaitCluster(ctx, oldest.Name)
}

// awaitCluster returns when the Machines and their Nodes are Ready, each member of etcd is healthy, and one Machine is no longer among them.
func (a *arena) awaitCluster(ctx context.Context, gone string) error {
	unready := func(machine clusterv1.Machine) bool {
		is := func(condition string) bool { return meta.IsStatusConditionTrue(machine.Status.Conditions, condition) }

		return machine.Name == gone || !is(clusterv1.ReadyCondition) || reconcile.IsControlPlane(&machine) && !is(v1alpha1.EtcdMemberHealthyCondition)
	}

	err := await(ctx, "the Machines", func() bool {
		var machines clusterv1.MachineList

		return a.api.List(ctx, &machines) == nil && len(machines.Items) == members+workers && !slices.ContainsFunc(machines.Items, unready)
	})
	if err != nil {
		return err
	}

	var stored corev1.Secret
	if err := a.api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: workload.KubeconfigName(contested)}, &stored); err != nil {
		return err
	}

	return a.awaitNodes(ctx, stored.Data[secret.KubeconfigDataName])
}
