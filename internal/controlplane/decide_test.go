package controlplane

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

var planned = all(waiting("a"), machineGone("a"), at(v1alpha1.MemberPlanned, "a"))

func TestAllMachinesAreMadeAtOnceAndOneOfThemStartsTheCluster(t *testing.T) {
	earlierClaim := func(s *scene) { s.member('a').Host.Status.Work.ClaimID = "old" }

	check(t, []change{replicas(3)}, cases{
		"no Cluster":          then("WaitingForCluster", clusterGone),
		"no HostCluster":      then("WaitingForInfrastructure", func(s *scene) { s.Site = nil }),
		"no stable endpoint":  then("NoStableEndpoint", direct),
		"new":                 then(does(Plan, "")),
		"planned":             then(does(Create, "a"), planned),
		"no template":         then("MissingTemplate", planned, replicas(1), func(s *scene) { s.Template = nil }),
		"made":                then(does(Enlist, "a"), waiting("a"), at(v1alpha1.MemberPlanned, "a")),
		"no host":             then("Initialising", hostless("abc")),
		"one host":            then(does(Choose, "c"), hostless("ab"), waiting("c")),
		"running init":        then("Initialising", chosen("a"), waiting("bc")),
		"its agent is away":   then("Initialising", chosen("a"), waiting("bc"), away("a")),
		"an earlier claim's":  then("Initialising", chosen("a"), waiting("bc"), succeeded("a"), earlierClaim),
		"init has succeeded":  then(does(Commit, "a"), chosen("a"), waiting("bc"), succeeded("a")),
		"paused":              then("Paused", chosen("a"), waiting("bc"), succeeded("a"), paused),
		"a machine from late": then(does(Adopt, "a"), waiting("a"), func(s *scene) { s.Members, s.Strays = nil, s.Members }),
	})
}

func TestAClusterIsReachedAtItsEndpointOrItsVirtualIPOrElseAtItsFirstHost(t *testing.T) {
	named := func(s *scene) { s.Site.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "api.test", Port: 443} }
	otherPort := func(s *scene) { s.Cluster.Spec.ClusterNetwork.APIServerPort = 8443 }

	for want, change := range map[string]change{"api.test:443": named, "192.0.2.200:8443": otherPort, "192.0.2.97:6443": direct} {
		record := stage(change, chosen("a")).ControlPlane.Spec.Init

		assert.Equal(t, want, record.Endpoint.String())
		assert.Equal(t, want == "192.0.2.97:6443", record.Direct)
	}
}

func TestTheSuccessOfAMachineThatIsGoingDoesNotCount(t *testing.T) {
	givenUp := all(at(v1alpha1.MemberRemoved, "a"), func(s *scene) { s.ControlPlane.Spec.Init = nil })

	check(t, []change{replicas(3), chosen("a"), waiting("bc")}, cases{
		"deleted before init ends":      then(does(Unchoose, "a"), deleted("a")),
		"deleted, and then it succeeds": then(does(Unchoose, "a"), deleted("a"), succeeded("a")),
		"the settings have changed":     then(does(Unchoose, "a"), edited, succeeded("a")),
		"its host was removed":          then(does(Unchoose, "a"), succeeded("a"), hostGone("a")),
		"its host is lost for long":     then(does(Unchoose, "a"), away("a"), after(patience)),
		"every host is lost for long":   then("Initialising", away("abc"), after(patience)),
		"given up, it is deleted":       then(does(Delete, "a"), succeeded("a"), givenUp),
		"given up, it loses its hooks":  then(does(Unhook, "a"), deleted("a"), givenUp),
		"then another is chosen":        then(does(Choose, "b"), deleted("a"), givenUp, letGo("a"), waiting("d")),
	})
}

func TestTheOnlyMemberOfAClusterWithoutAnEndpointIsHeldAndNeverReplaced(t *testing.T) {
	check(t, []change{direct, running("a")}, cases{
		"running":                     then(""),
		"its agent is away":           then("", away("a")),
		"the settings have changed":   then("", edited),
		"it looks unhealthy":          then("", condemned("a")),
		"deleted":                     then("LastMember", deleted("a")),
		"deleted, and its agent away": then("LastMember", deleted("a"), away("a")),
		"deleted, and its host gone":  then(does(Unhook, "a"), deleted("a"), hostGone("a")),
		"gone":                        then("MemberLost", machineGone("a")),
		"its ControlPlane is deleted": then("ClusterRemains", controlPlaneDeleted, deleted("a")),
		"the Cluster is missing":      then("WaitingForCluster", deleted("a"), clusterGone),
	})
}

func TestDeletionWorksFromEveryPartialState(t *testing.T) {
	check(t, []change{clusterDeleted}, cases{
		"workers go first":          then("Deleting", running("abc")),
		"no machine is made":        then("Deleting", planned),
		"no init is committed":      then("Deleting", chosen("a"), succeeded("a")),
		"nothing was made":          then(does(Finalise, ""), controlPlaneDeleted, planned),
		"running init":              then(does(Unchoose, "a"), controlPlaneDeleted, chosen("a")),
		"started":                   then(does(Delete, "a"), controlPlaneDeleted, running("abc")),
		"started, the Cluster gone": then(does(Delete, "a"), running("abc"), controlPlaneDeleted, clusterGone),
		"without a quorum":          then(does(Unhook, "a"), running("abc"), dead("bc"), deleted("a")),
		"its host cleans up":        then("Deleting", controlPlaneDeleted, running("a"), deleted("a"), letGo("a")),
		"the members are gone":      then(does(Finalise, ""), controlPlaneDeleted, running("abc"), machineGone("abc")),
		"paused":                    then("Paused", controlPlaneDeleted, running("abc"), paused),
	})
}

func TestWithoutAQuorumNothingIsDeletedRemovedOrStartedAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	troubles := []change{
		edited, condemned("bc"), condemned("a"), deleted("a"), deleted("b"), drained("c"), asked('c', "c"), replicas(1), replicas(5),
		after(joinDeadline), waiting("d"), joining("e"), hostGone("c"),
	}

	for round := range 2000 {
		changes := []change{running("abc"), dead("bc")}

		for _, trouble := range troubles {
			if random.IntN(3) == 0 {
				changes = append(changes, func(s *scene) {
					trouble(s)
					s.afterReports = nil
				})
			}
		}

		if decision := Decide(stage(changes...)); decision.Action != Unhook || decision.Member.Host != nil {
			require.Equal(t, None, decision.Action, "round %d", round)
			require.Equal(t, "QuorumLost", decision.Wait.Reason, "round %d", round)
		}
	}
}
