package autoscale

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// trustAfter lets the watches and the kubelets catch up after a cluster was out of reach.
const trustAfter = time.Minute

// Surveyor keeps views of workload clusters, as survey.Surveyor does.
type Surveyor interface {
	Look(ctx context.Context, cluster types.NamespacedName, kubeconfig *corev1.Secret, wake func(time.Duration)) (*packing.Cluster, error)
	Forget(cluster types.NamespacedName)
}

// Controller reconciles the pools of one Cluster at a time.
type Controller struct {
	reconcile.Environment

	Dial   workload.Dialer
	Survey Surveyor

	prompt reconcile.Prompt
	// told holds a telling for each cluster.
	told sync.Map
}

// pass is one reconciliation.
type pass struct {
	*Controller
	*plan.Snapshot

	cluster *clusterv1.Cluster
	// skipped says why a pool that opts in is not autoscaled.
	skipped map[*plan.Pool]reconcile.Wait
	// others are the cluster's machines that are in none of the pools.
	others []*clusterv1.Machine
	// sets are the pools' MachineSets, by the pool's name.
	sets map[string][]*clusterv1.MachineSet

	decided *plan.Plan
	// next is when the pass has to be repeated without an event.
	next time.Time

	confirmed bool
	api       *workload.Cluster
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "autoscale" }

// PromptThrough implements reconcile.Prompted.
func (c *Controller) PromptThrough(prompt reconcile.Prompt) { c.prompt = prompt }

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, request.Namespace, request.Name)
	if cluster == nil || reconcile.Paused(cluster, cluster) {
		c.forget(request.NamespacedName)

		return reconcile.Finish(0, err)
	}

	p := &pass{Controller: c, cluster: cluster, Snapshot: &plan.Snapshot{Now: c.Clock.Now()}, decided: &plan.Plan{}}
	if err := p.observePools(ctx); err != nil {
		return reconcile.Finish(0, err)
	}

	// A pool's removals go on, and its condition is kept, whether or not there is anything to decide.
	decideErr := p.decide(ctx, request)
	err = errors.Join(decideErr, p.apply(ctx))

	var again time.Duration
	if !p.next.IsZero() {
		again = max(p.next.Sub(c.Clock.Now()), time.Millisecond)
	}

	return reconcile.Finish(again, err)
}

func (c *Controller) forget(cluster types.NamespacedName) {
	c.Survey.Forget(cluster)
	c.told.Delete(cluster)
}

func (p *pass) decide(ctx context.Context, request ctrlreconcile.Request) error {
	if !p.scalesAnything() {
		p.forget(request.NamespacedName)

		return nil
	}

	kubeconfig, err := reconcile.Find[corev1.Secret](ctx, p.Client, p.cluster.Namespace, workload.KubeconfigName(p.cluster.Name))
	if kubeconfig == nil {
		return err
	}

	// The watch outlives the pass. So does ctx, which is the manager's.
	prompt := p.prompt
	wake := func(wait time.Duration) { prompt(request, wait) }

	if p.Cluster, err = p.Survey.Look(ctx, request.NamespacedName, kubeconfig, wake); p.Cluster == nil {
		return err
	}

	if err := p.observeSupply(ctx); err != nil {
		return err
	}

	p.Doubt = p.doubt()

	decided, err := plan.Decide(ctx, p.Snapshot)
	if err == nil {
		p.decided = decided
		p.wakeAt(decided.Next)
	}

	return err
}

// doubt takes Cluster API's word on whether the cluster answers: a watch that has gone quiet cannot tell.
func (p *pass) doubt() reconcile.Wait {
	probe := meta.FindStatusCondition(p.cluster.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
	if probe == nil || probe.Status != metav1.ConditionTrue {
		return unreachable
	}

	if trusted := probe.LastTransitionTime.Add(trustAfter); p.Now.Before(trusted) {
		p.wakeAt(trusted)

		return reconcile.Waitf("ClusterJustReached", "Nothing is removed until the cluster's API has answered for %s.", trustAfter)
	}

	return reconcile.Wait{}
}

var unreachable = reconcile.Waitf("ClusterUnreachable", "Nothing is removed while the cluster's API does not answer the server.")

func (p *pass) wakeAt(at time.Time) {
	if !at.IsZero() && (p.next.IsZero() || at.Before(p.next)) {
		p.next = at
	}
}

// connect returns the cluster's API, past the view.
func (p *pass) connect(ctx context.Context) (_ *workload.Cluster, err error) {
	if p.api == nil {
		if p.api, err = workload.Connect(ctx, p.Environment, p.Dial, p.cluster.Namespace, p.cluster.Name); p.api == nil {
			return nil, cmp.Or(err, errors.New("the cluster has no kubeconfig"))
		}
	}

	return p.api, nil
}
