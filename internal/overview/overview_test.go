package overview_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

// world is a cluster with one member and one worker.
type world struct {
	*overview.Objects

	member, worker fixture.Node
	nodes          *[]fixture.Node
}

func set(conditions *[]metav1.Condition, conditionType, reason, message string) {
	reconcile.SetCondition(conditions, conditionType, reconcile.Wait{Reason: reason, Message: message}, 0)
}

// summarise sums up a ready cluster after a change.
func summarise(change func(world)) overview.Cluster {
	w := world{member: fixture.Member("m").At(v1alpha1.WorkBootstrapped), worker: fixture.Worker("a").At(v1alpha1.WorkBootstrapped)}
	w.Objects = &overview.Objects{Cluster: fixture.Cluster(), Site: fixture.Site(), ControlPlane: fixture.StartedBy(w.member.Machine)}
	w.Cluster.Status.Initialization.ControlPlaneInitialized = new(true)
	w.Deployments.Items = []clusterv1.MachineDeployment{{
		ObjectMeta: metav1.ObjectMeta{Name: "demo-workers"}, Spec: clusterv1.MachineDeploymentSpec{Replicas: new(int32(1))},
	}}

	set(&w.ControlPlane.Status.Conditions, v1alpha1.ReadyCondition, "", "")
	set(&w.ControlPlane.Status.Conditions, v1alpha1.NetworkReadyCondition, "", "")

	w.nodes = new([]fixture.Node)
	w.add(w.worker)
	w.add(w.member)
	change(w)

	for _, node := range *w.nodes {
		w.Machines.Items = append(w.Machines.Items, *node.Machine)
		w.HostMachines.Items = append(w.HostMachines.Items, *node.HostMachine)
		w.Bootstraps.Items = append(w.Bootstraps.Items, *node.Bootstrap)
		w.Hosts.Items = append(w.Hosts.Items, *node.Host)
	}

	return w.Summary()
}

// add makes a machine a ready node.
func (w world) add(node fixture.Node) {
	node.Machine.Status.NodeRef.Name = node.Host.Name
	set(&node.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, "", "")

	*w.nodes = append(*w.nodes, node)
}

func withoutNetwork(w world) {
	for _, node := range []fixture.Node{w.member, w.worker} {
		set(&node.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, "NotReady", "* Node.Ready: NetworkPluginNotReady")
	}

	set(&w.ControlPlane.Status.Conditions, v1alpha1.ReadyCondition, "MachineNotReady", "The Machine m is not ready.")
}

func TestAReadyClusterListsItsControlPlaneFirst(t *testing.T) {
	cluster := summarise(func(world) {})

	assert.Equal(t, overview.Ready, cluster.State)
	assert.Equal(t, []overview.Machine{
		{
			Name: "m", Pool: "control-plane", Host: "m-host", Address: fixture.Address, State: overview.Running, Version: "v1.36.3",
			Stage: v1alpha1.MemberVoting,
		},
		{Name: "a", Pool: "workers", Host: "a-host", Address: fixture.Address, State: overview.Running, Version: "v1.36.3"},
	}, cluster.Machines)
	assert.Equal(t, &overview.Pool{Name: "workers", Object: "demo-workers", Desired: 1, Current: 1, Ready: 1, Settled: true},
		cluster.Pool("workers"))
}

