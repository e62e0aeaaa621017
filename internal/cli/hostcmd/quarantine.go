package hostcmd

import (
	"fmt"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
)

// replaced reports whether the host is kept aside, with its data, after its machine was replaced.
// Its state says so only while its agent is connected.
func replaced(host *v1alpha1.Host) bool {
	return host.Spec.Claim != nil && host.Spec.Claim.Quarantine && !host.Spec.Claim.Release
}

// quarantineNote is for a host that was replaced.
func quarantineNote(host *v1alpha1.Host) string {
	note := fmt.Sprintf("%s is quarantined: its machine %s was replaced, and it does not rejoin the cluster %s. ",
		host.Name, host.Spec.Claim.MachineName, host.Spec.Claim.ClusterName)

	switch {
	case host.ClaimPhase() == v1alpha1.WorkQuarantined:
		note += "Kubernetes is stopped on it, and its data is kept."
	case host.Status.Connection == nil:
		note += "When its agent connects again, it stops Kubernetes and keeps the data."
	default:
		note += "Its agent is stopping Kubernetes, and keeps the data."
	}

	note += fmt.Sprintf(" To wipe that and make the host free, run `hostler host release %s`.", host.Name)

	if host.Status.Connection == nil {
		note += fmt.Sprintf(" If it is gone for good, run `hostler host remove %s --force`.", host.Name)
	}

	return note
}

// quarantineHint goes below a list of hosts. It is empty if none of them is quarantined.
func quarantineHint(hosts []summary) string {
	var names []string

	for _, host := range hosts {
		if host.Quarantined {
			names = append(names, host.Name)
		}
	}

	if len(names) == 0 {
		return ""
	}

	return "Quarantined: " + strings.Join(names, ", ") + ". Such a host keeps the data of a machine that is gone, and no cluster takes it " +
		"until `hostler host release NAME` wipes that."
}
