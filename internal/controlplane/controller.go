package controlplane

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// maxSteps is more than the longest run of actions that needs no event in between.
const maxSteps = 32

// Controller reconciles ControlPlanes.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
	// Verify reads a stored snapshot back, and returns why it is not whole.
	Verify func(context.Context, *v1alpha1.EtcdSnapshot) error
	// KubeconfigLife is that of the stored kubeconfig, which is renewed at half of it. It is a year if unset.
	KubeconfigLife time.Duration

	accesses accesses
	// sweeps holds when the Nodes of each ControlPlane, by its UID, were last swept.
	sweeps sync.Map
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "controlplane" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.ControlPlane{}),
		reconcile.Owned(&corev1.Secret{}, v1alpha1.ControlPlaneKind),
		reconcile.On(afterMachine),
		reconcile.On(c.afterNewNode),
		reconcile.On(afterCluster, reconcile.ClusterChanges()),
		reconcile.On(c.afterHost),
		reconcile.OnAny(&v1alpha1.HostCluster{}, c.inNamespace, reconcile.SpecChanges()),
		reconcile.On(c.afterBudget),
		reconcile.OnAny(&v1alpha1.HostMachineTemplate{}, c.inNamespace, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.EC2MachineTemplate{}, c.inNamespace, reconcile.SpecChanges()),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	snapshot, err := c.observe(ctx, c.Client, request)
	if err == nil {
		err = c.dropLate(ctx, request, snapshot)
	}

	if snapshot == nil || err != nil {
		return reconcile.Finish(0, err)
	}

	decision := Decide(snapshot)
	if decision.Action != None {
		if snapshot, decision, err = c.act(ctx, request); snapshot == nil || reconcile.IsStale(err) {
			return reconcile.Finish(0, err)
		}
	}

	var health Health

	if err == nil && decision.Wait != reconcile.Pause {
		health, err = c.serve(ctx, snapshot)
	}

	if reconcile.IsStale(err) {
		return reconcile.Finish(0, err)
	}

	// A failure of the pod network has a condition of its own, and must not hide what the members wait for.
	if err != nil && (!health.Probed || decision.Wait.Done()) {
		decision.Wait = reconcile.Failure(err)
	}

	err = errors.Join(err, c.report(ctx, snapshot, decision.Wait, health))

	return reconcile.Finish(nextLook(snapshot, decision, health, c.Clock.Now()), err)
}

// act decides from the API server's own view, and applies actions until there is something to wait for.
func (c *Controller) act(ctx context.Context, request ctrlreconcile.Request) (*Snapshot, Decision, error) {
	for range maxSteps {
		snapshot, err := c.observe(ctx, c.Live, request)
		if snapshot == nil || err != nil {
			return nil, Decision{}, err
		}

		decision := Decide(snapshot)
		if decision.Action == None {
			return snapshot, decision, nil
		}

		if err := c.apply(ctx, snapshot, decision); err != nil {
			return snapshot, decision, err
		}
	}

	return nil, Decision{}, reconcile.ErrStale
}

// nextLook covers what sends no event: the workload cluster, deadlines, and templates of other providers' kinds.
func nextLook(snapshot *Snapshot, decision Decision, health Health, now time.Time) time.Duration {
	const settled, troubled, fresh, freshFor = 30 * time.Second, 5 * time.Second, 500 * time.Millisecond, time.Minute

	justChanged := func(condition metav1.Condition) bool { return now.Sub(condition.LastTransitionTime.Time) < freshFor }

	switch {
	case decision.Wait == reconcile.Pause:
		return 0
	case health.API.Done() && health.Network.Done() && decision.Wait.Done():
		return settled
	case health.API.Done() && health.Network.Done():
		return troubled
	case slices.ContainsFunc(snapshot.ControlPlane.Status.Conditions, justChanged):
		return fresh
	default:
		return troubled
	}
}

func afterCluster(_ context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
	return reconcile.Request(cluster.Namespace, reconcile.NameIn(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind))
}

func afterMachine(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.Request(machine.Namespace, reconcile.ControllerName(machine, v1alpha1.ControlPlaneKind))
}

// afterNewNode has the pod network looked at while a Node is on its way to being ready.
func (c *Controller) afterNewNode(ctx context.Context, machine *clusterv1.Machine) reconcile.Requests {
	if !machine.Status.NodeRef.IsDefined() || meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineReadyCondition) {
		return nil
	}

	return c.ofCluster(ctx, machine.Namespace, machine.Spec.ClusterName)
}

func (c *Controller) afterBudget(ctx context.Context, budget *v1alpha1.DisruptionBudget) reconcile.Requests {
	return c.ofCluster(ctx, budget.Namespace, budget.Name)
}

func (c *Controller) ofCluster(ctx context.Context, namespace, name string) reconcile.Requests {
	if cluster, _ := reconcile.Find[clusterv1.Cluster](ctx, c.Client, namespace, name); cluster != nil {
		return afterCluster(ctx, cluster)
	}

	return nil
}

func (c *Controller) afterHost(ctx context.Context, host *v1alpha1.Host) reconcile.Requests {
	return reconcile.ViaMachine(ctx, c.Client, host, afterMachine)
}

func (c *Controller) inNamespace(ctx context.Context, object client.Object) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.ControlPlaneList{}, client.InNamespace(object.GetNamespace()))
}