func TestAClusterIsReadyOnlyWhenNothingIsLeftToWaitFor(t *testing.T) {
	const pause = "The cluster is paused: nothing is made or deleted until its spec.paused, or its annotation, is removed."

	replicas := func(count int32) func(world) { return func(w world) { w.Deployments.Items[0].Spec.Replicas = &count } }
	controlPlane := func(conditionType, reason, message string) func(world) {
		return func(w world) { set(&w.ControlPlane.Status.Conditions, conditionType, reason, message) }
	}

	for name, test := range map[string]struct {
		change      func(world)
		state, says string
	}{
		"an agent is away":   {func(w world) { w.worker.Host.Status.Connection = nil }, overview.Ready, ""},
		"not started":        {func(w world) { w.Cluster.Status = clusterv1.ClusterStatus{} }, overview.Starting, ""},
		"paused":             {func(w world) { w.Cluster.Spec.Paused = new(true) }, overview.Paused, pause},
		"paused and deleted": {func(w world) { w.Cluster.Spec.Paused = new(true); fixture.Delete(w.Cluster) }, overview.Deleting, pause},
		"being deleted":      {func(w world) { fixture.Delete(w.Cluster); w.Site, w.ControlPlane = nil, nil }, overview.Deleting, ""},
		"too few machines":   {replicas(2), overview.NotReady, ""},
		"too many machines":  {replicas(0), overview.NotReady, ""},
		"one is going":       {func(w world) { fixture.Delete(w.worker.Machine) }, overview.NotReady, ""},
		"the API is down":    {controlPlane(v1alpha1.ReadyCondition, "ClusterUnreachable", "No route."), overview.NotReady, "No route."},
		"DNS is not up":      {controlPlane(v1alpha1.NetworkReadyCondition, "WaitingForDNS", "No DNS."), overview.NotReady, "No DNS."},
		"flannel is not up":  {withoutNetwork, overview.NotReady, ""},
		"the user's network": {func(w world) {
			withoutNetwork(w)
			w.ControlPlane.Spec.CNI = v1alpha1.CNINone
		}, overview.NeedsNetwork, ""},
		"no ControlPlane": {func(w world) { w.ControlPlane = nil }, overview.NotReady, "The ControlPlane demo-control-plane does not exist."},
		"hosts are missing": {func(w world) {
			set(&w.Site.Status.Conditions, v1alpha1.HostsClaimedCondition, v1alpha1.WaitingForHostReason, "1 host is missing.")
		}, overview.NotReady, "1 host is missing."},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := summarise(test.change)

			assert.Equal(t, test.state, cluster.State)
			assert.Equal(t, test.says, strings.Join(cluster.Waits, "\n"))
		})
	}
}

func TestEachMachineSaysWhatItIsDoingOrWaitingFor(t *testing.T) {
	holderSays := func(n fixture.Node, reason string) {
		set(&n.HostMachine.Status.Conditions, v1alpha1.ReadyCondition, reason, "as its HostMachine says")
	}

	for want, change := range map[string]func(fixture.Node){
		"Pending: ": func(n fixture.Node) { n.HostMachine.Spec = v1alpha1.HostMachineSpec{} },
		"WaitingForHost: no free host fits": func(n fixture.Node) {
			n.HostMachine.Spec = v1alpha1.HostMachineSpec{}
			holderSays(n, v1alpha1.WaitingForHostReason)
		},
		"Claimed: ": func(n fixture.Node) { n.Host.Status.Work.ClaimID = "old" },
		"Installing: importing images": func(n fixture.Node) {
			n.Host.Status.Work.Phase, n.Host.Status.Work.Step = v1alpha1.WorkInstalling, "importing images"
		},
		"Waiting: for the control plane": func(n fixture.Node) {
			fixture.Reach(n.Host, v1alpha1.WorkInstalled)
			set(&n.Bootstrap.Status.Conditions, v1alpha1.ReadyCondition, "WaitingForControlPlane", "for the control plane")
		},
		"Failing: as its HostMachine says": func(n fixture.Node) {
			fixture.Reach(n.Host, v1alpha1.WorkBootstrapping)
			holderSays(n, "Failing")
		},
		"Joining: waiting for the Node to appear": func(n fixture.Node) { n.Machine.Status = clusterv1.MachineStatus{} },
		"Running: the agent is not connected":     func(n fixture.Node) { n.Host.Status.Connection = nil },
		"NotReady: the kubelet is silent": func(n fixture.Node) {
			set(&n.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, "NotReady", "* the kubelet is silent")
		},
		"HostGone: as its HostMachine says": func(n fixture.Node) {
			fixture.CleanUp(n.Host)
			holderSays(n, "HostGone")
		},
		"Deleting: draining": func(n fixture.Node) {
			fixture.Delete(n.Machine)
			set(&n.Machine.Status.Conditions, clusterv1.MachineDeletingCondition, "DrainingNode", "draining")
		},
		"Deleting: b is down": func(n fixture.Node) {
			fixture.Delete(n.Machine)
			set(&n.Machine.Status.Conditions, clusterv1.MachineDeletingCondition, "WaitingForPreDrainHook", "a hook")
			set(&n.Machine.Status.Conditions, v1alpha1.TurnGrantedCondition, "WaitingForTurn", "b is down")
		},
		"Deleting: as its HostMachine says": func(n fixture.Node) {
			fixture.Delete(n.Machine)
			n.Host.Spec.Claim.Release = true
			holderSays(n, "HostLost")
		},
	} {
		machines := summarise(func(w world) { change(w.worker) }).Machines

		require.Len(t, machines, 2)
		assert.Equal(t, want, machines[1].State+": "+machines[1].Detail)
	}
}
