package main

const (
	twoInstances = "no machine has two instances"
	neededEnds   = "only an instance that nobody needs is terminated"
)

var cloudMutations = []mutation{
	{
		// A repeat whose first request never landed makes one instance, which has another token than its Host's claim.
		name: "new-client-token-each-repeat", breaks: []string{twoInstances, "an instance's Host is never free"},
		edits: []edit{{
			"internal/ec2/machine/launch.go", "reply, err := s.account.RunInstances(",
			"if !first { request.ClientToken = new(c.NewID()) }; reply, err := s.account.RunInstances(",
		}},
	},
	{
		name: "forget-after-lost-reply", breaks: []string{twoInstances},
		edits: []edit{{"internal/ec2/machine/launch.go", "case cloud.Refused(err) && first:", "case first:"}},
	},
	{
		// A repeat that is denied is taken for AWS's word on the first request too.
		name: "forget-after-refused-repeat", breaks: []string{twoInstances},
		edits: []edit{{"internal/ec2/machine/launch.go", "case cloud.Refused(err) && first:", "case cloud.Refused(err):"}},
	},
	{
		name: "forget-after-quota", breaks: []string{twoInstances},
		edits: []edit{{"internal/ec2/machine/launch.go", " && (first || !cloud.UsedUp(err)):", ":"}},
	},
	{
		name: "absence-counts-at-once", breaks: []string{"no instance is given up that runs"},
		edits: []edit{{"internal/ec2/cloud/fleet.go", "l.At.Sub(since) >= Lag", "l.At.Sub(since) >= 0"}},
	},
	{
		name: "terminate-before-hooks", breaks: []string{neededEnds},
		edits: []edit{{"internal/ec2/machine/decide.go", "case s.Machine != nil && !reconcile.PastHooks(s.Machine):", "case false:"}},
	},
	{
		name: "sweep-believes-cache", breaks: []string{neededEnds},
		edits: []edit{{"internal/ec2/sweep/controller.go", "c.straysIn(ctx, c.Live,", "c.straysIn(ctx, c.Client,"}},
	},
	{
		name: "sweep-ignores-installation", breaks: []string{neededEnds},
		edits: []edit{
			{"internal/ec2/cloud/fleet.go", `Where("tag:"+InstallationTag, a.installation)`, `Where("tag:"+EpochTag, "1")`},
			{"internal/ec2/sweep/controller.go", "tags[cloud.InstallationTag] != c.Accounts.Installation || ", ""},
		},
	},
	{
		name: "no-sweep", breaks: []string{"the spec is reached"},
		edits: []edit{{"internal/ec2/sweep/controller.go", "if listing.At.Sub(first) < period {", "if true {"}},
	},
	{
		name: "shortage-is-waited-out", breaks: []string{"a pool without capacity is passed over"},
		edits: []edit{{"internal/autoscale/plan/register.go", "case !failure.Done():", "case false:"}},
	},
	{
		name: "target-before-commit", breaks: []string{"only a committed member becomes a target"},
		edits: []edit{{
			"internal/ec2/balancer/controller.go", "controlPlane.StageOf(machine) == v1alpha1.MemberVoting", "!reconcile.Deleting(machine)",
		}},
	},
	{
		name: "drain-while-a-target", breaks: []string{"a healthy member leaves the balancer first"},
		edits: []edit{{"internal/controlplane/leave.go", "case member.hooked(v1alpha1.BalancedAnnotation) && s.View.healthy(member):", "case false:"}},
	},
}
