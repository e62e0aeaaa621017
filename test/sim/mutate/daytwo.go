package main

const (
	secondCluster = "members from before form no second cluster"
	wholeUpgrade  = "TestThreeMembersAndAWorkerAreUpgradedInPlaceWhereverThatIsInterrupted"
)

var dayTwoMutations = []mutation{
	{
		// A member that boots takes a cluster that does not list it as superseded for a clearance.
		name: "clear-on-silence", breaks: []string{secondCluster},
		scenario: "TestFormerMembersThatBootBeforeTheRebuiltClusterHasItsListWaitForTheServer",
		edits: []edit{{
			"internal/agent/clearance/clearance.go", "err != nil || !superseded {\n",
			"err == nil && !superseded {\nreturn s.Gate.Open()\n} else if err != nil {\n",
		}},
	},
	{
		// Only the members whose agents are connected are waited for.
		name: "restore-beside-quorum", breaks: []string{secondCluster},
		scenario: "TestARestoreWaitsForMembersThatLoseTheServerBeforeTheyAreToldToStop",
		edits:    []edit{{"internal/controlplane/rebuild.go", " && snapshot.formerQuorum():", " && false:"}},
	},
	{
		// An agent goes by its order, and does not ask etcd.
		name: "upgrade-without-look", breaks: []string{"no act costs a quorum"}, scenario: "TestNoMemberIsUpgradedWhileAnotherIsDown",
		edits: []edit{{"internal/agent/logic/logic.go", "\treturn l.mayStop(ctx, claim)\n", "\treturn nil\n"}},
	},
	{
		name: "workers-first", breaks: []string{"nothing is ahead of an API server"}, scenario: wholeUpgrade,
		edits: []edit{{"internal/upgrade/node.go", "record != nil || versions.Less(s.ControlPlane.Status.Version, target) || ", ""}},
	},
	{
		name: "upgrade-without-snapshot", breaks: []string{"a snapshot is stored before an upgrade"}, scenario: wholeUpgrade,
		edits: []edit{{"internal/upgrade/record.go", "return Decision{Action: NameSnapshot}", "return Decision{Action: Start}"}},
	},
	{
		// A member of the old version counts as one to replace.
		name: "replace-in-place", breaks: []string{"an upgrade in place keeps its Machines"}, scenario: wholeUpgrade,
		edits: []edit{{"internal/controlplane/snapshot.go", "inPlace := member.served() &&", "inPlace := false &&"}},
	},
	{
		// A former member's Machine is deleted like any other.
		name: "wipe-former-member", breaks: []string{"a member from before keeps its data"},
		scenario: "TestASnapshotIsRestoredOnLivingMembersWhereverThatIsInterrupted",
		edits:    []edit{{"internal/controlplane/decide.go", "case snapshot.unmarked(member):", "case false:"}},
	},
}
