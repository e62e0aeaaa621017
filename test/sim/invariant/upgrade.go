package invariant

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// upgradeKeepsMachines holds from the request until the last node has the version. A Node and a claim go only after their Machine.
func upgradeKeepsMachines(truth Truth) Invariant {
	return Invariant{Name: "an upgrade in place keeps its Machines", OnWrite: func(change store.Change) error {
		before, machine := sides[clusterv1.Machine](change)
		if machine == nil || !reconcile.Deleting(machine) || reconcile.Deleting(before) || change.Actor == Operator {
			return nil
		}

		cluster := truth.running(machine.Spec.ClusterName)
		if cluster == nil || cluster.Ending || !machine.Status.NodeRef.IsDefined() {
			return nil
		}

		controlPlane := truth.controlPlaneOf(cluster)
		behind := func(node *fleet.Node) bool {
			return node.KubeletVersion != "" && node.KubeletVersion != controlPlane.Spec.Version
		}

		if controlPlane.Spec.Upgrade == nil && !slices.ContainsFunc(cluster.Nodes, behind) || controlPlane.Rebuilding() != nil ||
			reconcile.IsControlPlane(machine) && controlPlane.Annotations[v1alpha1.UpgradeAnnotation] == v1alpha1.UpgradeReplace ||
			truth.Fleet.Host(machine.Status.NodeRef.Name).TroubledAt != 0 {
			return nil
		}

		return fmt.Errorf("%s deletes %s, whose host has never failed", change.Actor, machine.Name)
	}}
}

func oneMemberAtATime() Invariant {
	// begun has the member of each cluster whose upgrade has yet to reach its kubelet.
	begun := map[*fleet.Cluster]*fleet.Member{}

	return Invariant{Name: "members are upgraded one at a time", OnAct: func(act fleet.Act) error {
		switch other := begun[act.Cluster]; {
		case act.Member == nil:
		case act.Deed == fleet.UpgradesKubelet:
			delete(begun, act.Cluster)
		case act.Deed != fleet.BeginsUpgrade:
		case other != nil && other != act.Member && other.Listed():
			return fmt.Errorf("%s %s, and that of %s is not over", act.Host.Name, act.Deed, other.Host.Name)
		default:
			begun[act.Cluster] = act.Member
		}

		return nil
	}}
}

func snapshotFirst(truth Truth) Invariant {
	return Invariant{Name: "a snapshot is stored before an upgrade", OnAct: func(act fleet.Act) error {
		if act.Deed != fleet.BeginsUpgrade || act.Member == nil || act.Host.Install.APIVersion != act.Cluster.AddOns {
			return nil
		}

		if len(store.All(truth.Store, func(snapshot *v1alpha1.EtcdSnapshot) bool {
			return snapshot.Spec.ClusterName == act.Cluster.Name && snapshot.Spec.Stored != nil
		})) == 0 {
			return fmt.Errorf("%s %s, and there is none", act.Host.Name, act.Deed)
		}

		return nil
	}}
}

// versionsInOrder knows that a member's kubelet talks to its own API server, and all else to any.
func versionsInOrder() Invariant {
	return Invariant{Name: "nothing is ahead of an API server", OnAct: func(act fleet.Act) error {
		var client string

		switch install := act.Host.Install; {
		case act.Deed == fleet.UpgradesAddOns:
			client = act.Cluster.AddOns
		case act.Deed == fleet.UpgradesKubelet || act.Deed == fleet.Joins && install.Settings == "":
			client = install.KubeletVersion
		default:
			return nil
		}

		for _, member := range act.Cluster.Members {
			server := member.Host.Install
			if server == nil || server.Member != member || act.Deed == fleet.UpgradesKubelet && act.Member != nil && act.Member != member {
				continue
			}

			if client != server.APIVersion && version.MustParseSemantic(server.APIVersion).LessThan(version.MustParseSemantic(client)) {
				return fmt.Errorf("%s %s with %s, and %s serves %s", act.Host.Name, act.Deed, client, member.Host.Name, server.APIVersion)
			}
		}

		return nil
	}}
}
