package doctorcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	logsAdvice = "See `hostler host logs %[1]s`."
	goneAdvice = "If it is gone for good, run `hostler host remove %[1]s --force`."
)

type hostChart struct {
	chart

	host *v1alpha1.Host
	now  time.Time
}

func examineHost(seen *snapshot, host *v1alpha1.Host, now time.Time) []Finding {
	patient := hostChart{chart: chart{subject: Subject{Kind: "host", Namespace: host.Namespace, Name: host.Name}}, host: host, now: now}

	patient.checkState()
	patient.note(Warning, "HostCloned", patient.wait(v1alpha1.UniqueCondition), "")
	patient.checkAgent(seen.address.Version)

	// What a host said before it went away may no longer hold.
	if host.Status.Connection != nil {
		patient.checkFitness(seen.bundles)
		patient.checkWork()
	}

	return patient.findings
}

func (h *hostChart) wait(condition string) string {
	return reconcile.WaitOf(h.host.Status.Conditions, condition).Message
}

func (h *hostChart) checkState() {
	switch claim, state := h.host.Spec.Claim, h.host.Status.State; {
	case state == v1alpha1.HostMaintenance:
		h.note(Warning, "HostInMaintenance", "It is in maintenance. "+h.wait(v1alpha1.FreeCondition), "")
	case state == v1alpha1.HostQuarantined:
		h.note(Problem, "HostQuarantined", "No cluster can take it. "+h.wait(v1alpha1.FreeCondition), "")
	case h.host.Status.Connection != nil:
		h.note(Warning, "HostInMaintenance", h.wait(v1alpha1.MaintenanceCondition), h.named("See `hostler host show %[1]s`."))
	case claim != nil && claim.Quarantine && !claim.Release:
		h.note(Problem, "HostQuarantined", "Its Machine "+claim.MachineName+" was replaced, and its agent is not connected.",
			h.named("Once it is back, `hostler host release %[1]s` wipes it for new use. "+goneAdvice))
	default:
		h.note(Problem, "HostLost", h.absence(), h.named("On the host, see `journalctl -u hostler-agent`. "+goneAdvice))
	}
}

func (h *hostChart) absence() string {
	lost := meta.FindStatusCondition(h.host.Status.Conditions, v1alpha1.ConnectedCondition)
	if lost == nil {
		return "It enrolled " + span(h.host.CreationTimestamp.Time, h.now) + " ago, and its agent has never connected."
	}

	return "It was lost " + span(lost.LastTransitionTime.Time, h.now) + " ago. " + lost.Message
}

func (h *hostChart) checkAgent(serverVersion string) {
	running := h.host.Status.Facts.AgentVersion

	switch failure := h.host.Status.AgentFailure; {
	case failure != nil:
		h.note(Problem, "AgentUpdateFailed", "Its agent fell back from a new build, which no other host is given: "+failure.Message,
			h.named(logsAdvice+" Then give the server another build, or run a join line on this host."))
	case h.host.Status.Connection == nil:
	case h.host.Spec.AgentUpdate != nil:
		h.note(Warning, "AgentUpdating", "Its agent is taking the server's build.", h.named("If this lasts, see `hostler host logs %[1]s`."))
	case running != "" && serverVersion != "" && running != serverVersion:
		h.note(Warning, "AgentOutdated", fmt.Sprintf("Its agent is %s, and the server %s.", running, serverVersion),
			"Agents update themselves, a few at a time, unless the server has --no-agent-updates or no agent for them. "+
				"A join line updates one at once.")
	}
}

func (h *hostChart) checkFitness(bundles []v1alpha1.Bundle) {
	var faults []string

	for _, problem := range h.host.Status.Problems {
		if !problem.ControlPlaneOnly {
			faults = append(faults, problem.Message)
		}
	}

	h.note(Problem, "HostUnfit", strings.Join(faults, "\n"), "Mend that on the host. Its agent notices within seconds.")

	architecture := h.host.Status.Facts.Architecture
	served := slices.ContainsFunc(bundles, func(bundle v1alpha1.Bundle) bool { return bundle.Spec.Architecture == architecture })

	// Without any bundle, the server's own finding says it all. A claimed host is its cluster's concern.
	if h.host.Spec.Claim == nil && len(bundles) > 0 && !served {
		h.note(Warning, "NoBundleForHost", "The server has no bundle for "+architecture+", so no cluster can take this host.",
			"On the server's machine, run `hostler bundle build --version V --arch "+architecture+"`.")
	}
}

func (h *hostChart) checkWork() {
	if work := h.host.Status.Work; work != nil && work.Failure != "" {
		h.note(Problem, "HostFailing", fmt.Sprintf("%s has failed:\n%s", cmp.Or(work.Step, string(work.Phase)), work.Failure), h.named(logsAdvice))
	}
}
