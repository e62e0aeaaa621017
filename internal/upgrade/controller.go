package upgrade

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
	"hostler.dev/hostler/internal/workload"
)

// poll is for pods, Nodes, snapshots and the budget's other machines, which wake no pass.
const poll = 2 * time.Second

// Controller upgrades one Cluster at a time.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "upgrade" }

// Watches implements reconcile.Controller.
func (*Controller) Watches() []reconcile.Watch {
	type (
		ofHost struct {
			Asked                   v1alpha1.HostUpgrade
			Version, Fetched, Ended string
		}
		ofControlPlane struct {
			Wanted, Running string
			Record          *v1alpha1.UpgradeRecord
		}
	)

	return []reconcile.Watch{
		reconcile.Itself(&clusterv1.Cluster{}, reconcile.ChangesOf(func(cluster *clusterv1.Cluster) [2]bool {
			return [2]bool{reconcile.Paused(cluster, cluster), meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.UpgradedCondition) != nil}
		})),
		reconcile.Itself(&v1alpha1.DisruptionBudget{}, reconcile.ChangesOf(func(ledger *v1alpha1.DisruptionBudget) []v1alpha1.Turn {
			return slices.DeleteFunc(slices.Clone(ledger.Spec.Turns), func(turn v1alpha1.Turn) bool { return turn.Work != disruption.Upgrade })
		})),
		reconcile.On(func(_ context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
			return reconcile.Request(controlPlane.Namespace, reconcile.OwningCluster(controlPlane))
		}, reconcile.ChangesOf(func(controlPlane *v1alpha1.ControlPlane) ofControlPlane {
			return ofControlPlane{controlPlane.Spec.Version, controlPlane.Status.Version, controlPlane.Spec.Upgrade}
		})),
		reconcile.On(func(_ context.Context, pool *clusterv1.MachineDeployment) reconcile.Requests {
			return reconcile.Request(pool.Namespace, pool.Spec.ClusterName)
		}, reconcile.ChangesOf(func(pool *clusterv1.MachineDeployment) [3]string {
			return [3]string{pool.Spec.Template.Spec.Version, versions.Wanted(pool), pool.Annotations[v1alpha1.UpgradeAnnotation]}
		})),
		reconcile.On(func(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
			return reconcile.Request(machine.Namespace, machine.Spec.ClusterName)
		}, reconcile.ChangesOf(func(machine *clusterv1.Machine) string { return machine.Spec.Version + machine.Spec.ProviderID })),
		reconcile.On(func(_ context.Context, host *v1alpha1.Host) reconcile.Requests {
			return reconcile.Request(host.Namespace, cmp.Or(host.Spec.Claim, &v1alpha1.Claim{}).ClusterName)
		}, reconcile.ChangesOf(func(host *v1alpha1.Host) ofHost {
			software := host.Software()
			if software.Version == "" {
				return ofHost{}
			}

			return ofHost{Node{Host: host}.asked(), software.Version, software.Fetched, software.Ended}
		})),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, request.Namespace, request.Name)
	if cluster == nil || reconcile.Deleting(cluster) || reconcile.Paused(cluster, cluster) {
		return reconcile.Finish(0, err)
	}

	state, err := c.observe(ctx, cluster)
	if state == nil || err != nil {
		return reconcile.Finish(0, err)
	}

	if state.ControlPlane.Rebuilding() != nil || reconcile.Paused(cluster, state.ControlPlane) {
		return reconcile.Finish(poll, nil)
	}

	overall := state.DecideRecord()
	faults := []error{c.noteHalt(ctx, state), c.applyToRecord(ctx, state, overall)}
	waits, acted := []reconcile.Wait{state.Halt(), overall.Wait}, overall.Action != None

	for i := range state.Pools {
		decision := DecidePool(state.ControlPlane, &state.Pools[i])
		if decision.Action != None && !reconcile.Paused(cluster, &state.Pools[i]) {
			faults, acted = append(faults, c.follow(ctx, cluster, &state.Pools[i])), true
		}

		waits = append(waits, decision.Wait)
	}

	for index, node := range state.Nodes {
		decision := state.DecideNode(node)
		if decision.Action != None && !reconcile.Paused(cluster, node.Machine) {
			decision.Wait, err = c.work(ctx, state, index)
			faults, acted = append(faults, err), true
		}

		waits = append(waits, decision.Wait)
	}

	err = errors.Join(faults...)
	wait := sum(append(waits, reconcile.Failure(err)))

	// After an action, the next pass knows what is left.
	if !acted || !wait.Done() {
		err = errors.Join(err, c.report(ctx, cluster, wait))
	}

	if !acted && wait.Done() {
		return reconcile.Finish(0, err)
	}

	return reconcile.Finish(poll, err)
}

func (c *Controller) observe(ctx context.Context, cluster *clusterv1.Cluster) (*State, error) {
	state, err := Observe(ctx, c.Client, cluster, client.MatchingFields{reconcile.HostsByCluster: cluster.Name})
	if state == nil || err != nil {
		return nil, err
	}

	if record := state.ControlPlane.Spec.Upgrade; record != nil && !record.Started {
		state.Snapshot, err = reconcile.Find[v1alpha1.EtcdSnapshot](ctx, c.Client, cluster.Namespace, record.Snapshot)
	}

	var bundles v1alpha1.BundleList

	err = errors.Join(err, c.Client.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace), client.UnsafeDisableDeepCopy))
	state.Bundles = bundles.Items

	return state, err
}

// sum gives the reason of the first wait, and the messages of the first few.
func sum(waits []reconcile.Wait) reconcile.Wait {
	const shown = 6

	waits = slices.DeleteFunc(waits, reconcile.Wait.Done)
	telling := slices.DeleteFunc(slices.Clone(waits), func(wait reconcile.Wait) bool { return wait == queued })

	if len(telling) == 0 {
		return cmp.Or(waits...)
	}

	var messages []string

	for _, wait := range telling {
		if len(messages) < shown && !slices.Contains(messages, wait.Message) {
			messages = append(messages, wait.Message)
		}
	}

	return reconcile.Wait{Reason: telling[0].Reason, Message: strings.Join(messages, "\n")}
}

func (c *Controller) report(ctx context.Context, cluster *clusterv1.Cluster, wait reconcile.Wait) error {
	return reconcile.PatchStatus(ctx, c.Client, cluster, func(cluster *clusterv1.Cluster) {
		if reconcile.SetCondition(&cluster.Status.Conditions, v1alpha1.UpgradedCondition, wait, 0); wait.Done() {
			meta.RemoveStatusCondition(&cluster.Status.Conditions, v1alpha1.UpgradedCondition)
		}
	})
}
