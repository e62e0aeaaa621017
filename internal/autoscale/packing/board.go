package packing

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Board holds nodes and the pods on them, for one decision.
type Board struct {
	// ctx is the decision's. The plugins want one, and only log to it.
	ctx     context.Context
	cluster *Cluster
	factory informers.SharedInformerFactory
	plugins plugins

	nodes   []*Node
	byName  map[string]*Node
	classes map[string]*Class
	daemons []*Class
	// selected are the label keys that pods select each other by.
	selected sets.Set[string]

	// moves is every change since the board was laid, for the classes to catch up with.
	moves  []move
	census census
	// shown are the nodes that the plugins are counting on at the moment.
	shown []fwk.NodeInfo
}

// move is a pod coming onto a node or off it. Without a pod, it is the node that comes off the board.
type move struct {
	pod  fwk.PodInfo
	node *Node
	off  bool
}

// Node is one with its pods. It need not be on a board.
type Node struct {
	*corev1.Node

	info *framework.NodeInfo
	// bare is the node without its pods.
	bare narrowed
}

// NewBoard lays out these of a cluster's Nodes, with the pods that are bound or nominated to them.
func NewBoard(ctx context.Context, cluster *Cluster, nodes []*corev1.Node) (*Board, error) {
	factory, err := newFactory(cluster)
	if err != nil {
		return nil, err
	}

	b := &Board{ctx: ctx, cluster: cluster, factory: factory, byName: map[string]*Node{}, classes: map[string]*Class{}}
	if b.plugins, err = newPlugins(ctx, handle{factory: factory, nodes: lister{board: b}}); err != nil {
		return nil, err
	}

	b.census.byLabel = map[string]map[string][]move{}

	for _, node := range nodes {
		b.Add(newNode(node))
	}

	for _, pod := range digest(ctx, cluster.Pods) {
		if node := b.byName[cmp.Or(pod.Pod.Spec.NodeName, pod.Pod.Status.NominatedNodeName)]; node != nil {
			node.info.AddPodInfo(pod)
			b.census.pods = append(b.census.pods, move{pod: pod, node: node})
		}
	}

	var daemons []*corev1.Pod

	for _, set := range cluster.DaemonSets {
		if set.DeletionTimestamp.IsZero() {
			daemons = append(daemons, daemonPod(set))
		}
	}

	b.selected = selectedKeys(cluster.Pods).Union(selectedKeys(daemons))

	for _, pod := range daemons {
		b.daemons = append(b.daemons, b.ClassOf(pod))
	}

	return b, nil
}

// digest parses the pods' terms and adds up their requests, on every processor. In a large cluster that is a fifth of a decision.
func digest(ctx context.Context, pods []*corev1.Pod) []*framework.PodInfo {
	const batch = 500

	infos := make([]*framework.PodInfo, len(pods))

	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), runtime.GOMAXPROCS(0), len(pods), func(i int) {
		infos[i], _ = framework.NewPodInfo(pods[i]) // As the scheduler does, it counts a pod whose terms do not parse.
		infos[i].CalculateResource()
	}, workqueue.WithChunkSize(batch))

	return infos
}

func newNode(node *corev1.Node) *Node {
	info := framework.NewNodeInfo()
	info.SetNode(node)

	return &Node{Node: node, info: info, bare: narrowed{NodeInfo: info}}
}

// Node returns the one with a name, or nil.
func (b *Board) Node(name string) *Node { return b.byName[name] }

// Draft returns a would-be node, with the pods that DaemonSets would put on it. It is not on the board yet.
func (b *Board) Draft(shape *corev1.Node) *Node {
	node := newNode(shape)

	for _, daemon := range b.daemons {
		if daemon.Repels(node) == "" {
			node.info.AddPodInfo(daemon.info)
		}
	}

	return node
}

// Try is Misfit for a draft. It puts that on the board for the moment, if the class has a mind of its DaemonSets' pods.
func (b *Board) Try(class *Class, draft *Node) string {
	reason := class.Misfit(draft)
	if class.near.nodes == nil || !slices.ContainsFunc(draft.info.Pods, class.minds) {
		return reason
	}

	b.Add(draft)
	defer b.Lift(draft)

	return class.Misfit(draft)
}

// Add puts a node on the board.
func (b *Board) Add(node *Node) {
	b.nodes = append(b.nodes, node)
	b.byName[node.Name] = node

	for _, pod := range node.info.Pods {
		b.moves = append(b.moves, move{pod: pod, node: node})
	}
}

// Lift takes a node off the board, with its pods. Add puts it back.
func (b *Board) Lift(node *Node) {
	b.nodes = slices.DeleteFunc(b.nodes, func(other *Node) bool { return other == node })
	delete(b.byName, node.Name)
	b.moves = append(b.moves, move{node: node, off: true})

	for _, pod := range node.info.Pods {
		b.moves = append(b.moves, move{pod: pod, node: node, off: true})
	}
}

// Put places a pod on a node of the board.
func (b *Board) Put(pod *corev1.Pod, node *Node) {
	info, _ := framework.NewPodInfo(pod) // As the scheduler does, it places a pod whose terms do not parse.
	node.info.AddPodInfo(info)
	b.moves = append(b.moves, move{pod: info, node: node})
}

// TakeBack takes a pod off a node of the board.
func (b *Board) TakeBack(pod *corev1.Pod, node *Node) {
	_ = node.info.RemovePod(klog.FromContext(b.ctx), pod) // It fails only for a pod that is not there.
	info, _ := framework.NewPodInfo(pod)
	b.moves = append(b.moves, move{pod: info, node: node, off: true})
}

// Pods returns those on the node.
func (n *Node) Pods() []*corev1.Pod {
	pods := make([]*corev1.Pod, len(n.info.Pods))
	for i, pod := range n.info.Pods {
		pods[i] = pod.GetPod()
	}

	return pods
}
