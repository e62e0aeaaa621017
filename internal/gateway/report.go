package gateway

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// A clock is skewed from maxSkew on, and right again below half of that, so that one near the
// limit does not cause a write with every report.
const (
	maxSkew    = time.Minute
	skewReason = "ClockSkew"
)

// report is a message with the time at which it arrived.
type report struct {
	*wire.Report

	received time.Time
}

var phases = map[wire.Work_Phase]v1alpha1.WorkPhase{
	wire.Work_PHASE_INSTALLING:    v1alpha1.WorkInstalling,
	wire.Work_PHASE_INSTALLED:     v1alpha1.WorkInstalled,
	wire.Work_PHASE_BOOTSTRAPPING: v1alpha1.WorkBootstrapping,
	wire.Work_PHASE_BOOTSTRAPPED:  v1alpha1.WorkBootstrapped,
	wire.Work_PHASE_QUARANTINED:   v1alpha1.WorkQuarantined,
	wire.Work_PHASE_RELEASING:     v1alpha1.WorkReleasing,
}

// ApplyReport writes a report into a status. The same report again changes nothing.
func ApplyReport(status *v1alpha1.HostStatus, message *wire.Report, received time.Time) {
	report{Report: message, received: received}.applyTo(status)
}

func (r report) applyTo(status *v1alpha1.HostStatus) {
	status.Facts = r.facts()
	status.Problems = r.problems(status.Problems)
	status.ReleasedClaimID = r.GetReleasedClaimId()
	status.Member = memberOf(r.GetMember())
	status.Config = configOf(r.GetConfig())
	status.Work, status.AgentFailure = nil, nil

	if failure := r.GetAgentFailure(); failure != nil {
		status.AgentFailure = &v1alpha1.AgentFailure{Digest: failure.GetDigest(), Message: failure.GetMessage()}
	}

	if work := r.GetWork(); work.GetClaimId() != "" {
		status.Work = &v1alpha1.Work{
			ClaimID: work.GetClaimId(), Phase: phases[work.GetPhase()], Step: work.GetStep(),
			Failure: work.GetFailure(), FailedAttempts: int64(work.GetFailedAttempts()), Stuck: work.GetStuck(),
		}

		if software := work.GetSoftware(); software != nil {
			status.Work.Software = &v1alpha1.Software{
				Version: software.GetVersion(), Images: slices.Clone(software.GetImages()),
				Fetched: software.GetFetched(), FetchFailure: software.GetFetchFailure(), Ended: software.GetEnded(), Failure: software.GetFailure(),
			}
		}
	}

	var unfit []string

	for _, problem := range status.Problems {
		if !problem.ControlPlaneOnly {
			unfit = append(unfit, problem.Message)
		}
	}

	var wait reconcile.Wait
	if len(unfit) > 0 {
		wait = reconcile.Wait{Reason: "Unfit", Message: strings.Join(unfit, "\n")}
	}

	reconcile.SetCondition(&status.Conditions, v1alpha1.FitCondition, wait, 0)
}

func (r report) facts() v1alpha1.Facts {
	facts := r.GetFacts()

	var addresses, networks []string

	// These end up in certificates and kubeadm's configuration.
	for _, text := range facts.GetAddresses() {
		if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
			addresses = append(addresses, address.Unmap().String())
		}
	}

	for _, text := range facts.GetNetworks() {
		if network, err := netip.ParsePrefix(text); err == nil {
			networks = append(networks, network.Masked().String())
		}
	}

	return v1alpha1.Facts{
		AgentVersion: r.GetAgentVersion(), AgentDigest: r.GetAgentDigest(), Hostname: facts.GetHostname(), Architecture: facts.GetArchitecture(),
		CPUs: int64(facts.GetCpus()), Memory: *resource.NewQuantity(int64(min(facts.GetMemoryBytes(), math.MaxInt64)), resource.BinarySI),
		Disk: *resource.NewQuantity(int64(min(facts.GetDiskBytes(), math.MaxInt64)), resource.BinarySI),
		OS:   facts.GetOs(), Kernel: facts.GetKernel(), BootID: facts.GetBootId(), Addresses: addresses, Networks: networks,
		CgroupVersion: int64(facts.GetCgroupVersion()), Container: facts.GetContainer(),
	}
}

func (r report) problems(before []v1alpha1.Problem) []v1alpha1.Problem {
	var problems []v1alpha1.Problem

	for _, problem := range r.GetProblems() {
		problems = append(problems, v1alpha1.Problem{
			Reason: problem.GetReason(), Message: problem.GetMessage(), ControlPlaneOnly: problem.GetControlPlaneOnly(),
		})
	}

	skew, direction := r.GetSentAt().AsTime().Sub(r.received), "ahead of"
	if skew < 0 {
		direction = "behind"
	}

	known := slices.IndexFunc(before, func(problem v1alpha1.Problem) bool {
		return problem.Reason == skewReason && strings.Contains(problem.Message, direction)
	})

	switch {
	case known >= 0 && skew.Abs() >= maxSkew/2:
		problems = append(problems, before[known])
	case skew.Abs() >= maxSkew:
		problems = append(problems, v1alpha1.Problem{
			Reason: skewReason,
			Message: fmt.Sprintf("the clock was found %s %s the server's; synchronise both, for example with chrony",
				skew.Abs().Round(time.Second), direction),
		})
	}

	return problems
}
