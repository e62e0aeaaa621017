// Package plan decides how a cluster's pools are to change. It reads nothing and writes nothing: the same Snapshot gives the same Plan.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// Work is what the disruption budget's turns and the cordons are for.
const Work = "ScaleDown"

// Snapshot is what one decision knows. Its objects are shared with caches, and must not be changed.
type Snapshot struct {
	Now     time.Time
	Cluster *packing.Cluster
	// Pools are all on Hostler's own infrastructure, autoscaled or not, in the order of their names.
	Pools  []*Pool
	Budget disruption.Budget
	// Free are the hosts that no machine has and that no other cluster has grown for, in the order of their names.
	Free []*v1alpha1.Host
	// Doubt, unless it is done, is why the view of the cluster is not good enough to remove anything.
	Doubt reconcile.Wait
}

// Pool is a MachineDeployment, and what it leads to.
type Pool struct {
	*clusterv1.MachineDeployment

	// Policy is nil unless the pool is autoscaled now.
	Policy *scaling.Policy
	Record scaling.Record
	// Rolling says that Cluster API has yet to bring the pool's MachineSets in line with it.
	Rolling bool

	Template nodeshape.Template
	// Need is nil if no machine can be made from the pool's templates.
	Need *fit.Need
	// Cloud is set for a pool on EC2, in place of Need.
	Cloud *Cloud
	// Machines are in the order of their names.
	Machines []*Machine
	// Arriving are hosts of the record that are claimed for a Machine which the cache lacks.
	Arriving []*v1alpha1.Host
}

// Machine is one of a pool's.
type Machine struct {
	*clusterv1.Machine

	Pool *Pool
	// Host is nil while it has none. On EC2 it is what Launch is expected to become.
	Host   *v1alpha1.Host
	Launch *v1alpha1.Launch
}

// Replicas is the pool's count as it is stored.
func (p *Pool) Replicas() int32 { return ptr.Deref(p.Spec.Replicas, 0) }

// Paused reports whether Cluster API has been told to leave the pool alone.
func (p *Pool) Paused() bool {
	return reconcile.Paused(nil, p.MachineDeployment) || ptr.Deref(p.Spec.Paused, false)
}

// size is the count once the removals under way are taken off.
func (p *Pool) size() int32 { return p.Replicas() - p.Record.Uncounted() }

func (p *Pool) registerWithin() time.Duration {
	if p.Policy == nil {
		return scaling.DefaultRegisterWithin
	}

	return p.Policy.RegisterWithin
}

// Plan is a decision.
type Plan struct {
	// Growth has the pools whose count rises, or whose record of hosts changes.
	Growth map[*Pool]*Growth
	// Removals are the machines that are to go next.
	Removals []Removal
	// Standings say why each machine of an autoscaled pool stays. One that is missing keeps what it has.
	Standings map[*Machine]Standing
	// Upheld has the machines that were chosen to go and still should.
	Upheld map[*Machine]bool
	// Stalled has the pools whose machines Cluster API does not make.
	Stalled map[*Pool]bool
	// Notices are for the pods that wait.
	Notices []Notice
	// Next is when time alone changes the decision. It is zero for never.
	Next time.Time
}

// Growth is a pool's way up.
type Growth struct {
	// Added is how many machines more it gets.
	Added int32
	// Hosts are for all of its machines that have none yet.
	Hosts []string
	// Pods is how many waiting pods they are for.
	Pods int
}

// Removal is a machine that is to go.
type Removal struct {
	Machine *Machine
	// Unregistered says that it never became a Node, and Failed that it had a host to try on.
	Unregistered, Failed bool
	// Why follows "It" in a sentence.
	Why string
}

// Standing is a machine's condition Needed.
type Standing struct {
	Status          metav1.ConditionStatus
	Reason, Message string
}

// Notice tells a pod what is done for it.
type Notice struct {
	Pod *corev1.Pod
	// Helped says that a machine is added for it.
	Helped  bool
	Message string
}

func (p *Plan) wakeAt(at time.Time) {
	if p.Next.IsZero() || at.Before(p.Next) {
		p.Next = at
	}
}
