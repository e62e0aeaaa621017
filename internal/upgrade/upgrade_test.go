package upgrade_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/upgrade"
)

const (
	from = "v1.33.4"
	to   = "v1.34.3"
)

// scene is a healthy cluster of the members a, b and c, and the worker w. All hosts have fetched the next version, and its snapshot is stored.
type scene struct{ *upgrade.State }

func newScene() scene {
	ownHosts := clusterv1.ContractVersionedObjectReference{APIGroup: v1alpha1.GroupVersion.Group, Kind: v1alpha1.HostMachineTemplateKind, Name: "hosts"}

	controlPlane := &v1alpha1.ControlPlane{}
	controlPlane.Spec.Version, controlPlane.Status.Version, controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = to, from, ownHosts
	controlPlane.Spec.Upgrade = &v1alpha1.UpgradeRecord{ID: "id", From: from, To: to, Snapshot: "before"}
	controlPlane.Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionTrue}, {Type: v1alpha1.EtcdHealthyCondition, Status: metav1.ConditionTrue},
	}

	pool := clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "workers"}}
	pool.Spec.Template.Spec.Version, pool.Spec.Template.Spec.InfrastructureRef = to, ownHosts

	next := v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.BundleName(to, "amd64")}}
	for _, component := range []string{bundle.ComponentKubeProxy, bundle.ComponentCoreDNS} {
		next.Spec.Images = append(next.Spec.Images, v1alpha1.BundleImage{Artifact: v1alpha1.Artifact{Name: component}, Component: component})
	}

	state := &upgrade.State{
		Cluster: &clusterv1.Cluster{}, ControlPlane: controlPlane, Pools: []clusterv1.MachineDeployment{pool}, Bundles: []v1alpha1.Bundle{next},
		Budget:   disruption.Budget{Ledger: &v1alpha1.DisruptionBudget{}},
		Snapshot: &v1alpha1.EtcdSnapshot{Spec: v1alpha1.EtcdSnapshotSpec{Stored: &v1alpha1.StoredSnapshot{}}},
	}

	for _, name := range []string{"a", "b", "c", "w"} {
		node := newNode(name)
		if node.Machine.Labels = map[string]string{clusterv1.MachineDeploymentNameLabel: pool.Name}; name != "w" {
			node.Machine.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
			controlPlane.Spec.Membership.Members = append(controlPlane.Spec.Membership.Members,
				v1alpha1.Member{MachineName: name, Stage: v1alpha1.MemberVoting})
		}

		state.Nodes, state.Budget.Machines = append(state.Nodes, node), append(state.Budget.Machines, node.Machine)
	}

	return scene{state}
}

func newNode(name string) upgrade.Node {
	machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1.MachineSpec{Version: from}}
	host := &v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Name: name}}

	host.Spec.Claim = &v1alpha1.Claim{ID: name, Upgrade: &v1alpha1.HostUpgrade{Version: to}}
	host.Status.Connection, host.Status.Facts.Architecture = &v1alpha1.Connection{}, "amd64"
	host.Status.Work = &v1alpha1.Work{ClaimID: name, Phase: v1alpha1.WorkBootstrapped, Software: &v1alpha1.Software{
		Version: from, Fetched: to, Images: []string{bundle.ComponentKubeProxy, bundle.ComponentCoreDNS},
	}}

	return upgrade.Node{Machine: machine, Host: host}
}

func (s scene) node(name string) upgrade.Node {
	return s.Nodes[slices.IndexFunc(s.Nodes, func(node upgrade.Node) bool { return node.Host.Name == name })]
}

func (s scene) software(name string) *v1alpha1.Software {
	return s.node(name).Host.Status.Work.Software
}
func (s scene) start()  { s.ControlPlane.Spec.Upgrade.Started = true }
func (s scene) sicken() { s.ControlPlane.Status.Conditions[1].Status = metav1.ConditionFalse }

