package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/dashboard/view"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: fixture.Namespace, Name: name}
}

func TestReadingANamespaceAtOnceSumsEachClusterUpAsTheCommandsDo(t *testing.T) {
	s := newScene()

	for _, name := range []string{"b", "a"} {
		cluster, _ := s.cluster(name)
		s.rewind(cluster.pool("workers", 2).nodes[0], v1alpha1.WorkInstalling, "step of "+name, "")
	}

	api := fixture.API(s.objects...)
	clusters, hosts, err := overview.ReadNamespace(t.Context(), api, fixture.Namespace)
	require.NoError(t, err)
	require.Len(t, clusters, 2)
	assert.Len(t, hosts, 10)

	for _, objects := range clusters {
		alone, err := overview.Read(t.Context(), api, objects.Cluster)
		require.NoError(t, err)
		assert.Equal(t, alone, objects.Summary())
	}
}

// tell gives each step's time in the scene, and the tone and the last line of one that is not done.
func (s *scene) tell(steps []view.Step) string {
	var told []string

	for _, step := range steps {
		if !step.At.IsZero() {
			step.Name += " " + step.At.Sub(s.began).String()
		}

		if step.Tone != view.Good {
			step.Name += fmt.Sprintf(" [%s: %s]", step.Tone, step.Detail[strings.LastIndex(step.Detail, "\n")+1:])
		}

		told = append(told, step.Name)
	}

	return strings.Join(told, ", ")
}

func TestATimelineShowsHowFarAMachineHasComeAndWhen(t *testing.T) {
	const joined = "Create 0s, Claim a host 1s, Install, Wait to join 19s, Join 26s"

	for name, test := range map[string]struct {
		change     func(*scene, fixture.Node)
		tile, want string
	}{
		"running": {func(*scene, fixture.Node) {}, view.Running, joined + ", Become ready 34s"},
		"installing": {
			func(s *scene, node fixture.Node) { s.rewind(node, v1alpha1.WorkInstalling, "importing images", "") }, view.Changing,
			"Create 0s, Claim a host 1s, Install [busy: importing images], Wait to join [: ], Join [: ], Become ready [: ]",
		},
		"failing to join": {
			func(s *scene, node fixture.Node) { s.rewind(node, v1alpha1.WorkBootstrapping, "", "no route") }, view.Ailing,
			"Create 0s, Claim a host 1s, Install, Wait to join 19s, Join [bad: no route], Become ready [: ]",
		},
		"not ready": {
			func(s *scene, node fixture.Node) {
				s.set(&node.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, 99, "NotReady", "no kubelet")
			}, view.Ailing, joined + ", Become ready [bad: no kubelet]",
		},
		"on a host that was never free between two claims": {
			func(s *scene, node fixture.Node) {
				s.set(&node.Host.Status.Conditions, v1alpha1.FreeCondition, -60, "Claimed", "")
			}, view.Running,
			"Create 0s, Claim a host, Install, Wait to join 19s, Join 26s, Become ready 34s",
		},
		"upgrading": {
			func(_ *scene, node fixture.Node) {
				node.Host.Spec.Claim.Upgrade, node.Host.Status.Work.Step = &v1alpha1.HostUpgrade{Version: "v1.37.0", Order: "1"}, "kubeadm upgrade"
			}, view.Changing, joined + ", Become ready 34s, Upgrade to v1.37.0 [busy: kubeadm upgrade]",
		},
		"waiting for its turn to go": {
			func(s *scene, node fixture.Node) {
				node.Machine.Finalizers, node.Machine.DeletionTimestamp = []string{clusterv1.MachineFinalizer}, new(s.at(100))
				s.set(&node.Machine.Status.Conditions, v1alpha1.TurnGrantedCondition, 100, "Budget", "another is down")
			}, view.Changing,
			joined + ", Become ready 34s, Start deleting 1m40s, Wait for a turn [busy: another is down], Drain [: ], Clean the host [: ]",
		},
		"an instance": {
			func(s *scene, node fixture.Node) {
				instance := &v1alpha1.EC2Machine{ObjectMeta: s.named("demo", node.Machine.Name)}
				instance.Spec.InstanceID, instance.Spec.Launch = "i-1", &v1alpha1.Launch{ID: node.Host.Spec.Claim.ID, At: s.at(2)}
				s.set(&instance.Status.Conditions, v1alpha1.ReadyCondition, 30, "", "")

				s.objects, node.Host.CreationTimestamp = append(s.objects, instance), s.at(12)
				node.Machine.Spec.InfrastructureRef.Kind, node.Host.Spec.Claim.Holder.Kind = v1alpha1.EC2MachineKind, v1alpha1.EC2MachineKind
			}, view.Running, "Create 0s, Launch an instance 2s, Enrol the agent 12s, Install, Wait to join 19s, Join 30s, Become ready 34s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			cluster, _ := s.cluster("demo")
			node := cluster.pool("workers", 1).nodes[0]
			test.change(s, node)

			host, err := view.ReadHost(t.Context(), fixture.API(s.objects...), key(node.Host.Name))
			require.NoError(t, err)
			assert.Equal(t, test.want, s.tell(host.Machine.Steps))
			assert.Equal(t, test.tile, host.State)
		})
	}
}

