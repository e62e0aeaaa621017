package upgrade

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// Action is one step, in the words of the log.
type Action string

// The actions on the control plane's record.
const (
	None         Action = ""
	Open         Action = "Preparing an upgrade"
	Retarget     Action = "Changing the version of an upgrade"
	Drop         Action = "An upgrade is called off"
	NameSnapshot Action = "Planning the snapshot before an upgrade"
	TakeSnapshot Action = "Asking for the snapshot before an upgrade"
	Start        Action = "Upgrading the control plane"
	OrderAddOns  Action = "Upgrading the add-ons"
	Close        Action = "The control plane is upgraded"
)

// Decision is the next action, or else what is waited for.
type Decision struct {
	Action Action
	// Node is the one that OrderAddOns is for.
	Node Node
	Wait reconcile.Wait
}

func waitFor(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}

// DecideRecord chooses the next step for the control plane as a whole.
func (s *State) DecideRecord() Decision {
	wanted, running, record := s.ControlPlane.Spec.Version, s.ControlPlane.Status.Version, s.ControlPlane.Spec.Upgrade

	switch {
	case record == nil && !versions.Less(running, wanted):
		return Decision{}
	case record == nil:
		if err := versions.CheckStep(running, wanted); err != nil {
			return waitFor("BadVersion", "The control plane stays as it is: %v.", err)
		}

		return Decision{Action: Open}
	case record.To != wanted && !record.Started:
		return Decision{Action: Drop}
	case record.To != wanted && versions.CheckControlPlane(s.ControlPlane, wanted, nil) == nil:
		return Decision{Action: Retarget}
	case !record.Started:
		return s.prepare(record)
	default:
		return s.conclude(record)
	}
}

func (s *State) prepare(record *v1alpha1.UpgradeRecord) Decision {
	if wait := cmp.Or(s.CheckHealth(), s.checkFetched(record.To)); !wait.Done() {
		return Decision{Wait: wait}
	}

	switch {
	case record.Snapshot == "":
		return Decision{Action: NameSnapshot}
	case s.Snapshot == nil:
		return Decision{Action: TakeSnapshot}
	case s.Snapshot.Spec.Stored == nil:
		return waitFor("TakingSnapshot", "The snapshot %s is taken first. %s", record.Snapshot,
			reconcile.WaitOf(s.Snapshot.Status.Conditions, v1alpha1.ReadyCondition).Message)
	default:
		return Decision{Action: Start}
	}
}

// conclude gives the add-ons their version once every member has it.
func (s *State) conclude(record *v1alpha1.UpgradeRecord) Decision {
	members := s.members()

	if s.ControlPlane.Status.Version != record.To || slices.ContainsFunc(members, func(node Node) bool {
		return node.Version() != record.To || node.asked() != v1alpha1.HostUpgrade{} && !node.asked().AddOns
	}) {
		return waitFor("Upgrading", "The control plane goes from %s to %s, one member at a time.", record.From, record.To)
	}

	order := s.orderFor(record.ID)
	ordered := func(node Node) bool { return node.asked().Order == order && (node.connected() || node.ended()) }

	if index := slices.IndexFunc(members, ordered); index >= 0 {
		if node := members[index]; !node.ended() || node.failed() {
			return waitFor("Upgrading", "%s upgrades the add-ons.", node.Host.Name)
		}

		return Decision{Action: Close}
	}

	if wait := cmp.Or(s.Halt(), s.CheckHealth(), s.checkFetched(record.To)); !wait.Done() {
		return Decision{Wait: wait}
	}

	return Decision{Action: OrderAddOns, Node: members[0]}
}

func (s *State) members() []Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(node Node) bool { return !node.member() })
}

// CheckHealth says why the control plane is in no state for a planned change.
func (s *State) CheckHealth() reconcile.Wait {
	const reason = "Unhealthy"

	conditions, members := s.ControlPlane.Status.Conditions, s.members()

	for _, name := range []string{v1alpha1.ReadyCondition, v1alpha1.EtcdHealthyCondition} {
		if condition := cmp.Or(meta.FindStatusCondition(conditions, name), &metav1.Condition{}); condition.Status != metav1.ConditionTrue {
			return reconcile.Waitf(reason, "The control plane is not healthy. %s", condition.Message)
		}
	}

	for _, record := range s.ControlPlane.Spec.Membership.Members {
		known := slices.ContainsFunc(members, func(node Node) bool { return record.Is(node.Machine) && node.connected() })

		switch {
		case record.Stage == v1alpha1.MemberRemoved:
		case record.Stage != v1alpha1.MemberVoting:
			return reconcile.Waitf(reason, "The control plane is changing its members: %s is %s.", record.MachineName, record.Stage)
		case !known:
			return reconcile.Waitf(reason, "The member %s is leaving, or its agent is not connected.", record.MachineName)
		}
	}

	if len(members) == 0 {
		return reconcile.Waitf(reason, "The control plane has no member.")
	}

	return reconcile.Wait{}
}

// checkFetched says which host lacks what it needs of a version. One that is away gets the add-ons' images when it is back.
func (s *State) checkFetched(version string) reconcile.Wait {
	for _, node := range s.Nodes {
		source, wait := s.bundle(version, node.Host)
		if !wait.Done() {
			return wait
		}

		software := node.Host.Software()
		images := slices.Contains(software.Images, source.Image(bundle.ComponentKubeProxy)) &&
			slices.Contains(software.Images, source.Image(bundle.ComponentCoreDNS))

		if node.connected() && (!images || node.member() && s.target(node) != "" && software.Fetched != version) {
			return fetching(node, version)
		}
	}

	return reconcile.Wait{}
}

func fetching(node Node, version string) reconcile.Wait {
	switch failure := node.Host.Software().FetchFailure; {
	case !node.connected():
		return reconcile.Waitf(v1alpha1.HostLostReason, "%s is to get %s, and its agent is not connected.", node.Host.Name, version)
	case failure != "":
		return reconcile.Waitf("FetchFailing", "%s cannot fetch %s, and goes on trying: %s", node.Host.Name, version, failure)
	default:
		return reconcile.Waitf("Fetching", "The hosts are fetching %s.", version)
	}
}
