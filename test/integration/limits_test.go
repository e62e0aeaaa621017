package integration_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

func text(length int) string { return strings.Repeat("x", length) }

func TestAReportPastALimitIsRefused(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for _, test := range []struct {
		name, cause string
		change      func(*wire.Report)
	}{
		{"message", strconv.Itoa(wire.MaxReportBytes), func(report *wire.Report) { report.Log = new(text(wire.MaxReportBytes)) }},
		{"log", "bytes of log; the limit is 65536", func(report *wire.Report) { report.Log = new(text(wire.MaxLogBytes + 1)) }},
		{"field", "the limit is 512", func(report *wire.Report) { report.Facts.Os = text(wire.MaxTextBytes + 1) }},
		{"failure", "the limit is 4096", func(report *wire.Report) { report.Work = &wire.Work{Failure: text(wire.MaxFailureBytes + 1)} }},
		{"list", "the limit is 32", func(report *wire.Report) {
			report.Problems = slices.Repeat([]*wire.Problem{{Reason: "SwapOn"}}, wire.MaxListLength+1)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			host := tenant.in(t).connected(test.name)
			host.awaitState(v1alpha1.HostFree)

			host.report.Facts.Cpus = 99
			test.change(host.report)
			host.send()

			host.refused(host.ended(), connect.CodeResourceExhausted, test.cause)
			host.refused(host.attach().ended(), connect.CodeResourceExhausted, test.cause)
			assert.EqualValues(t, 4, host.awaitState(v1alpha1.HostLost).Status.Facts.CPUs, "no part of it is stored")
		})
	}
}

func TestAReportAtTheLimitsIsStored(t *testing.T) {
	t.Parallel()

	host := newTenant(t).connected("host")
	longest := text(wire.MaxTextBytes)

	host.report.Problems = slices.Repeat([]*wire.Problem{{Reason: longest, Message: longest}}, wire.MaxListLength)
	host.report.Work = &wire.Work{ClaimId: longest, Phase: wire.Work_PHASE_INSTALLING, Step: longest, Failure: text(wire.MaxFailureBytes)}
	host.sendLog(text(wire.MaxLogBytes))

	assert.Len(t, host.awaitState(v1alpha1.HostQuarantined).Status.Problems, wire.MaxListLength)
}

func TestAMalformedEnrolmentIsRefusedAndSpendsNothing(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host, token := tenant.newMachine("host"), tenant.token(1, time.Hour)

	for _, test := range []struct {
		code   connect.Code
		cause  string
		change func(*wire.EnrolRequest)
	}{
		{connect.CodeResourceExhausted, strconv.Itoa(wire.MaxReportBytes), func(request *wire.EnrolRequest) { request.Name = text(wire.MaxReportBytes) }},
		{connect.CodeInvalidArgument, "HOSTLER_NAME", func(request *wire.EnrolRequest) { request.Name = "___" }},
		{connect.CodeFailedPrecondition, "upgrade the server", func(request *wire.EnrolRequest) { request.Protocol++ }},
		{connect.CodeInvalidArgument, "not signed by its key", func(request *wire.EnrolRequest) {
			request.CertificateRequest[len(request.CertificateRequest)-1]++
		}},
	} {
		request := host.enrolment(token)
		test.change(request)

		_, err := host.calls().Enrol(bounded(t), request)
		tenant.refused(err, test.code, test.cause)
	}

	assert.Empty(t, tenant.hosts())
	assert.NoError(t, tenant.newMachine("other").enrol(token))
}

// A compressed message could cost a thousand times its size before it was found too long.
func TestACompressedMessageIsRefusedUnread(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.newMachine("host")

	_, err := host.calls(connect.WithSendGzip()).Enrol(bounded(t), host.enrolment(tenant.token(1, time.Hour)))
	tenant.refused(err, connect.CodeUnimplemented, "gzip")
}

func TestEnrolmentsPastTheRateAreRefusedForThatAddressAlone(t *testing.T) {
	t.Parallel()

	const callers = 16

	tenant := newTenant(t)
	noisy, ctx := tenant.newMachine("noisy"), bounded(t)
	calls, request := noisy.calls(), noisy.enrolment("mistyped")

	var (
		calling sync.WaitGroup
		errs    [callers]error
	)

	for i := range errs {
		calling.Go(func() {
			for errs[i] == nil || connect.CodeOf(errs[i]) == connect.CodePermissionDenied {
				_, errs[i] = calls.Enrol(ctx, request)
			}
		})
	}

	calling.Wait()

	for _, err := range errs {
		tenant.refused(err, connect.CodeResourceExhausted, "too many enrolments")
	}

	require.NoError(t, tenant.newMachine("quiet").enrol(tenant.token(1, time.Hour)))
}