func TestAnotherProvidersMachineHasNoneOfHostlersSteps(t *testing.T) {
	s := newScene()
	cluster, _ := s.cluster("demo")
	machine := cluster.pool("workers", 1).nodes[0].Machine
	machine.Spec.InfrastructureRef.APIGroup, machine.Spec.InfrastructureRef.Kind = "infrastructure.cluster.x-k8s.io", "OtherMachine"
	s.set(&machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition, 20, "", "")

	page, err := view.ReadCluster(t.Context(), fixture.API(s.objects...), key("demo"))
	require.NoError(t, err)
	assert.Equal(t, "Create 0s, Provision 20s, Become ready 34s", s.tell(page.Machines[3].Steps))
}

func TestWaitsThatAreAlikeAreJoinedAndTheGravestComeFirst(t *testing.T) {
	s := newScene()
	cluster, _ := s.cluster("demo")
	s.set(&cluster.site.Status.Conditions, v1alpha1.HostsClaimedCondition, 0, v1alpha1.WaitingForHostReason, "1 host is missing.")

	for i, node := range cluster.pool("workers", 60).nodes {
		s.rewind(node, v1alpha1.WorkInstalling, fmt.Sprint("step ", i), "")
	}

	for range 7 {
		s.lose(s.host())
	}

	fleet, err := view.ReadFleet(t.Context(), fixture.API(s.objects...), []string{fixture.Namespace})
	require.NoError(t, err)

	assert.Equal(t, 62, fleet.Waits.Total)
	require.Len(t, fleet.Waits.Shown, 50)
	assert.Equal(t, []string{"r02-n24", "r02-n25", "r02-n26", "r02-n27"}, fleet.Waits.Shown[0].Names)
	assert.Equal(t, 3, fleet.Waits.Shown[0].Others)
	assert.Equal(t, "1 host is missing.", fleet.Waits.Shown[1].Reason)
	assert.Equal(t, "step 0", fleet.Waits.Shown[2].Reason)
}

func TestAClusterShowsAHaltedRolloutAnUpgradeAndALostQuorum(t *testing.T) {
	s := newScene()
	cluster, members := s.cluster("demo")
	workers := cluster.pool("workers", 2)

	cluster.controlPlane.Spec.Version, cluster.controlPlane.Status.Etcd = "v1.37.0", nil
	members.nodes[0].Host.Status.Work.Software = &v1alpha1.Software{Version: "v1.37.0"}

	for conditions, wait := range map[*[]metav1.Condition][3]string{
		&workers.config.Status.Conditions:       {v1alpha1.ReadyCondition, v1alpha1.RolloutHaltedReason, "It failed.\nthe log"},
		&cluster.cluster.Status.Conditions:      {v1alpha1.UpgradedCondition, v1alpha1.UpgradeHaltedReason, "kubeadm failed."},
		&cluster.controlPlane.Status.Conditions: {v1alpha1.EtcdHealthyCondition, "QuorumLost", "Two are down."},
	} {
		reconcile.SetCondition(conditions, wait[0], reconcile.Wait{Reason: wait[1], Message: wait[2]}, 0)
	}

	page, err := view.ReadCluster(t.Context(), fixture.API(s.objects...), key("demo"))
	require.NoError(t, err)

	assert.Equal(t, view.Bad, page.Tone)
	assert.Equal(t, &view.Upgrade{To: "v1.37.0", Tone: view.Bad, Machines: 5, Upgraded: 1}, page.Upgrade)
	assert.Equal(t, []view.Tone{view.Good, view.Bad}, []view.Tone{page.Pools[0].Rollout.Tone, page.Pools[1].Rollout.Tone})

	for _, reason := range []string{"It failed.\nthe log", "kubeadm failed.", "Two are down."} {
		assert.True(t, slices.ContainsFunc(page.Waits.Shown, func(wait view.Wait) bool { return wait.Reason == reason && wait.Tone == view.Bad }), reason)
	}
}

func TestAHostWhoseClusterIsGoneStaysInTheFleet(t *testing.T) {
	orphan := fixture.Worker("a").At(v1alpha1.WorkBootstrapped).Host
	orphan.Status.State = v1alpha1.HostQuarantined
	api := fixture.API(orphan)

	fleet, err := view.ReadFleet(t.Context(), api, []string{fixture.Namespace})
	require.NoError(t, err)
	assert.Equal(t, []view.Tile{{Name: "a-host", State: "Quarantined", Address: fixture.Address}}, fleet.Spares[0].Hosts)

	host, err := view.ReadHost(t.Context(), api, key("a-host"))
	require.NoError(t, err)
	assert.Nil(t, host.Machine)
}
