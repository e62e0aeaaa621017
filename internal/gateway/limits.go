package gateway

import (
	"cmp"
	"net"
	"net/http"
	"sync"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"hostler.dev/hostler/internal/wire"
)

// Enrolments and downloads of the agent need no certificate, so their rate is limited.
const (
	perAddressRate, perAddressBurst = 10, 100
	overallRate, overallBurst       = 100, 1000
	rememberedAddresses             = 4096
)

type limiter struct {
	lock       sync.Mutex
	overall    *rate.Limiter
	perAddress *lru.Cache
}

func newLimiter() *limiter {
	return &limiter{overall: rate.NewLimiter(overallRate, overallBurst), perAddress: lru.New(rememberedAddresses)}
}

// allow asks the address's own limit first, so that one noisy caller cannot use up everybody's.
func (l *limiter) allow(address string, now time.Time) bool {
	l.lock.Lock()
	defer l.lock.Unlock()

	remembered, _ := l.perAddress.Get(address)

	own, ok := remembered.(*rate.Limiter)
	if !ok {
		own = rate.NewLimiter(perAddressRate, perAddressBurst)
		l.perAddress.Add(address, own)
	}

	return own.AllowN(now, 1) && l.overall.AllowN(now, 1)
}

// limited refuses a request that is past the rate, before reading any of it.
func (g *Gateway) limited(next http.Handler) http.Handler {
	refusals := connect.NewErrorWriter()

	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		address, _, _ := net.SplitHostPort(request.RemoteAddr)
		if g.limiter.allow(address, g.Clock.Now()) {
			next.ServeHTTP(response, request)

			return
		}

		response.Header().Set("Retry-After", "1")
		_ = refusals.Write(response, request, refuse(connect.CodeResourceExhausted, "too many enrolments; try again in a moment"))
	})
}

// withDeadline bounds the time that a caller may take to send a request, and its length on the wire.
func withDeadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(response).SetReadDeadline(time.Now().Add(requestTimeout))
		request.Body = http.MaxBytesReader(response, request.Body, wire.MaxReportBytes)

		next.ServeHTTP(response, request)
	})
}

func checkProtocol(protocol uint32) error {
	if protocol == 0 || protocol > wire.Protocol {
		return refuse(connect.CodeFailedPrecondition, "the agent speaks protocol %d and the server up to %d; upgrade the server", protocol, wire.Protocol)
	}

	return nil
}

func checkHardware(hardware *wire.Hardware) error {
	return cmp.Or(
		checkLength("hardware addresses", len(hardware.GetMacAddresses()), wire.MaxListLength),
		checkTexts(hardware.GetMacAddresses()...), checkTexts(hardware.GetSystemUuid()),
	)
}

func checkReport(report *wire.Report) error {
	facts, work := report.GetFacts(), report.GetWork()

	faults := []error{
		checkProtocol(report.GetProtocol()),
		checkHardware(report.GetHardware()),
		checkLength("bytes of log", len(report.GetLog()), wire.MaxLogBytes),
		checkLength("bytes of failure", len(work.GetFailure()), wire.MaxFailureBytes),
		checkLength("problems", len(report.GetProblems()), wire.MaxListLength),
		checkLength("addresses", len(facts.GetAddresses()), wire.MaxListLength),
		checkTexts(facts.GetAddresses()...),
		checkLength("networks", len(facts.GetNetworks()), wire.MaxListLength),
		checkTexts(facts.GetNetworks()...),
		checkTexts(report.GetAgentDigest(), report.GetAgentFailure().GetDigest(), report.GetAgentFailure().GetMessage()),
		checkMember(report.GetMember()),
		checkConfig(report.GetConfig()),
		checkSoftware(work.GetSoftware()),
		checkTexts(report.GetAgentVersion(), report.GetReleasedClaimId(), work.GetClaimId(), work.GetStep(),
			facts.GetHostname(), facts.GetArchitecture(), facts.GetOs(), facts.GetKernel(), facts.GetBootId()),
	}
	for _, problem := range report.GetProblems() {
		faults = append(faults, checkTexts(problem.GetReason(), problem.GetMessage()))
	}

	return cmp.Or(faults...)
}

func checkMember(member *wire.MemberReport) error {
	etcd := member.GetEtcd()

	faults := []error{
		checkLength("etcd members", len(etcd.GetMembers()), wire.MaxListLength),
		checkLength("etcd alarms", len(etcd.GetAlarms()), wire.MaxListLength),
		checkTexts(etcd.GetAlarms()...),
		checkTexts(member.GetClaimId(), member.GetEtcdFailure(), member.GetVirtualIpFailure(),
			member.GetConfirmedRemoval(), member.GetRemovalFailure(), member.GetRenewalFailure(), member.GetDefragmented(), member.GetRebuilt()),
	}
	for _, peer := range etcd.GetMembers() {
		faults = append(faults, checkTexts(peer.GetName(), peer.GetPeerUrl()))
	}

	return cmp.Or(faults...)
}

func checkSoftware(software *wire.Software) error {
	return cmp.Or(
		checkLength("images", len(software.GetImages()), wire.MaxListLength), checkTexts(software.GetImages()...),
		checkLength("bytes of failure", len(software.GetFailure()), wire.MaxFailureBytes),
		checkTexts(software.GetVersion(), software.GetFetched(), software.GetFetchFailure(), software.GetEnded()),
	)
}

func checkTexts(texts ...string) error {
	for _, text := range texts {
		if err := checkLength("bytes in one field", len(text), wire.MaxTextBytes); err != nil {
			return err
		}
	}

	return nil
}

func checkLength(what string, length, limit int) error {
	if length > limit {
		return refuse(connect.CodeResourceExhausted, "the message has %d %s; the limit is %d", length, what, limit)
	}

	return nil
}
