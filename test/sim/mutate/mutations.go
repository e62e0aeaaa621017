package main

// mutation takes one guard out, in all the places that have it.
type mutation struct {
	name string
	// breaks names the checks of which one has to fail.
	breaks []string
	edits  []edit
	// scenario, if set, names the test that has to find it, since the fixed seeds seldom get there.
	scenario string
}

type edit struct{ file, guard, without string }

var mutations = []mutation{
	{
		// A machine believes a cache that lacks its claim, and takes a conflict to mean that the host is another's.
		name: "claim-from-cache", breaks: []string{"no machine has two hosts"},
		edits: []edit{
			{"internal/hosts/claim/snapshot.go", "if err == nil && !snapshot.Holds() {", "if false {"},
			{"internal/hosts/claim/apply.go", "reconcile.Find[v1alpha1.Host](ctx, c.Live, holder.Namespace, intent.HostName)", "nil, nil"},
		},
	},
	{
		// The claim is written with no precondition.
		name: "claim-without-swap", breaks: []string{"no host is claimed twice", "no machine has two hosts"},
		edits: []edit{
			{"internal/hosts/claim/apply.go", "\t\"slices\"\n", "\t\"slices\"\n\t\"sigs.k8s.io/controller-runtime/pkg/client\"\n"},
			{
				"internal/hosts/claim/apply.go",
				"err := reconcile.Patch(ctx, c.Client, snapshot.Host, func(host *v1alpha1.Host) {\n\t\thost.Spec.Claim = &",
				`err := func(change func(*v1alpha1.Host)) error {
					before, changed := snapshot.Host.DeepCopy(), snapshot.Host.DeepCopy()
					change(changed)
					err := c.Client.Patch(ctx, changed, client.MergeFrom(before))
					if err == nil { *snapshot.Host = *changed }
					return err
				}(func(host *v1alpha1.Host) { host.Spec.Claim = &`,
			},
		},
	},
	{
		name: "write-on-every-pass", breaks: []string{"writes stop"},
		edits: []edit{{"internal/reconcile/write.go", "DeepEqual(object, changed) {", "DeepEqual(object, changed) && false {"}},
	},
	{
		// A HostMachine is written back whole, over whatever has changed since it was read.
		name: "write-whole-object", breaks: []string{"others' labels and annotations survive", "no write breaks a rule of the schema"},
		edits: []edit{{
			"internal/hosts/claim/apply.go", "return reconcile.Patch(ctx, c.Client, snapshot.HostMachine, change)",
			`change(snapshot.HostMachine); snapshot.HostMachine.ResourceVersion = ""; return c.Client.Update(ctx, snapshot.HostMachine)`,
		}},
	},
	{
		name: "init-by-any-machine", breaks: []string{"init happens once"},
		edits: []edit{{
			"api/v1alpha1/membership.go", " && machine.Name == c.Spec.Init.MachineName && machine.Spec.ProviderID == c.Spec.Init.ProviderID", "",
		}},
	},
	{
		// The cluster counts as started only while its first machine is there.
		name: "init-by-replacement", breaks: []string{"init happens once"},
		edits: []edit{
			{"internal/controlplane/decide.go", "case !controlPlane.Initialised():", "case !controlPlane.Initialised() || snapshot.chosen() == nil:"},
			{"internal/controlplane/snapshot.go", "} else {\n\t\tname := reconcile.NameIn(", "}\n{\nname := reconcile.NameIn("},
		},
	},
	{
		// A dead member's machine goes, and its entry in etcd stays.
		name: "dead-member-stays", breaks: []string{"the spec is reached", "a listed member keeps its data"},
		edits: []edit{
			{
				"internal/controlplane/leave.go", "removal := v1alpha1.Removal{PeerURL: member.PeerURL, EtcdID: member.EtcdID}",
				`if member.served() && !s.View.healthy(member) { return Decision{Action: Strike, Member: member} }
				removal := v1alpha1.Removal{PeerURL: member.PeerURL, EtcdID: member.EtcdID}`,
			},
			{"internal/controlplane/leave.go", `if ours && s.View`, `if ours && entry.Learner && s.View`},
		},
	},
	{
		// Every deletion gets its turn at once.
		name: "no-budget", breaks: []string{"disruption stays within the budget", "drains and reboots stay within the budget"},
		edits: []edit{{"internal/disruption/budget.go", "case turn != nil || !needsTurn(machine):", "case true:"}},
	},
	{
		name: "no-quorum-check", breaks: []string{"no act costs a quorum"},
		edits: []edit{
			{"internal/controlplane/quorum.go", "if entry == nil || entry.Learner {", "if true {"},
			{"internal/controlplane/leave.go", "if len(s.Members.admitted().where(s.View.healthy)) < s.replicas() {", "if false {"},
			{"internal/agent/member/quorum.go", "if target.Learner {", "if true {"},
		},
	},
	{
		// An agent works again for the order that it has, though it is at that order's revision.
		name: "order-carried-out-again", breaks: []string{"a host at its desired revision does not flap"},
		edits: []edit{
			{
				"internal/agent/configure/machine.go", "order.GetId() != record.Order.ID\n",
				`(order.GetId() != record.Order.ID || record.Operation == nil && record.Current != "")` + "\n",
			},
			{"internal/agent/configure/order.go", "if sound && checked &&", `if sound && checked && next.Current == "" &&`},
		},
	},
	{
		name: "no-canary", breaks: []string{"a bad revision reaches no second node"},
		edits: []edit{{"internal/nodeconfig/rollout/target.go", "if !record.Proven {", "if false {"}},
	},
	{
		// Nodes are counted from their agents' reports, and not from the record of who was chosen.
		name: "choose-without-record", breaks: []string{"no more nodes change than maxUnavailable"},
		edits: []edit{{
			"internal/nodeconfig/rollout/target.go", "free := s.limit() - len(record.Updates)",
			`free := s.limit()
			for _, member := range s.Members { if member.Host.ConfigReport().State == v1alpha1.ConfigWorking { free-- } }`,
		}},
	},
	{
		name: "lift-any-cordon", breaks: []string{"a user's cordon is never lifted"},
		edits: []edit{{"internal/drain/drain.go", "if node.Annotations[v1alpha1.CordonAnnotation] != work {", "if false {"}},
	},
	{
		name: "reboot-without-permit", breaks: []string{"a node is drained before it is disturbed"},
		edits: []edit{{"internal/agent/configure/order.go", " || order.GetPermit() < needs(operation)", ""}},
	},
	{
		name: "current-without-check", breaks: []string{"a revision is current only when the host has it"},
		edits: []edit{{"internal/agent/configure/check.go", "range revision.GetChecks() {", "range revision.GetChecks()[:0] {"}},
	},
}
