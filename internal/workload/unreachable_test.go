package workload_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hostler.dev/hostler/internal/workload"
)

func TestTheWordsForAnUnreachableClusterStayTheSameWhileTheCauseDoes(t *testing.T) {
	onSocket := func(cause error) func(int) error {
		return func(attempt int) error {
			return &net.OpError{Op: "read", Net: "tcp", Source: &net.TCPAddr{Port: 40000 + attempt}, Err: os.NewSyscallError("read", cause)}
		}
	}

	for name, test := range map[string]struct {
		failure func(attempt int) error
		want    string
	}{
		"refused":     {onSocket(syscall.ECONNREFUSED), "refuses connections"},
		"reset":       {onSocket(syscall.ECONNRESET), "refuses connections"},
		"no route":    {onSocket(syscall.EHOSTUNREACH), "no route"},
		"timed out":   {onSocket(syscall.ETIMEDOUT), "does not answer"},
		"broken pipe": {onSocket(syscall.EPIPE), "broken pipe"},
		"deadline":    {func(int) error { return context.DeadlineExceeded }, "does not answer"},
		"no name":     {func(n int) error { return &net.DNSError{Err: fmt.Sprint("read udp :", n)} }, "cannot resolve"},
		"starting":    {func(n int) error { return apierrors.NewInternalError(fmt.Errorf("check %d failed", n)) }, "is not ready"},
		// A balancer with no target does one or the other, as timing has it.
		"hung up on": {func(n int) error { return []error{io.EOF, syscall.ECONNRESET}[n] }, "refuses connections"},
		"expired": {func(n int) error {
			expired := x509.CertificateInvalidError{Reason: x509.Expired, Detail: fmt.Sprintf("current time %d is after 0", n)}

			return &tls.CertificateVerificationError{Err: expired}
		}, "clocks"},
		"anything else": {func(int) error { return errors.New("a new kind of fault") }, "a new kind of fault"},
	} {
		t.Run(name, func(t *testing.T) {
			say := func(attempt int) string {
				err := &url.Error{Op: "Get", URL: fmt.Sprint("https://api.test/", attempt), Err: test.failure(attempt)}

				return workload.Unreachable("https://api.test", err).Message
			}

			assert.Contains(t, say(0), "https://api.test")
			assert.Contains(t, say(0), test.want)
			assert.Equal(t, say(0), say(1))
		})
	}
}
