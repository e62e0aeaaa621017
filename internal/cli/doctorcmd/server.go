package doctorcmd

import (
	"fmt"
	"net/netip"
	"net/url"
	"time"
)

const settleAdvice = "See what differs with `hostler server settle --dry-run`, and then run `hostler server settle`."

var theServer = Subject{Kind: "server"}

type serverChart struct {
	chart
	*snapshot

	now time.Time
}

func examineServer(seen *snapshot, now time.Time) []Finding {
	server := serverChart{chart: chart{subject: theServer}, snapshot: seen, now: now}

	server.checkGateway()
	server.checkCredential()
	server.checkStock()

	switch {
	case seen.guest, seen.records == nil:
	case seen.records.restore.Held:
		server.note(Problem, "RestoreUnsettled", "The server was restored from a backup, and runs no controller until that is settled.", settleAdvice)
	default:
		server.checkBackups()
	}

	return server.findings
}

func (s *serverChart) checkGateway() {
	if s.gateways == 0 {
		s.note(Problem, "NoGateway", "No gateway has renewed its Lease in time, so the hosts' states may be out of date.",
			"Look at the server's log, and compare its clock with this machine's.")
	}

	if onLoopback(s.address.URL) {
		s.note(Warning, "LoopbackAddress", "Hosts are told to dial "+s.address.URL+", which no other machine reaches.",
			"Start the server with a --listen and an --advertise that they do reach.")
	}
}

func onLoopback(advertised string) bool {
	parsed, err := url.Parse(advertised)
	if err != nil {
		return false
	}

	address, _ := netip.ParseAddr(parsed.Hostname())

	return address.IsLoopback() || parsed.Hostname() == "localhost"
}

// checkCredential speaks up in the last tenth of a certificate's life.
func (s *serverChart) checkCredential() {
	advice := "Get another from `hostler server kubeconfig`, on the server's machine."
	if s.guest {
		advice = "Get another from whoever runs the cluster that the server is on."
	}

	if held := s.credential; held != nil && held.NotAfter.Sub(s.now) < held.NotAfter.Sub(held.NotBefore)/10 {
		s.note(Warning, "KubeconfigExpiring", "The kubeconfig of this command expires in "+span(s.now, held.NotAfter)+".", advice)
	}
}

func (s *serverChart) checkStock() {
	if len(s.bundles) == 0 {
		s.note(Problem, "NoBundle", "The server has no bundle, so no host can become a node.",
			"On the server's machine, run `hostler bundle build --version V` or `hostler bundle import FILE`.")
	}

	if len(s.hosts) == 0 && len(s.clusters) == 0 {
		s.note(Warning, "NoHosts", "No host is enrolled here.", "Run the line that `hostler token create` prints on each, or look elsewhere with -n or -A.")
	}
}

func (s *serverChart) checkBackups() {
	const advice = "See `hostler server schedule`, and take one now with `hostler server backup`."

	every, ledger := s.records.schedule.Every.Duration, s.records.backups

	switch stored := ledger.Stored(); {
	case every <= 0 && len(s.clusters) > 0:
		s.note(Warning, "NoBackups", "No backups of the server are scheduled. If it is lost, its clusters run on, but cannot be managed again.",
			"Run `hostler server schedule --every 1h`, with --to for a place on another machine.")
	case every <= 0:
	case ledger.Failure != "":
		s.note(Problem, "BackupFailing", "The last backup of the server failed: "+ledger.Failure, advice)
	case len(stored) > 0 && overdue(stored[len(stored)-1].Began, every, s.now):
		s.note(Problem, "BackupOld", fmt.Sprintf("The last backup of the server is %s old, and one is due every %s.",
			span(stored[len(stored)-1].Began, s.now), every), advice)
	}
}
