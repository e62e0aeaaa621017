package settle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Plan is what settling does.
type Plan struct {
	// Held says that the controllers have yet to be started.
	Held     bool          `json:"held"`
	Clusters []ClusterPlan `json:"clusters"`
	// Others is about what belongs to none of them.
	Others Findings `json:"others"`
}

// ClusterPlan is for one cluster that the restore paused.
type ClusterPlan struct {
	Findings

	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Doubts are why it should not resume.
	Doubts []string `json:"doubts,omitempty"`
	// Settles is false if nothing is done to it, and it stays paused.
	Settles bool `json:"settles"`
	// WasPaused says that it was so in the backup, and so stays paused in any case.
	WasPaused bool `json:"wasPaused,omitempty"`

	cluster *clusterv1.Cluster
	// controlPlane is nil for another provider's.
	controlPlane *v1alpha1.ControlPlane
	// ended lose their claim and their Machine, and reconfigured their order.
	ended, reconfigured []node
	// hollow says that no member is left.
	hollow bool
}

// Findings are sentences for people.
type Findings struct {
	// Differences say where the world is not as the backup has it, and what becomes of that.
	Differences []string `json:"differences,omitempty"`
	// Losses are what was under way in the backup, goes on, and cannot be undone.
	Losses []string `json:"losses,omitempty"`
}

func (f *Findings) differ(format string, arguments ...any) {
	f.Differences = append(f.Differences, fmt.Sprintf(format, arguments...))
}

func (f *Findings) lose(format string, arguments ...any) {
	f.Losses = append(f.Losses, fmt.Sprintf(format, arguments...))
}

// Decide makes the plan. The clusters in anyway are settled in spite of doubts.
func Decide(s *Snapshot, anyway ...client.ObjectKey) Plan {
	plan, nodes := Plan{Held: s.Record.Held}, s.nodes()

	for i := range s.Clusters.Items {
		cluster := &s.Clusters.Items[i]
		key := client.ObjectKeyFromObject(cluster)

		if metav1.HasAnnotation(cluster.ObjectMeta, v1alpha1.RestoredAnnotation) {
			decided := s.decideCluster(cluster, nodes[key])
			decided.Settles = len(decided.Doubts) == 0 || slices.Contains(anyway, key)
			plan.Clusters = append(plan.Clusters, decided)

			delete(nodes, key)
		}
	}

	if plan.Held {
		for _, key := range slices.SortedFunc(maps.Keys(nodes), func(a, b client.ObjectKey) int { return cmp.Compare(a.String(), b.String()) }) {
			for _, node := range nodes[key] {
				plan.Others.addLoose(node)
			}
		}

		plan.Others.addServer(s)
	}

	return plan
}

func (s *Snapshot) decideCluster(cluster *clusterv1.Cluster, nodes []node) ClusterPlan {
	plan := ClusterPlan{
		Namespace: cluster.Namespace, Name: cluster.Name, cluster: cluster,
		WasPaused: cluster.Annotations[v1alpha1.RestoredAnnotation] == wasPaused,
	}

	for _, node := range nodes {
		switch name := node.host.Name; {
		case !node.reported:
			plan.differ("%s has not reported.", name)
		case node.ended():
			plan.ended = append(plan.ended, node)
			plan.differ("%s %s. Its claim and its Machine %s are forgotten, and nothing on the host is touched.",
				name, node.fate(), node.host.Spec.Claim.MachineName)
		case node.reconfigured():
			plan.reconfigured = append(plan.reconfigured, node)
			plan.differ("%s was configured since. A rollout takes it to the NodeConfigs that the server has, and may drain and reboot it. "+
				"Apply any newer ones first.", name)
		}
	}

	plan.controlPlane = find(s.ControlPlanes.Items, cluster, reconcile.NameIn(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind))
	plan.hollow = hollow(plan.controlPlane, nodes)
	plan.Doubts = s.doubts(plan, nodes)
	plan.addLosses(s, nodes)

	return plan
}

// fate says what has become of a claim that has ended.
func (n node) fate() string {
	switch {
	case n.foreign():
		return "was claimed anew since, and runs on unmanaged until `hostler host release`"
	case n.host.ClaimPhase() == v1alpha1.WorkQuarantined:
		return "was quarantined since, and keeps its data until `hostler host release`"
	default:
		return "was released since, or had not begun"
	}
}

// addLoose covers a host that no paused cluster has.
func (f *Findings) addLoose(n node) {
	switch name := client.ObjectKeyFromObject(n.host); {
	case !n.reported:
		f.differ("%s has not reported.", name)
	case n.foreign():
		f.differ("%s was claimed since. It runs on unmanaged, and only `hostler host release` wipes it.", name)
	}

	if claim := n.host.Spec.Claim; claim != nil && claim.Release && !n.ended() {
		f.lose("%s was being released, and is wiped.", client.ObjectKeyFromObject(n.host))
	}
}

func (f *Findings) addServer(s *Snapshot) {
	if was := s.Record.Advertised; was != "" && was != s.Address.URL {
		f.differ("The agents dial %s, and this server advertises %s. Restart it with --advertise %[1]s.", was, s.Address.URL)
	}

	for _, name := range s.Record.Strangers {
		f.differ("%s was enrolled since, or had been removed. It is refused until a new join line is run on it. "+
			"If it is an EC2 instance, it is never terminated for you.", name)
	}

	for i := range s.Namespaces.Items {
		if namespace := &s.Namespaces.Items[i]; reconcile.Deleting(namespace) {
			f.lose("The namespace %s was being deleted, and goes with its clusters, Hosts and snapshots.", namespace.Name)
		}
	}

	lacking := map[string]bool{}
	for _, machine := range s.Machines.Items {
		version := machine.Spec.Version
		lacking[version] = !slices.ContainsFunc(s.Bundles.Items, func(b v1alpha1.Bundle) bool { return b.Spec.Version == version })
	}

	for _, version := range slices.Sorted(maps.Keys(lacking)) {
		if lacking[version] && version != "" {
			f.differ("There is no bundle of %s, so no node can be added. Run `hostler bundle import` or `hostler bundle build`.", version)
		}
	}
}
