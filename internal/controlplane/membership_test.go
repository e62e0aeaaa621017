package controlplane

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestMembersJoinOneAtATimeEachAsSoonAsTheLastIsHealthy(t *testing.T) {
	check(t, []change{running("a"), replicas(3)}, cases{
		"scaled up":                     then(does(Plan, "")),
		"both installed":                then(does(Admit, "b"), waiting("bc")),
		"the other is quicker":          then(does(Admit, "c"), waiting("bc"), installing("b")),
		"no hosts":                      then("WaitingForHost", hostless("bc")),
		"the API does not answer":       then("WaitingForAPI", waiting("bc"), func(s *scene) { s.ControlPlane.Status.Conditions = nil }),
		"one is joining":                then("Joining", joining("b"), waiting("c")),
		"it votes, and kubeadm goes on": then("Joining", joining("b"), waiting("c"), votes("b")),
		"it has joined":                 then(does(Welcome, "b"), joining("b"), waiting("c"), votes("b"), succeeded("b")),
		"it has, with its agent away":   then(does(Welcome, "b"), joining("b"), waiting("c"), votes("b"), succeeded("b"), away("b")),
		"then the next":                 then(does(Admit, "c"), voting("b"), waiting("c")),
		"scaled down again":             then(does(Delete, "c"), waiting("b"), hostless("c"), replicas(1)),
	})
}

func TestAFailedJoinIsGivenUp(t *testing.T) {
	stuck := func(s *scene) {
		work := s.member('b').Host.Status.Work
		work.Stuck, work.Failure = true, "the end of the log"
	}

	check(t, []change{running("a"), replicas(3), joining("b"), waiting("c")}, cases{
		"after it became a voter":     then(does(Delete, "b"), votes("b"), stuck),
		"past the deadline":           then(does(Delete, "b"), after(joinDeadline)),
		"its host is lost":            then(does(Delete, "b"), away("b"), after(patience)),
		"or with other settings":      then(does(Delete, "b"), stuck, edited),
		"slow, with other settings":   then(does(Delete, "b"), edited, after(patience)),
		"it has to stop joining":      then("Leaving", leaving("b"), waiting("d")),
		"it is not in etcd":           then(does(Remove, ""), drained("b")),
		"it is, and keeps its data":   then(does(Remove, "b"), votes("b"), drained("b")),
		"nobody joins until it's out": then("Leaving", votes("b"), drained("b"), asked('b', "b"), waiting("d")),
	})
}

func TestEachFailedJoinMakesTheNextFromTheSameSettingsWaitLonger(t *testing.T) {
	failed := func(count int32, hash string) change {
		return func(s *scene) {
			s.ControlPlane.Spec.Membership.FailedJoin = &v1alpha1.FailedJoin{Count: count, At: metav1.NewTime(s.Now), SettingsHash: hash}
		}
	}

	check(t, []change{running("ab"), replicas(3), waiting("c")}, cases{
		"the first":               then("JoinFailed", failed(1, "current")),
		"soon after":              then(does(Admit, "c"), failed(1, "current"), after(firstJoinBackOff)),
		"the fourth":              then("JoinFailed", failed(4, "current"), after(time.Minute)),
		"the thousandth, at last": then(does(Admit, "c"), failed(1000, "current"), after(maxJoinBackOff)),
		"from other settings":     then(does(Admit, "c"), failed(4, "earlier")),
	})
}

func TestTheCauseOfAFailedJoinOutlivesItsMachine(t *testing.T) {
	snapshot := stage(running("a"), replicas(3), joining("b"), waiting("cd"), deleted("b"), func(s *scene) {
		work := s.member('b').Host.Status.Work
		work.Stuck, work.Failure = true, "unknown flag"
	})

	ledger{&snapshot.ControlPlane.Spec, snapshot, nil}.enter(Decide(snapshot))
	snapshot.Members = snapshot.Members.staying()

	assert.Contains(t, snapshot.withFailedJoin(Decide(snapshot).Wait).Message, "1. b-host did not join. See `hostler host logs b-host`.\nunknown flag")
}

