package attach

import (
	"strings"

	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/wire"
)

// trim brings a report within the gateway's limits and makes its text valid UTF-8.
func trim(report *wire.Report) {
	trimTexts(&report.AgentVersion, &report.ReleasedClaimId)
	TrimHardware(report.GetHardware())

	if facts := report.GetFacts(); facts != nil {
		trimTexts(&facts.Hostname, &facts.Architecture, &facts.Os, &facts.Kernel, &facts.BootId)
		facts.Addresses, facts.Networks = trimList(facts.Addresses), trimList(facts.Networks)
	}

	report.Problems = report.Problems[:min(len(report.Problems), wire.MaxListLength)]
	for _, problem := range report.Problems {
		trimTexts(&problem.Reason, &problem.Message)
	}

	if work := report.GetWork(); work != nil {
		trimTexts(&work.ClaimId, &work.Step)
		work.Failure = trimFailure(work.Failure)
	}

	if software := report.GetWork().GetSoftware(); software != nil {
		trimTexts(&software.Version, &software.Fetched, &software.FetchFailure, &software.Ended)
		software.Images, software.Failure = trimList(software.Images), trimFailure(software.Failure)
	}

	if config := report.GetConfig(); config != nil {
		trimTexts(&config.ClaimId, &config.OrderId, &config.Current, &config.Desired, &config.Rebooted, &config.Step)
		config.Failure, config.Drift, config.Repaired = trimFailure(config.Failure), trimList(config.Drift), trimList(config.Repaired)
	}

	if failure := report.GetAgentFailure(); failure != nil {
		trimTexts(&failure.Digest, &failure.Message)
	}

	trimMember(report.GetMember())

	if report.Log != nil {
		*report.Log = worklog.Tail(*report.Log, wire.MaxLogBytes)
	}
}

// TrimHardware brings a description of hardware within the gateway's limits.
func TrimHardware(hardware *wire.Hardware) {
	if hardware != nil {
		trimTexts(&hardware.SystemUuid)
		hardware.MacAddresses = trimList(hardware.MacAddresses)
	}
}

func trimMember(member *wire.MemberReport) {
	if member != nil {
		trimTexts(&member.ClaimId, &member.EtcdFailure, &member.VirtualIpFailure, &member.ConfirmedRemoval, &member.RemovalFailure)
		trimTexts(&member.RenewalFailure, &member.Defragmented, &member.Rebuilt)
	}

	if etcd := member.GetEtcd(); etcd != nil {
		etcd.Alarms = trimList(etcd.Alarms)
		etcd.Members = etcd.Members[:min(len(etcd.Members), wire.MaxListLength)]

		for _, peer := range etcd.Members {
			trimTexts(&peer.Name, &peer.PeerUrl)
		}
	}
}

// trimFailure keeps the first line, which names what failed, and the end of the output, which says why.
func trimFailure(failure string) string {
	failure = strings.ToValidUTF8(failure, "?")
	if len(failure) <= wire.MaxFailureBytes {
		return failure
	}

	first, rest, _ := strings.Cut(failure, "\n")
	first = head(first, wire.MaxFailureBytes/2) + "\n"

	return first + worklog.Tail(rest, wire.MaxFailureBytes-len(first))
}

func trimList(texts []string) []string {
	texts = texts[:min(len(texts), wire.MaxListLength)]
	for index := range texts {
		trimTexts(&texts[index])
	}

	return texts
}

func trimTexts(texts ...*string) {
	for _, text := range texts {
		*text = head(*text, wire.MaxTextBytes)
	}
}

func head(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")

	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
