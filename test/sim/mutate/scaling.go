package main

var scalingMutations = []mutation{
	{
		// A machine is found only through its Node, so one that has none is never removed.
		name: "machine-only-through-node", breaks: []string{"no machine without a Node outlives its deadline"},
		edits: []edit{{"internal/autoscale/plan/shrink.go", "d.awaitRegistration(machine, hold)", ""}},
	},
	{
		// The count is lowered, and Cluster API is left to pick the machine.
		name: "count-before-deletion", breaks: []string{"only the chosen machine goes", "a removed machine is counted once, before it is gone"},
		edits: []edit{{
			"internal/autoscale/remove.go", "return false, p.delete(ctx, machine, *removal)", "next.replicas--; return true, nil",
		}},
	},
	{
		name: "deletion-without-hook", breaks: []string{"a removed machine is counted once, before it is gone"},
		edits: []edit{{"internal/autoscale/remove.go", "metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.RemovalHook, removal.ID)", ""}},
	},
	{
		// The hook is released while a MachineSet may still go by the older count.
		name: "release-before-count-is-seen", breaks: []string{"only the chosen machine goes"},
		edits: []edit{{"internal/autoscale/remove.go", "case digested(next.MachineDeployment, p.sets[next.Name]):", "case true:"}},
	},
	{
		// A pass believes its cache of the other pools.
		name: "growth-without-confirm", breaks: []string{"no more machines are added than pods wait for"},
		scenario: "TestNoOtherPoolGrowsWhileTheCacheLacksTheGrowthOfTheFirst",
		edits:    []edit{{"internal/autoscale/apply.go", "if p.confirmed {", "if true {"}},
	},
	{
		// A pass believes its cache of the pool's machines.
		name: "growth-beside-gone-machines", breaks: []string{"no more machines are added than pods wait for"},
		scenario: "TestAPoolDoesNotGrowAgainWhileTheCacheShowsMachinesThatAreGone",
		edits:    []edit{{"internal/autoscale/apply.go", "if len(pool.Machines) == 0 {", "if true {"}},
	},
}
