package site

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/reconcile"
)

// maxFailureDomains is the limit of Cluster API.
const maxFailureDomains = 100

// Snapshot is what one pass knows.
type Snapshot struct {
	// Cluster is nil until one has adopted the HostCluster.
	Cluster *clusterv1.Cluster
	// Hosts are all those of the namespace.
	Hosts   []v1alpha1.Host
	Setting fit.Setting
	Waiting []Waiting
}

// Waiting is a machine that found no host.
type Waiting struct {
	HostMachine *v1alpha1.HostMachine
	Machine     *clusterv1.Machine
}

// Report writes the status.
func (s Snapshot) Report(site *v1alpha1.HostCluster) {
	status := &site.Status

	if reconcile.Paused(s.Cluster, site) {
		reconcile.SetOutcome(&status.Conditions, site, reconcile.Pause)

		return
	}

	if s.Cluster == nil {
		reconcile.SetOutcome(&status.Conditions, site, reconcile.Waitf("WaitingForCluster", "No Cluster refers to this HostCluster yet."))

		return
	}

	status.Initialization.Provisioned = true
	status.FailureDomains = s.failureDomains(site.Spec.FailureDomainLabel)

	reconcile.SetOutcome(&status.Conditions, site, reconcile.Wait{})
	reconcile.SetCondition(&status.Conditions, v1alpha1.HostsClaimedCondition, s.shortage(), site.Generation)
}

func (s Snapshot) failureDomains(label string) []clusterv1.FailureDomain {
	names := sets.New[string]()

	for i := range s.Hosts {
		names.Insert(s.Hosts[i].Labels[label])
	}

	var domains []clusterv1.FailureDomain

	for _, name := range sets.List(names.Delete("")) {
		if len(domains) < maxFailureDomains {
			domains = append(domains, clusterv1.FailureDomain{Name: name, ControlPlane: new(true)})
		}
	}

	return domains
}

// shortage counts the missing hosts, and says for each pool why the others do not fit.
func (s Snapshot) shortage() reconcile.Wait {
	pools := map[string][]Waiting{}

	for _, waiting := range s.Waiting {
		labels := waiting.Machine.Labels
		pool := cmp.Or(labels[v1alpha1.PoolLabel], labels[clusterv1.MachineDeploymentNameLabel], waiting.Machine.Name)
		pools[pool] = append(pools[pool], waiting)
	}

	var (
		lines   []string
		missing int
	)

	for _, pool := range slices.Sorted(maps.Keys(pools)) {
		first := slices.MinFunc(pools[pool], func(a, b Waiting) int { return strings.Compare(a.Machine.Name, b.Machine.Name) })

		need, err := s.Setting.NeedOf(first.HostMachine, first.Machine)
		if err != nil {
			// The HostMachine is about to say so itself.
			continue
		}

		// Hosts that fit are about to be claimed, so they are not missing.
		reasons, fitting := need.Explain(s.Hosts)
		if lacking := len(pools[pool]) - fitting; lacking > 0 {
			missing += lacking

			if len(s.Hosts) == 0 {
				reasons = []string{"no host is enrolled in the namespace " + s.Cluster.Namespace}
			} else if len(reasons) == 0 {
				reasons = []string{"there are no other hosts"}
			}

			lines = append(lines, fmt.Sprintf("* %s needs %d: %s", pool, lacking, strings.Join(reasons, "; ")))
		}
	}

	if missing == 0 {
		return reconcile.Wait{}
	}

	headline := fmt.Sprintf("%d hosts are missing.", missing)
	if missing == 1 {
		headline = "1 host is missing."
	}

	return reconcile.Waitf(v1alpha1.WaitingForHostReason, "%s Enrol more with `hostler token create`, and the cluster goes on by itself.\n%s",
		headline, strings.Join(lines, "\n"))
}
