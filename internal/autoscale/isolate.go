package autoscale

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

const viewRetry = time.Second

// isolate cordons a chosen machine's Node, and dooms the machine once a decision that knew all of its pods still wants it gone.
func (p *pass) isolate(ctx context.Context, next *change, removal *scaling.Removal) error {
	index := slices.IndexFunc(next.Machines, func(machine *plan.Machine) bool { return machine.Name == removal.MachineName })

	switch {
	case index < 0:
		return reconcile.ErrStale
	case p.Cluster == nil && next.Policy != nil:
		return nil
	}

	machine := next.Machines[index]
	upheld := p.decided.Upheld[machine]

	if upheld {
		wait, err := disruption.Take(ctx, p.Environment, disruption.Request{Cluster: p.cluster, Machine: machine.Machine, Work: plan.Work})
		if err != nil {
			return err
		}

		upheld = wait.Done()
	}

	if !upheld {
		next.spare(removal)

		return nil
	}

	node, err := p.liveNode(ctx, machine.Machine)
	if node == nil {
		p.wakeAt(p.Now.Add(viewRetry))

		return err
	}

	if err := drain.Cordon(ctx, p.api, node, plan.Work); err != nil {
		return err
	}

	// The view shows the cordon a moment after it was set, which also lets a binding that was under way land.
	if known, err := p.viewKnows(ctx, node); !known {
		p.wakeAt(p.Now.Add(viewRetry))

		return err
	}

	removal.Stage = scaling.Doomed

	return nil
}

// viewKnows reports whether the decision was made with the Node's cordon, and with every pod that is on it now.
func (p *pass) viewKnows(ctx context.Context, node *corev1.Node) (bool, error) {
	if !slices.ContainsFunc(p.Cluster.Nodes, func(seen *corev1.Node) bool { return seen.UID == node.UID && seen.Spec.Unschedulable }) {
		return false, nil
	}

	live, err := p.api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String() + "," + packing.RunningPods,
	})
	if err != nil {
		return false, err
	}

	seen := map[types.UID]*corev1.Pod{}

	for _, pod := range p.Cluster.Pods {
		if pod.Spec.NodeName == node.Name {
			seen[pod.UID] = pod
		}
	}

	return !slices.ContainsFunc(live.Items, func(pod corev1.Pod) bool {
		known := seen[pod.UID]

		return packing.Movable(&pod) && (known == nil || known.Annotations[packing.SafeToEvictAnnotation] != pod.Annotations[packing.SafeToEvictAnnotation])
	}), nil
}

// liveNode returns a machine's Node, or nil.
func (p *pass) liveNode(ctx context.Context, machine *clusterv1.Machine) (*corev1.Node, error) {
	api, err := p.connect(ctx)
	if err != nil || !machine.Status.NodeRef.IsDefined() {
		return nil, err
	}

	node, err := api.CoreV1().Nodes().Get(ctx, machine.Status.NodeRef.Name, metav1.GetOptions{})
	if err != nil || !providerid.Equal(node.Spec.ProviderID, machine.Spec.ProviderID) {
		return nil, client.IgnoreNotFound(err)
	}

	return node, nil
}

func (p *pass) uncordon(ctx context.Context, machine *clusterv1.Machine) error {
	node, err := p.liveNode(ctx, machine)
	if node == nil {
		return err
	}

	return drain.Uncordon(ctx, p.api, node, plan.Work)
}

func (p *pass) returnTurn(ctx context.Context, machine *clusterv1.Machine) error {
	return disruption.Return(ctx, p.Environment, disruption.Request{Cluster: p.cluster, Machine: machine, Work: plan.Work})
}

// confirmUnregistered asks the cluster itself, since the view may only lack the Node.
func (p *pass) confirmUnregistered(ctx context.Context, machine *plan.Machine) error {
	if machine.Spec.ProviderID == "" {
		return nil
	}

	api, err := p.connect(ctx)
	if err != nil {
		return err
	}

	its := func(node corev1.Node) bool { return providerid.Equal(node.Spec.ProviderID, machine.Spec.ProviderID) }

	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err == nil && slices.ContainsFunc(nodes.Items, its) {
		return reconcile.ErrStale
	}

	return err
}
