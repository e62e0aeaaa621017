package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

const (
	// DisabledAnnotation on a Node keeps it, from this autoscaler as from Kubernetes' own.
	DisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

	// hostlessGrace is how long a machine above its pool's minimum waits for a host that is not there.
	hostlessGrace = time.Minute
	// One decision removes at most maxRemovals machines, and tries to move the pods of at most maxTrials.
	maxRemovals = 10
	maxTrials   = 50
	trialsAgain = 30 * time.Second
)

// candidate is a machine whose node is under-used.
type candidate struct {
	*Machine

	node *packing.Node
	load float64
	due  time.Time
}

// shrink says of each machine why it stays, or has it go.
func (d *decision) shrink() {
	mover := d.newMover()
	hold := cmp.Or(d.Doubt, d.checkReadiness())

	var (
		candidates []candidate
		staying    []*Machine
	)

	// The pods of the nodes that are past recall need their room first.
	for _, pool := range d.Pools {
		for _, machine := range pool.Machines {
			if !leaving(machine) || chosen(machine) {
				staying = append(staying, machine)
			} else if node := d.nodeOf(machine); node != nil {
				mover.empty(node, false)
			}
		}
	}

	for _, machine := range staying {
		if chosen(machine) {
			d.reconsider(machine, mover, hold)
		}
	}

	for _, machine := range staying {
		if chosen(machine) || machine.Pool.Policy == nil {
			continue
		}

		if idle, found := d.assess(machine, hold); found {
			candidates = append(candidates, idle)
		}
	}

	// Those that could not be emptied last time come last, and take turns, so that they keep no other from its trial.
	turn := func(c candidate) int64 {
		if needed := meta.FindStatusCondition(c.Status.Conditions, v1alpha1.NeededCondition); needed == nil || needed.Reason != noRoomReason {
			return 0
		}

		return 1 + (int64(c.Name[len(c.Name)-1])+d.Now.Unix()/int64(trialsAgain.Seconds()))%16
	}

	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(turn(a), turn(b)), cmp.Compare(a.Pool.Policy.Priority, b.Pool.Policy.Priority), cmp.Compare(a.load, b.load))
	})

	for _, idle := range candidates {
		d.weigh(idle, mover, hold)
	}
}

// nodeOf returns a machine's Node on the board, or nil.
func (d *decision) nodeOf(machine *Machine) *packing.Node {
	if node := d.index.Find(machine.Spec.ProviderID).Node; node != nil && !d.starting(machine) {
		return d.board.Node(node.Name)
	}

	return nil
}

func (d *decision) checkReadiness() reconcile.Wait {
	// A node that is chosen is still Ready. Without it, its own choice could call its removal off, again and again.
	if d.unready < 2 || 2*d.unready <= len(d.serving)+len(d.chosen) {
		return reconcile.Wait{}
	}

	return reconcile.Waitf("ManyNodesUnready", "Nothing is removed while more than a third of the cluster's nodes are not Ready.")
}

// reconsider makes the decision again for a machine that was chosen, now that nothing more can land on it.
func (d *decision) reconsider(machine *Machine, mover *mover, hold reconcile.Wait) {
	pool, node := machine.Pool, d.nodeOf(machine)
	if pool.Policy == nil || node == nil || !hold.Done() || pool.Rolling || pool.size() < pool.Policy.Min {
		return
	}

	d.Upheld[machine] = !d.loaded[node] && d.keeps(machine, node).Done() && mover.empty(node, true).Done()
}

