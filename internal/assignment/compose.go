package assignment

import (
	"slices"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

var workerImages = []string{bundle.ComponentPause, bundle.ComponentKubeProxy, bundle.ComponentCoreDNS, bundle.ComponentFlannel}

// Snapshot is a host and what its claim leads to. All but the host may be nil.
type Snapshot struct {
	Host         *v1alpha1.Host
	Cluster      *clusterv1.Cluster
	Machine      *clusterv1.Machine
	ControlPlane *v1alpha1.ControlPlane
	Bundle       *v1alpha1.Bundle
	Bootstrap    *corev1.Secret
	// These are read for a control plane host only. The snapshots are those that are not stored yet.
	Budget        *v1alpha1.DisruptionBudget
	EtcdSnapshots []v1alpha1.EtcdSnapshot
}

// Compose returns the host's assignment, without a version. If it is not known, the current one stands.
func Compose(snapshot Snapshot) (assignment *wire.Assignment, known bool) {
	assignment, known = compose(snapshot)

	if update := snapshot.Host.Spec.AgentUpdate; known && update != nil {
		assignment.Agent = &wire.Artifact{Digest: update.Digest, Size: update.Size}
	}

	return assignment, known
}

func compose(snapshot Snapshot) (assignment *wire.Assignment, known bool) {
	claim, machine := snapshot.Host.Spec.Claim, snapshot.Machine

	switch {
	case reconcile.Paused(snapshot.Cluster, snapshot.Host):
		return nil, false
	case claim == nil:
		return &wire.Assignment{}, true
	case claim.Release && !inEtcd(snapshot):
		release := &wire.Release{ClaimId: claim.ID, ClusterEnds: snapshot.Cluster != nil && reconcile.Deleting(snapshot.Cluster)}

		return &wire.Assignment{Order: &wire.Assignment_Release{Release: release}}, true
	case claim.Quarantine && !inEtcd(snapshot):
		return &wire.Assignment{Order: &wire.Assignment_Quarantine{Quarantine: &wire.Quarantine{ClaimId: claim.ID}}}, true
	case machine == nil || snapshot.ControlPlane == nil || !providerid.Equal(machine.Spec.ProviderID, claim.ProviderID):
		return nil, false
	}

	node := &wire.Node{ClaimId: claim.ID, ControlPlane: reconcile.IsControlPlane(machine), Config: configOrder(claim.Config)}

	if snapshot.Bundle != nil {
		node.Install = install(snapshot.Bundle, node.GetControlPlane(), snapshot.ControlPlane.Spec.CNI == v1alpha1.CNIFlannel)
		node.Install.NodeAddress = claim.Address
	}

	if !reconcile.Deleting(machine) && snapshot.Host.ClaimPhase() != v1alpha1.WorkBootstrapped {
		node.Bootstrap = bootstrap(snapshot.Bootstrap, claim.ID)
	}

	if !mayRun(node.GetBootstrap().GetAction(), snapshot.ControlPlane, machine) {
		node.Bootstrap = nil
	}

	if node.GetControlPlane() {
		node.Member = duties(snapshot)
	}

	return &wire.Assignment{Order: &wire.Assignment_Node{Node: node}}, true
}

// mayRun asks the ControlPlane's records, which alone decide who inits and whose turn it is to join. The Secret may lag behind them.
func mayRun(action wire.Bootstrap_Action, controlPlane *v1alpha1.ControlPlane, machine *clusterv1.Machine) bool {
	if action == wire.Bootstrap_ACTION_INIT {
		return controlPlane.Chose(machine) && !controlPlane.Initialised()
	}

	return !reconcile.IsControlPlane(machine) || controlPlane.Admits(machine)
}

func install(source *v1alpha1.Bundle, controlPlane, flannel bool) *wire.Install {
	install := &wire.Install{KubernetesVersion: source.Spec.Version, SandboxImage: source.Image(bundle.ComponentPause), Flannel: flannel}

	for _, program := range source.Spec.Programs {
		install.Programs = append(install.Programs, artifact(program))
	}

	for _, plugin := range source.Spec.CNIPlugins {
		install.CniPlugins = append(install.CniPlugins, artifact(plugin))
	}

	for _, image := range source.Spec.Images {
		needed := controlPlane || slices.Contains(workerImages, image.Component)
		if needed && (flannel || image.Component != bundle.ComponentFlannel) {
			install.Images = append(install.Images, artifact(image.Artifact))
		}
	}

	return install
}

func artifact(from v1alpha1.Artifact) *wire.Artifact {
	return &wire.Artifact{Name: from.Name, Digest: from.Digest, Size: from.Size}
}

// bootstrap returns the data only if it was made for this very claim: it may hold the cluster's keys.
func bootstrap(secret *corev1.Secret, claimID string) *wire.Bootstrap {
	if secret == nil || string(secret.Data[v1alpha1.FormatKey]) != v1alpha1.BootstrapFormat {
		return nil
	}

	var data wire.Bootstrap
	if err := proto.Unmarshal(secret.Data[v1alpha1.ValueKey], &data); err != nil || data.GetClaimId() != claimID {
		return nil
	}

	return &data
}
