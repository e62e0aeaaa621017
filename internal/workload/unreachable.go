package workload

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hostler.dev/hostler/internal/reconcile"
)

// Unreachable explains a failed request to a cluster. Its words stay the same for as long as the
// cause does, whereas the error's own change with every port number and would each cost a write.
func Unreachable(server string, err error) reconcile.Wait {
	var (
		network net.Error
		lookup  *net.DNSError
		socket  *net.OpError
		request *url.Error
		invalid x509.CertificateInvalidError
		cause   string
	)

	switch {
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET), errors.Is(err, io.EOF):
		cause = "refuses connections"
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		cause = "is down, or the server has no route to it"
	case errors.As(err, &lookup):
		cause = "has a name that the server cannot resolve"
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		cause = "does not answer; check the route and the firewalls between it and the server"
	case apierrors.IsInternalError(err), apierrors.IsServiceUnavailable(err):
		cause = "is not ready"
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		cause = "has a certificate that has expired or is not valid yet; compare its host's and the server's clocks"
	case errors.As(err, &socket):
		cause = "failed: " + socket.Err.Error()
	case errors.As(err, &request):
		cause = "failed: " + request.Err.Error()
	default:
		cause = "failed: " + err.Error()
	}

	return reconcile.Waitf("ClusterUnreachable", "The cluster's API at %s %s.", server, cause)
}