// order gives a node the first try at the next version.
func (s scene) order(name string) {
	s.node(name).Machine.Spec.Version, s.node(name).Host.Spec.Claim.Upgrade.Order = to, to+"-e3b0c442"
}

func (s scene) fail(name string) {
	s.order(name)
	s.software(name).Ended, s.software(name).Failure = s.node(name).Host.Spec.Claim.Upgrade.Order, "the end of the log"
}

func (s scene) upgradeMembers() {
	s.start()
	s.ControlPlane.Status.Version = to

	for _, name := range []string{"a", "b", "c"} {
		s.node(name).Machine.Spec.Version, s.software(name).Version, s.node(name).Host.Spec.Claim.Upgrade = to, to, nil
	}
}

func (s scene) close() {
	s.upgradeMembers()
	s.ControlPlane.Spec.Upgrade = nil
}

func outcome(decision upgrade.Decision) string {
	return cmp.Or(string(decision.Action), decision.Wait.Reason)
}

func TestNoMemberChangesBeforeAllIsFetchedAndASnapshotIsStored(t *testing.T) {
	for name, test := range map[string]struct {
		change func(scene)
		want   upgrade.Action
	}{
		"a new version":          {func(s scene) { s.ControlPlane.Spec.Upgrade = nil }, upgrade.Open},
		"a skipped version":      {func(s scene) { s.ControlPlane.Spec.Upgrade, s.ControlPlane.Spec.Version = nil, "v1.35.0" }, "BadVersion"},
		"taken back in time":     {func(s scene) { s.ControlPlane.Spec.Version = from }, upgrade.Drop},
		"taken back too late":    {func(s scene) { s.start(); s.ControlPlane.Spec.Version = from }, "Upgrading"},
		"a later patch":          {func(s scene) { s.start(); s.ControlPlane.Spec.Version = "v1.34.4" }, upgrade.Retarget},
		"no bundle":              {func(s scene) { s.Bundles = nil }, "MissingBundle"},
		"etcd is not healthy":    {scene.sicken, "Unhealthy"},
		"a member's agent away":  {func(s scene) { s.node("b").Host.Status.Connection = nil }, "Unhealthy"},
		"a member still fetches": {func(s scene) { s.software("c").Fetched = "" }, "Fetching"},
		"a worker lacks images":  {func(s scene) { s.software("w").Images = nil }, "Fetching"},
		"no snapshot":            {func(s scene) { s.Snapshot = nil }, upgrade.TakeSnapshot},
		"it is not stored":       {func(s scene) { s.Snapshot.Spec.Stored = nil }, "TakingSnapshot"},
		"all is there":           {func(scene) {}, upgrade.Start},
		"every member has it":    {scene.upgradeMembers, upgrade.OrderAddOns},
	} {
		s := newScene()
		test.change(s)
		assert.EqualValues(t, test.want, outcome(s.DecideRecord()), name)
	}
}

func TestMembersGoOneAtATimeAndWorkersAfterThem(t *testing.T) {
	retry := func(s scene) { s.Cluster.Annotations = map[string]string{v1alpha1.RetryUpgradeAnnotation: "again"} }

	for name, test := range map[string]struct {
		change func(scene)
		node   string
		want   upgrade.Action
	}{
		"before the snapshot":         {func(scene) {}, "a", "Queued"},
		"after it":                    {scene.start, "a", upgrade.Disturb},
		"while another has an order":  {func(s scene) { s.start(); s.order("b") }, "a", "Queued"},
		"while etcd is not healthy":   {func(s scene) { s.start(); s.sicken() }, "a", "Unhealthy"},
		"begun, and so not healthy":   {func(s scene) { s.start(); s.sicken(); s.node("a").Machine.Spec.Version = to }, "a", upgrade.Disturb},
		"it has the version":          {func(s scene) { s.start(); s.order("a"); s.software("a").Version = to }, "a", upgrade.Finish},
		"it has failed":               {func(s scene) { s.start(); s.fail("a") }, "a", upgrade.None},
		"it is to try again":          {func(s scene) { s.start(); s.fail("a"); retry(s) }, "a", upgrade.Disturb},
		"its Machine is a backup's":   {func(s scene) { s.start(); s.software("a").Version = to }, "a", upgrade.CatchUp},
		"a worker before the add-ons": {func(s scene) { s.upgradeMembers(); s.node("w").Machine.Spec.Version = to }, "w", "Queued"},
		"before Cluster API moves it": {scene.close, "w", "Queued"},
		"a worker at last":            {func(s scene) { s.close(); s.node("w").Machine.Spec.Version = to }, "w", upgrade.Disturb},
	} {
		s := newScene()
		test.change(s)
		assert.EqualValues(t, test.want, outcome(s.DecideNode(s.node(test.node))), name)
	}
}