// assess gives a machine its standing, unless that is as a candidate.
func (d *decision) assess(machine *Machine, hold reconcile.Wait) (candidate, bool) {
	entry, node := d.index.Find(machine.Spec.ProviderID), d.nodeOf(machine)

	var wait reconcile.Wait

	switch {
	case entry.Duplicate:
		wait = reconcile.Waitf("DuplicateProviderID", "Another Machine or Node has the provider ID %s, so neither is removed.", machine.Spec.ProviderID)
	case entry.Node == nil && machine.Status.NodeRef.IsDefined():
		wait = reconcile.Waitf("NodeMissing", "Its Node is not to be seen.")
	case entry.Node == nil:
		d.awaitRegistration(machine, hold)

		return candidate{}, false
	case node == nil:
		wait = reconcile.Waitf("Starting", "Its Node is not ready for pods yet.")
	default:
		wait = d.keeps(machine, node)
	}

	if !wait.Done() {
		d.Standings[machine] = Standing{Status: metav1.ConditionTrue, Reason: wait.Reason, Message: wait.Message}

		return candidate{}, false
	}

	since := d.Now.Truncate(time.Second)
	if needed := meta.FindStatusCondition(machine.Status.Conditions, v1alpha1.NeededCondition); needed != nil && needed.Status == metav1.ConditionFalse {
		since = needed.LastTransitionTime.Time
	}

	return candidate{Machine: machine, node: node, load: node.Load(), due: since.Add(machine.Pool.Policy.ScaleDownAfter)}, true
}

// keeps says why a node does not count as under-used.
func (d *decision) keeps(machine *Machine, node *packing.Node) reconcile.Wait {
	switch below := machine.Pool.Policy.ScaleDownBelow; {
	case node.Annotations[DisabledAnnotation] == "true":
		return reconcile.Waitf("ScaleDownDisabled", "Its Node has the annotation %s.", DisabledAnnotation)
	case !workload.Ready(node.Node):
		return reconcile.Waitf("NodeNotReady", "Its Node is not Ready, which is a matter for repair.")
	case node.Spec.Unschedulable:
		return reconcile.Waitf("Cordoned", "Its Node is cordoned for other work.")
	case node.Load() > 0 && node.Load()*100 >= float64(below):
		return reconcile.Waitf("InUse", "Its pods ask for %d%% of it, or more.", below)
	case d.witnesses[machine]:
		return reconcile.Waitf("NotAsExpected", "It cannot take a pod that waits, although it should. It stays so that no more like it are added.")
	default:
		return rooted(node.Pods())
	}
}

// weigh has an under-used node go, or says what it waits for.
func (d *decision) weigh(idle candidate, mover *mover, hold reconcile.Wait) {
	pool := idle.Pool

	var wait reconcile.Wait

	switch {
	case pool.size()-d.removing(pool) <= pool.Policy.Min:
		wait = reconcile.Waitf("AtMinimum", "It is under-used, and its pool is at its minimum.")
	case d.Now.Before(idle.due):
		d.wakeAt(idle.due)
		wait = reconcile.Waitf("UnderUsed", "It is under-used, and goes at %s if that lasts and its pods fit elsewhere.",
			idle.due.UTC().Format(time.RFC3339))
	case !hold.Done():
		wait = hold
	case pool.Rolling:
		wait = rolling
	case d.Growth[pool].added() > 0 || mover.received[idle.node] || d.loaded[idle.node]:
		wait = reconcile.Waitf("Receiving", "It is under-used, and pods are on their way to it or to its pool.")
	case !d.Budget.Check(idle.Machine.Machine, Work).Done():
		wait = reconcile.Waitf("WaitingForTurn", "It is under-used, and waits for a turn of the cluster's disruption budget.")
	case len(d.Removals) >= maxRemovals || mover.trials >= maxTrials:
		d.wakeAt(d.Now.Add(trialsAgain))

		return
	default:
		wait = mover.empty(idle.node, true)
	}

	if wait.Done() {
		d.Budget = d.Budget.Assume(idle.Machine.Machine, Work)
		d.Removals = append(d.Removals, Removal{Machine: idle.Machine, Why: fmt.Sprintf("was under-used for %s", pool.Policy.ScaleDownAfter)})

		return
	}

	d.Standings[idle.Machine] = Standing{Status: metav1.ConditionFalse, Reason: wait.Reason, Message: wait.Message}
}

var rolling = reconcile.Waitf("RollingOut", "Nothing is removed while Cluster API is changing the pool's machines.")

func (d *decision) removing(pool *Pool) (count int32) {
	for _, removal := range d.Removals {
		if removal.Machine.Pool == pool {
			count++
		}
	}

	return count
}

func (g *Growth) added() int32 {
	if g == nil {
		return 0
	}

	return g.Added
}
