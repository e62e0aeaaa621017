package doctorcmd

import (
	"slices"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

// patience is how long a cluster may take to start or to go before that is a problem. Commands wait as long.
const patience = 15 * time.Minute

const showAdvice = "See `hostler cluster show %[1]s`."

type clusterChart struct {
	chart
	*cluster

	// hosts are those that the cluster has claimed, by name.
	hosts map[string]*v1alpha1.Host
	now   time.Time
}

func examineCluster(seen *snapshot, examined *cluster, now time.Time) []Finding {
	patient := clusterChart{
		chart:   chart{subject: Subject{Kind: "cluster", Namespace: examined.object.Namespace, Name: examined.Name}},
		cluster: examined, hosts: map[string]*v1alpha1.Host{}, now: now,
	}

	for i := range seen.hosts {
		if host := &seen.hosts[i]; host.Namespace == examined.object.Namespace && host.Spec.Claim != nil && host.Spec.Claim.ClusterName == examined.Name {
			patient.hosts[host.Name] = host
		}
	}

	switch examined.State {
	case overview.Deleting:
		patient.checkPassage("ClusterDeleting", "Its deletion began ", examined.object.DeletionTimestamp.Time)
	case overview.Paused:
		// No controller keeps its conditions up, but its agents still report, and its snapshots still age.
		patient.checkPause()
		patient.checkUpkeep()
	case overview.Starting:
		patient.checkBundles(seen.bundles)
		patient.checkPassage("ClusterStarting", "It has not started yet, and was made ", examined.Created)
	default:
		patient.checkControlPlane()
		patient.checkUpgrade()
		patient.checkBundles(seen.bundles)
		patient.checkPools()
		patient.checkUpkeep()
		patient.checkWaits()
	}

	return patient.findings
}

// checkPassage gives all that a cluster waits for on its way in or out, as one finding.
func (c *clusterChart) checkPassage(check, opening string, began time.Time) {
	lines := slices.Concat([]string{opening + span(began, c.now) + " ago."}, c.Waits, machineLines(c.unsettled("")), []string{c.Note})

	c.note(problemIf(c.now.Sub(began) > patience), check, strings.Join(lines, "\n"), c.named(showAdvice))
}

func (c *clusterChart) checkPause() {
	if _, restored := c.object.Annotations[v1alpha1.RestoredAnnotation]; restored {
		c.note(Problem, "RestoreUnsettled", "It is paused, since the server was restored from a backup.", settleAdvice)

		return
	}

	advice := "To resume, run `hostler kubectl patch cluster %[1]s --type merge -p '{\"spec\":{\"paused\":false}}'`."
	if _, annotated := c.object.Annotations[clusterv1.PausedAnnotation]; annotated {
		advice = "To resume, run `hostler kubectl annotate cluster %[1]s " + clusterv1.PausedAnnotation + "-`."
	}

	c.note(Warning, "ClusterPaused", "It is paused, so nothing in it is repaired, scaled, configured or upgraded.", c.named(advice))
}

func (c *clusterChart) checkUpgrade() {
	if wait := reconcile.WaitOf(c.object.Status.Conditions, v1alpha1.UpgradedCondition); wait.Reason == v1alpha1.UpgradeHaltedReason {
		c.note(Problem, "UpgradeHalted", wait.Message, "")
	} else if !wait.Done() {
		c.note(Warning, "Upgrading", "An upgrade is under way. "+wait.Message, c.named(showAdvice))
	}
}

// checkBundles looks for one for each pool's version, and for each architecture that the pool's hosts have.
func (c *clusterChart) checkBundles(bundles []v1alpha1.Bundle) {
	need := func(version, architecture string) {
		if version == "" || slices.ContainsFunc(bundles, func(bundle v1alpha1.Bundle) bool {
			return bundle.Spec.Version == version && (architecture == "" || bundle.Spec.Architecture == architecture)
		}) {
			return
		}

		what, flags := version, "--version "+version
		if architecture != "" {
			what, flags = what+" on "+architecture, flags+" --arch "+architecture
		}

		c.note(Problem, "MissingBundle", "The server has no bundle for "+what+", so no such machine can be added or replaced.",
			"On the server's machine, run `hostler bundle build "+flags+"` or `hostler bundle import FILE`.")
	}

	for _, pool := range c.Pools {
		var hosted bool

		for _, machine := range c.Machines {
			if host := c.hosts[machine.Host]; host != nil && machine.Pool == pool.Name {
				need(pool.Version, host.Status.Facts.Architecture)

				hosted = true
			}
		}

		if !hosted {
			need(pool.Version, "")
		}
	}
}

// checkWaits comes last, and gives whatever holds the cluster up that no other check has said.
func (c *clusterChart) checkWaits() {
	for _, wait := range c.Waits {
		c.note(Warning, "ClusterWaiting", wait, c.named(showAdvice))
	}

	if c.State == overview.NeedsNetwork {
		c.note(Problem, "NoPodNetwork", "It was made without a pod network, and its Nodes are not Ready without one.",
			c.named("Install one, such as Cilium or Calico, with `hostler cluster kubeconfig %[1]s`."))
	}

	c.note(Warning, "ClusterNote", c.Note, "")
}
