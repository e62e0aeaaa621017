package nlb

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"hostler.dev/hostler/internal/lab/cloud"
)

const (
	// threshold is how many checks in a row change a verdict. A new target needs only one to pass, as on AWS.
	threshold = 2
	// A host that is up accepts at once, but on a busy machine it may be slow to answer.
	dialTimeout   = 2 * time.Second
	answerTimeout = 10 * time.Second
)

// target is guarded by the fleet's mutex.
type target struct {
	health cloud.Health
	// doubts counts the latest checks that disagreed with health.
	doubts       int
	stopChecking context.CancelFunc

	// connections ends when cut is called.
	connections  context.Context
	cut          context.CancelFunc
	cutOnLeaving bool
}

// Health is what the checks have found.
func (f *Fleet) Health(group string, address netip.AddrPort) cloud.Health {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	if found := f.targets[targetKey{group, address}]; found != nil {
		return found.health
	}

	return cloud.Initial
}

func (f *Fleet) watch(address netip.AddrPort, check cloud.HealthCheck) *target {
	ctx, cancel := context.WithCancel(context.Background())

	watched := &target{health: cloud.Initial, stopChecking: cancel}
	watched.connections, watched.cut = context.WithCancel(context.Background())

	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		passed := probe(ctx, netip.AddrPortFrom(address.Addr(), cmp.Or(check.Port, address.Port())), check)

		f.mutex.Lock()
		defer f.mutex.Unlock()

		if ctx.Err() == nil {
			watched.record(passed)
		}
	}, f.interval)

	return watched
}

func (t *target) record(passed bool) {
	verdict := cloud.Unhealthy
	if passed {
		verdict = cloud.Healthy
	}

	if verdict == t.health {
		t.doubts = 0

		return
	}

	if t.doubts++; t.doubts < threshold && (t.health != cloud.Initial || !passed) {
		return
	}

	// AWS resets the connections of a target that turns unhealthy.
	if t.health == cloud.Healthy {
		t.cut()
		t.connections, t.cut = context.WithCancel(context.Background())
	}

	t.health, t.doubts = verdict, 0
}

func (t *target) leave() {
	t.stopChecking()

	if t.cutOnLeaving {
		t.cut()
	}
}

func probe(ctx context.Context, address netip.AddrPort, check cloud.HealthCheck) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	dialer := net.Dialer{Timeout: dialTimeout}

	if check.Protocol == "TCP" {
		connection, err := dialer.DialContext(ctx, "tcp4", address.String())

		return err == nil && connection.Close() == nil
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.ToLower(check.Protocol)+"://"+address.String()+check.Path, nil)
	if err != nil {
		return false
	}

	// AWS does not check a target's certificate either.
	transport := &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}

	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()

	return listed(response.StatusCode, check.Codes)
}

func listed(status int, codes string) bool {
	for span := range strings.SplitSeq(codes, ",") {
		first, last, _ := strings.Cut(span, "-")
		low, _ := strconv.Atoi(first)
		high, _ := strconv.Atoi(cmp.Or(last, first))

		if low <= status && status <= high {
			return true
		}
	}

	return false
}