func TestAFailureHaltsTheUpgradeWithItsLog(t *testing.T) {
	s := newScene()
	s.start()
	assert.True(t, s.Halt().Done())

	s.fail("b")
	assert.Contains(t, s.Halt().Message, "The upgrade of b has failed")
	assert.Contains(t, s.Halt().Message, "the end of the log")
}

func TestAHaltOutlastsTheMachineThatFailed(t *testing.T) {
	s := newScene()
	s.start()

	s.Cluster.Annotations = map[string]string{v1alpha1.HaltedUpgradeAnnotation: to + "-e3b0c442 gone"}
	assert.Contains(t, s.Halt().Message, "The upgrade of gone has failed")
	assert.Equal(t, "Queued", outcome(s.DecideNode(s.node("a"))))

	s.Cluster.Annotations[v1alpha1.RetryUpgradeAnnotation] = "again"
	assert.EqualValues(t, upgrade.Disturb, outcome(s.DecideNode(s.node("a"))))
}

func TestTheAddOnsWaitForARetryAfterTheLastMemberHasFailedAndWasReplaced(t *testing.T) {
	for _, work := range []string{to, "id"} {
		s := newScene()
		s.upgradeMembers()
		s.Pools[0].Spec.Template.Spec.Version = from

		s.Cluster.Annotations = map[string]string{v1alpha1.HaltedUpgradeAnnotation: work + "-e3b0c442 gone"}
		assert.Equal(t, v1alpha1.UpgradeHaltedReason, outcome(s.DecideRecord()), work)

		s.Cluster.Annotations[v1alpha1.RetryUpgradeAnnotation] = "again"
		assert.EqualValues(t, upgrade.OrderAddOns, outcome(s.DecideRecord()), work)
	}
}

func TestAWorkerThatHasFailedTakesALaterPatchInstead(t *testing.T) {
	s := newScene()
	s.close()
	s.fail("w")

	s.Pools[0].Annotations = map[string]string{v1alpha1.NextVersionAnnotation: "v1.34.4"}
	s.Bundles[0].Name = v1alpha1.BundleName("v1.34.4", "amd64")

	assert.True(t, s.Halt().Done())
	assert.Equal(t, upgrade.Fetch, s.DecideNode(s.node("w")).Action)

	s.node("w").Host.Spec.Claim.Upgrade = &v1alpha1.HostUpgrade{Version: "v1.34.4"}
	assert.True(t, s.node("w").HalfUpgraded())
}

func TestAPoolGetsItsNextVersionAfterTheControlPlane(t *testing.T) {
	for name, test := range map[string]struct {
		change func(scene)
		want   upgrade.Action
	}{
		"before the members": {scene.start, "Queued"},
		"before the add-ons": {scene.upgradeMembers, "Queued"},
		"after both":         {scene.close, upgrade.Follow},
		"called off":         {func(s scene) { s.ControlPlane.Spec.Version = from }, upgrade.Stay},
	} {
		s := newScene()
		s.Pools[0].Spec.Template.Spec.Version, s.Pools[0].Annotations = from, map[string]string{v1alpha1.NextVersionAnnotation: to}

		test.change(s)
		assert.EqualValues(t, test.want, outcome(upgrade.DecidePool(s.ControlPlane, &s.Pools[0])), name)
	}
}