func TestWhatAJoinLeftInEtcdGoesBeforeTheNextAndWhatOthersAddedStays(t *testing.T) {
	former := func(s *scene) { s.ControlPlane.Spec.Membership.FormerPeers = []string{peer('x')} }

	check(t, []change{running("ab"), replicas(3), waiting("c")}, cases{
		"a learner that never started": then(does(Remove, "x"), listed("x", v1alpha1.EtcdMember{Learner: true})),
		"one at the joiner's address":  then(does(Remove, "c"), listed("c", v1alpha1.EtcdMember{Learner: true})),
		"a late join of a former one":  then(does(Remove, "x"), votes("x"), former),
		"once that is confirmed":       then(does(Withdraw, ""), asked('x', "x"), confirms("a", "request")),
		"somebody's learner":           then("ForeignMember", listed("x", v1alpha1.EtcdMember{Name: "backup", Learner: true})),
		"somebody's voter":             then(does(Admit, "c"), votes("x")),
	})
}

func TestAMemberLeavesTheEndpointIsDrainedLeavesEtcdAndOnlyThenItsHost(t *testing.T) {
	holding := says("b", func(report *v1alpha1.MemberReport) { report.HoldsVirtualIP = true })
	removed := all(drained("b"), asked('b', "b"), unlisted("b"))
	balanced := func(s *scene) { s.member('b').Machine.Annotations[v1alpha1.BalancedAnnotation] = "" }

	check(t, []change{running("abc"), hostless("d")}, cases{
		"deleted":                       then(does(Dismiss, "b"), deleted("b")),
		"its agent has yet to hear":     then("Leaving", leaving("b")),
		"it still has the address":      then("Leaving", stoodDown("b"), holding),
		"it can no longer renew that":   then(does(Drain, "b"), stoodDown("b"), holding, unhealthy("b")),
		"it has stood down":             then(does(Drain, "b"), stoodDown("b")),
		"it is still in a balancer":     then("Leaving", stoodDown("b"), balanced),
		"it is, and is dead":            then(does(Drain, "b"), stoodDown("b"), balanced, dead("b")),
		"its agent is away":             then("Leaving", leaving("b"), away("b")),
		"its agent is away for long":    then(does(Drain, "b"), leaving("b"), away("b"), after(patience)),
		"draining":                      then("Leaving", stoodDown("b"), unhooked("b", v1alpha1.TurnHook)),
		"drained":                       then(does(Remove, "b"), drained("b")),
		"gone from the list":            then("Leaving", removed),
		"an earlier request's word":     then("Leaving", removed, confirms("a", "earlier")),
		"a survivor's word":             then(does(Strike, "b"), removed, confirms("a", "request")),
		"out of etcd":                   then(does(Unhook, "b"), drained("b"), unlisted("b"), at(v1alpha1.MemberRemoved, "b")),
		"gone":                          then(does(Forget, "b"), machineGone("b"), unlisted("b"), at(v1alpha1.MemberRemoved, "b")),
		"its Machine skipped the hooks": then(does(Remove, "b"), machineGone("b"), unhealthy("b"), at(v1alpha1.MemberLeaving, "b")),
		"its host was removed by force": then(does(Delete, "b"), hostGone("b")),
	})
}

func TestAMemberThatWorksLeavesOnlyAControlPlaneThatIsWhole(t *testing.T) {
	notReady := func(s *scene) {
		setCondition(&s.member('c').Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, metav1.ConditionFalse, "")
	}

	check(t, nil, cases{
		"another is dead":             then("QuorumAtRisk", running("abc"), hostless("d"), deleted("b"), dead("c")),
		"one died during its drain":   then(does(Withdraw, ""), running("abc"), hostless("d"), drained("b"), asked('b', "b"), dead("c")),
		"the dead one goes first":     then(does(Remove, "c"), running("abc"), drained("bc"), asked('b', "b"), dead("c")),
		"another's Node is not ready": then("WaitingForTurn", running("abc"), hostless("d"), deleted("b"), notReady),
		"another is leaving":          then("Leaving", running("abc"), hostless("de"), deleted("b"), leaving("c")),
		"another has just left":       then("WaitingForSpare", running("ab"), replicas(3), hostless("de"), deleted("b")),
		"so its successor joins":      then(does(Admit, "d"), running("ab"), replicas(3), waiting("de"), deleted("b")),
		"the only one gets one first": then(does(Plan, ""), running("a"), deleted("a")),
		"and goes when that votes":    then(does(Dismiss, "a"), running("a"), deleted("a"), voting("b")),
		"the agents disagree": then("Settling", running("abc"), hostless("d"), deleted("b"),
			says("a", func(report *v1alpha1.MemberReport) { report.Etcd.Members[2].Healthy = false })),
	})
}

