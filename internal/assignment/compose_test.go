package assignment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

type change func(*Snapshot)

func data(t *testing.T, claimID string, action wire.Bootstrap_Action) *corev1.Secret {
	t.Helper()

	value, err := proto.Marshal(&wire.Bootstrap{ClaimId: claimID, Action: action})
	require.NoError(t, err)

	return &corev1.Secret{Data: map[string][]byte{v1alpha1.FormatKey: []byte(v1alpha1.BootstrapFormat), v1alpha1.ValueKey: value}}
}

// installed returns a host that is about to run kubeadm.
func installed(t *testing.T, node fixture.Node, action wire.Bootstrap_Action) Snapshot {
	t.Helper()

	node.At(v1alpha1.WorkInstalled)

	return Snapshot{
		Host: node.Host, Machine: node.Machine, Cluster: fixture.Cluster(), Bundle: fixture.Bundle(),
		ControlPlane: fixture.Choosing(fixture.Member("m").At(v1alpha1.WorkInstalled).Machine), Bootstrap: data(t, node.Host.Spec.Claim.ID, action),
	}
}

func member(t *testing.T) Snapshot {
	t.Helper()

	return installed(t, fixture.Member("m"), wire.Bootstrap_ACTION_INIT)
}

func worker(t *testing.T) Snapshot {
	t.Helper()

	snapshot := installed(t, fixture.Worker("w"), wire.Bootstrap_ACTION_JOIN)
	snapshot.ControlPlane.Spec.Init.Committed = true

	return snapshot
}

func composed(t *testing.T, snapshot Snapshot) *wire.Assignment {
	t.Helper()

	composed, known := Compose(snapshot)
	require.True(t, known)

	return composed
}

func TestAHostGetsOnlyTheImagesOfItsRoleAndNetwork(t *testing.T) {
	ownNetwork := worker(t)
	ownNetwork.ControlPlane.Spec.CNI = v1alpha1.CNINone

	for name, test := range map[string]struct {
		snapshot   Snapshot
		components []string
	}{
		"a worker":        {worker(t), []string{"pause", "kube-proxy", "coredns", "flannel"}},
		"without flannel": {ownNetwork, []string{"pause", "kube-proxy", "coredns"}},
		"a member": {member(t), []string{
			"pause", "kube-proxy", "coredns", "flannel", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var want, got []string

			install := composed(t, test.snapshot).GetNode().GetInstall()

			for _, component := range test.components {
				want = append(want, fixture.Image(component))
			}

			for _, image := range install.GetImages() {
				got = append(got, image.GetName())
				assert.Equal(t, "sha256:"+image.GetName(), image.GetDigest())
			}

			assert.ElementsMatch(t, want, got)
			assert.Equal(t, fixture.Image("pause"), install.GetSandboxImage())
			assert.Equal(t, name != "without flannel", install.GetFlannel())
		})
	}
}

func TestBootstrapDataReachesOnlyTheClaimThatItWasMadeForWhileThatNeedsIt(t *testing.T) {
	for name, change := range map[string]change{
		"made for another claim": func(s *Snapshot) { s.Bootstrap = data(t, "old", wire.Bootstrap_ACTION_INIT) },
		"made for no claim":      func(s *Snapshot) { s.Bootstrap = data(t, "", wire.Bootstrap_ACTION_INIT) },
		"another provider's":     func(s *Snapshot) { s.Bootstrap.Data[v1alpha1.FormatKey] = []byte("cloud-config") },
		"damaged":                func(s *Snapshot) { s.Bootstrap.Data[v1alpha1.ValueKey] = []byte{0xff} },
		"not made yet":           func(s *Snapshot) { s.Bootstrap = nil },
		"already used":           func(s *Snapshot) { fixture.Reach(s.Host, v1alpha1.WorkBootstrapped) },
		"the Machine is going":   func(s *Snapshot) { fixture.Delete(s.Machine) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, snapshot := range []Snapshot{member(t), worker(t)} {
				require.NotNil(t, composed(t, snapshot).GetNode().GetBootstrap())
				change(&snapshot)

				node := composed(t, snapshot).GetNode()
				assert.Nil(t, node.GetBootstrap())
				assert.Equal(t, snapshot.Host.Spec.Claim.ID, node.GetClaimId())
			}
		})
	}
}

func TestInitThatLingersInASecretIsNotPassedOn(t *testing.T) {
	for name, change := range map[string]change{
		"the cluster has started":   func(s *Snapshot) { s.ControlPlane.Spec.Init.Committed = true },
		"the machine was given up":  func(s *Snapshot) { s.ControlPlane.Spec.Init = nil },
		"another machine is chosen": func(s *Snapshot) { s.ControlPlane.Spec.Init.ProviderID = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := member(t)
			change(&snapshot)

			assert.Nil(t, composed(t, snapshot).GetNode().GetBootstrap())
		})
	}
}

func TestAbsenceAndPauseLeaveTheAssignmentAsItIs(t *testing.T) {
	for name, change := range map[string]change{
		"no Machine":              func(s *Snapshot) { s.Machine = nil },
		"no Cluster":              func(s *Snapshot) { s.Cluster, s.ControlPlane = nil, nil },
		"no provider ID yet":      func(s *Snapshot) { s.Machine.Spec.ProviderID = "" },
		"a namesake of a Machine": func(s *Snapshot) { s.Machine.Spec.ProviderID += "-other" },
		"no report since a move":  func(s *Snapshot) { s.Host.Status, s.Host.Spec.Assignment.Hash = v1alpha1.HostStatus{}, "earlier" },
		"a release while paused":  func(s *Snapshot) { s.Cluster.Spec.Paused, s.Host.Spec.Claim.Release = new(true), true },
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := worker(t)
			change(&snapshot)

			_, known := Compose(snapshot)
			assert.False(t, known)
		})
	}
}

func TestAMissingBundleKeepsTheClaimAndStillLetsKeysBeWithdrawn(t *testing.T) {
	snapshot := member(t)
	snapshot.Bundle = nil
	fixture.Reach(snapshot.Host, v1alpha1.WorkBootstrapped)

	assert.True(t, proto.Equal(&wire.Node{
		ClaimId: "m-claim", ControlPlane: true, Member: &wire.Member{ApiPort: 6443}, Config: &wire.ConfigOrder{Id: "m-order", Revision: fixture.Revision},
	}, composed(t, snapshot).GetNode()))
}

func TestAReleaseNamesItsClaimAndNeedsNoOtherObject(t *testing.T) {
	host := worker(t).Host
	host.Spec.Claim.Release = true

	assert.Equal(t, "w-claim", composed(t, Snapshot{Host: host}).GetRelease().GetClaimId())
}

func TestANodeWhoseClaimIsUnknownIsAskedForNothing(t *testing.T) {
	host := worker(t).Host
	host.Spec.Claim = nil

	assert.Nil(t, composed(t, Snapshot{Host: host}).GetOrder())
}
