package overview

import (
	"fmt"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// ConfigFailing is the state of a machine that does not join because its host cannot apply its configuration.
const ConfigFailing = "ConfigFailing"

var configTroubles = []string{
	v1alpha1.RolloutHaltedReason, v1alpha1.DrainBlockedReason, v1alpha1.DegradedReason, v1alpha1.RevisionMissingReason,
}

// configTrouble says, without the log, what keeps a NodeConfigPool from its target until somebody acts.
func (o *Objects) configTrouble(name string) string {
	settings := ByName(o.ConfigPools.Items)[name]
	if settings == nil {
		return ""
	}

	wait := reconcile.WaitOf(settings.Status.Conditions, v1alpha1.ReadyCondition)
	unmerged := !wait.Done() && wait == reconcile.WaitOf(settings.Status.Conditions, v1alpha1.MergedCondition)

	if !unmerged && !slices.Contains(configTroubles, wait.Reason) {
		return ""
	}

	cause, _, _ := strings.Cut(wait.Message, "\n")

	return fmt.Sprintf("Node configuration (%s): %s\nSee `hostler config status %s`.", wait.Reason, cause, o.Cluster.Name)
}

// configFailure returns why a host that has not joined cannot apply the revision that it is now to have.
func configFailure(host *v1alpha1.Host) string {
	report := host.ConfigReport()
	if report.Failure == "" || report.OrderID != host.ConfigOrder().ID || host.ClaimPhase() == v1alpha1.WorkBootstrapped {
		return ""
	}

	return "it joins once its configuration applies; mend the NodeConfigs or the host: " + report.Failure
}