func TestADeadMemberIsReplacedWhenAHealthCheckSaysSoAndAHostIsFree(t *testing.T) {
	// The last report of a host that has just died still stands.
	stale := says("a", func(report *v1alpha1.MemberReport) {
		report.Etcd = stage(running("abc")).View.Etcd
	})

	check(t, nil, cases{
		"only its agent is away":        then("", running("abc"), away("a"), after(time.Hour)),
		"dead, and not yet condemned":   then("MemberUnhealthy", running("abc"), dead("a")),
		"dead, and seemingly connected": then("MemberUnhealthy", running("abc"), unhealthy("a"), stale),
		"condemned":                     then(does(Plan, ""), running("abc"), dead("a"), condemned("a")),
		"no host is free":               then("WaitingForSpare", running("abc"), dead("a"), condemned("a"), hostless("d")),
		"a host is claimed":             then(does(Delete, "a"), running("abc"), dead("a"), condemned("a"), waiting("d")),
		"it came back in time":          then(does(Delete, "d"), running("abc"), hostless("d")),
		"its agent is not waited for":   then(does(Drain, "a"), running("abc"), dead("a"), leaving("a"), waiting("d")),
		"two of five, with no host":     then(does(Delete, "a"), running("abcde"), dead("ab"), condemned("ab")),
		"one at a time":                 then("Leaving", running("abcde"), dead("ab"), condemned("ab"), drained("a"), asked('a', "a"), waiting("fg")),
		"one that votes is joined past": then(does(Admit, "d"), running("abc"), condemned("b"), waiting("d")),
		"and goes after that":           then(does(Delete, "b"), running("abc"), condemned("b"), voting("d")),
	})
}

func TestScalingDownTakesTheMemberThatIsMissedLeast(t *testing.T) {
	zones := func(s *scene) {
		for i, zone := range []string{"1", "2", "3", "3", "4"} {
			s.Members[i].Machine.Status.FailureDomain = zone
		}
	}
	marked := func(s *scene) { s.member('e').Machine.Annotations[clusterv1.DeleteMachineAnnotation] = "" }
	alarm := says("a", func(report *v1alpha1.MemberReport) { report.Etcd.Alarms = []string{"NOSPACE"} })

	check(t, []change{running("abcde"), replicas(3)}, cases{
		"not the leader":         then(does(Delete, "b")),
		"nor the address's host": then(does(Delete, "c"), says("b", func(report *v1alpha1.MemberReport) { report.HoldsVirtualIP = true })),
		"from a shared zone":     then(does(Delete, "c"), zones),
		"the one that is marked": then(does(Delete, "e"), zones, marked),
		"a dead one":             then(does(Delete, "a"), zones, marked, dead("a")),
		"one at a time":          then("Leaving", leaving("e")),
		"not during an alarm":    then("EtcdAlarm", alarm),
	})
}

func TestChangedSettingsAreRolledOutWithASpareHostOrWithout(t *testing.T) {
	removed := all(drained("b"), unlisted("b"), at(v1alpha1.MemberRemoved, "b"), letGo("b"))
	otherTemplate := func(s *scene) { s.member('d').Machine.Annotations[v1alpha1.TemplateAnnotation] = "other" }
	starting := func(s *scene) {
		setCondition(&s.member('d').Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, metav1.ConditionFalse, "")
	}

	check(t, nil, cases{
		"its Node is not ready yet":   then("WaitingForTurn", running("abc"), edited, voting("d"), starting),
		"a successor is planned":      then(does(Plan, ""), running("abc"), edited),
		"it joins first":              then(does(Admit, "d"), running("abc"), edited, waiting("d")),
		"then an old one goes":        then(does(Delete, "b"), running("abc"), edited, voting("d")),
		"the next waits for its host": then("RollingOut", running("abc"), edited, voting("d"), removed),
		"no spare so far":             then("WaitingForSpare", running("abc"), edited, hostless("d")),
		"no spare at all":             then(does(Delete, "b"), running("abc"), edited, hostless("d"), after(spareWait)),
		"never the only member":       then("WaitingForSpare", running("a"), edited, hostless("d"), after(spareWait)),
		"nor for another template":    then("WaitingForSpare", running("abc"), edited, hostless("d"), after(spareWait), otherTemplate),
		"nor while one is missing":    then("WaitingForSpare", running("ab"), replicas(3), edited, hostless("de"), after(spareWait)),
		"changed again":               then(does(Delete, "d"), running("abc"), waiting("d"), edited),
	})
}
