package controlplane

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

func failing(names string) change {
	return each(names, func(_ *scene, member *Member) { member.Host.Status.Work.FailedAttempts = failedAttempts })
}

func TestBehindTheUsersBalancerNoSecondHostInitsWhileTheFirstMayServe(t *testing.T) {
	balancer := func(s *scene) {
		s.Site.Spec = v1alpha1.HostClusterSpec{ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "api.test", Port: 443}}
	}
	unchosen := func(s *scene) { s.ControlPlane.Spec.Init = nil }
	givenUp := all(deleted("a"), at(v1alpha1.MemberRemoved, "a"), letGo("a"), waiting("d"), unchosen)

	check(t, []change{balancer, replicas(3), chosen("a"), waiting("bc")}, cases{
		"it is silent":              then("HostLost", away("a"), after(joinDeadline)),
		"it is silent, and deleted": then("HostLost", away("a"), deleted("a"), at(v1alpha1.MemberRemoved, "a"), waiting("d"), unchosen),
		"it is removed":             then(does(Unchoose, "a"), hostGone("a")),
		"it is being cleaned":       then("Initialising", givenUp),
	})
}

func TestAHostThatKeepsFailingMakesWayForAnother(t *testing.T) {
	check(t, nil, cases{
		"for a while":        then("Installing", running("ab"), replicas(3), waiting("c"), installing("c"), failing("c")),
		"at its install":     then(does(Delete, "c"), running("ab"), replicas(3), waiting("c"), failing("c"), after(joinDeadline)),
		"at init":            then(does(Unchoose, "a"), replicas(3), chosen("a"), waiting("bc"), failing("a"), after(joinDeadline)),
		"with no other host": then("Initialising", chosen("a"), failing("a"), after(joinDeadline)),
	})
}

func TestSettingsThatDoNotWorkCostNoMemberThatDoes(t *testing.T) {
	failedBefore := func(s *scene) {
		s.ControlPlane.Spec.Membership.FailedJoin = &v1alpha1.FailedJoin{Count: 1, SettingsHash: s.SettingsHash}
	}
	notReady := all(joining("d"), votes("d"), succeeded("d"), func(s *scene) {
		setCondition(&s.member('d').Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, metav1.ConditionFalse, "")
	})

	check(t, []change{running("abc"), edited}, cases{
		"the spare that failed is gone": then("WaitingForSpare", hostless("d"), failedBefore, after(joinDeadline)),
		"the new Node is not ready":     then("Joining", notReady),
		"nor by the deadline":           then(does(Delete, "d"), notReady, after(joinDeadline)),
	})
}

func TestOneAgentThatCannotAskItsEtcdHoldsNothingUpAndADeadWitnessIsNotBelieved(t *testing.T) {
	blind := says("c", func(report *v1alpha1.MemberReport) { report.Etcd, report.EtcdFailure = nil, "cannot read the key" })

	check(t, nil, cases{
		"a quorum of witnesses": then(does(Dismiss, "c"), running("abc"), hostless("d"), deleted("c"), blind),
		"too few":               then("Settling", running("ac"), replicas(1), blind),
	})
}

func TestARemovalThatNoAgentCanCarryOutHoldsUpNoJoin(t *testing.T) {
	check(t, []change{running("ab"), replicas(1), drained("a"), deleted("b"), hostGone("b")}, cases{
		"it is withdrawn":      then(does(Withdraw, ""), asked('a', "a"), waiting("c")),
		"a successor joins":    then(does(Admit, "c"), waiting("c")),
		"and then carries out": then(does(Remove, "a"), voting("c")),
		"with no host":         then("WaitingForAgents", hostless("c")),
	})
}

func TestAMemberThatHasJustJoinedCarriesOnWhenTheOnlyOtherHostIsRemoved(t *testing.T) {
	check(t, nil, cases{"it counts": then(does(Welcome, "b"), running("a"), replicas(3), joining("b"), votes("b"), succeeded("b"), hostGone("a"))})
}

func TestAMemberInMaintenanceIsNotReplacedForAnyReason(t *testing.T) {
	lent := each("a", func(_ *scene, member *Member) { member.Host.Spec.Maintenance = &v1alpha1.Maintenance{} })
	returning := each("a", func(_ *scene, member *Member) {
		setCondition(&member.Host.Status.Conditions, v1alpha1.MaintenanceCondition, metav1.ConditionFalse, "Returning")
	})

	check(t, []change{running("abc"), dead("a")}, cases{
		"it was condemned before": then("Maintenance", condemned("a"), lent),
		"and is on its way back":  then("Maintenance", condemned("a"), returning),
		"there are too many":      then("Maintenance", replicas(1), lent),
	})
}
