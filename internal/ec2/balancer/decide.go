package balancer

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Member is a control plane Machine that has an instance.
type Member struct {
	Machine    *clusterv1.Machine
	InstanceID string
	// Serves says that its init or join is committed, and that it has not been told to leave.
	Serves bool
	// State is the balancer's word on it. It is empty for one that is not registered.
	State types.TargetHealthStateEnum
}

// Action is one step, in the words of the log.
type Action string

// The actions, in order.
const (
	None       Action = ""
	Mark       Action = "A member is to enter the balancer"
	Register   Action = "Putting a member into the balancer"
	Deregister Action = "Taking a member out of the balancer"
	Unmark     Action = "A member has left the balancer"
)

// Decide chooses a member's next step, or says what it waits for.
func Decide(member *Member, all []*Member) (Action, reconcile.Wait) {
	name := member.Machine.Name
	marked := metav1.HasAnnotation(member.Machine.ObjectMeta, v1alpha1.BalancedAnnotation)
	succeeded := slices.ContainsFunc(all, func(other *Member) bool { return other.Serves && other.State == types.TargetHealthStateEnumHealthy })
	draining := member.State == types.TargetHealthStateEnumDraining || member.State == types.TargetHealthStateEnumUnhealthyDraining

	switch {
	// The mark is a compare-and-swap on a Machine that is not being deleted. So the ControlPlane, which dismisses only those that are, sees it.
	case member.Serves && !marked && !reconcile.Deleting(member.Machine):
		return Mark, reconcile.Wait{}
	case member.Serves && marked && (member.State == "" || draining):
		return Register, reconcile.Waitf("Entering", "%s is entering the load balancer.", name)
	case member.Serves && marked && member.State != types.TargetHealthStateEnumHealthy:
		return None, reconcile.Waitf("Entering", "The load balancer's health check of %s is %s.", name, member.State)
	case member.Serves:
		return None, reconcile.Wait{}
	case member.State == types.TargetHealthStateEnumHealthy && !succeeded:
		return None, reconcile.Waitf("Leaving", "%s leaves the load balancer once another member is healthy in it.", name)
	case draining:
		return None, reconcile.Waitf("Leaving", "The load balancer is draining its connections to %s.", name)
	case member.State != "":
		return Deregister, reconcile.Waitf("Leaving", "%s is leaving the load balancer.", name)
	case marked:
		return Unmark, reconcile.Wait{}
	default:
		return None, reconcile.Wait{}
	}
}
