package dashboardcmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"

	"hostler.dev/hostler/internal/dashboard"
	"hostler.dev/hostler/internal/installation"
)

const (
	connectTimeout = 10 * time.Second
	// pingInterval is how soon a page learns that a silent server is gone.
	pingInterval = 10 * time.Second
)

var errOtherKey = errors.New("its key is not that of this Hostler")

// upstream is the server's dashboard, reached with the user's credential.
type upstream struct {
	url       *url.URL
	transport http.RoundTripper
}

// newUpstream shows the credential of config only to a server that has the pinned key.
func newUpstream(config *rest.Config, host, pin string) (*upstream, error) {
	security, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}

	// The pin takes the place of the API's authority and name.
	security = cmp.Or(security, &tls.Config{})
	security.InsecureSkipVerify, security.ServerName = true, ""
	security.VerifyConnection = func(state tls.ConnectionState) error {
		if seen, err := installation.PinOf(state.PeerCertificates[0].PublicKey); err != nil || seen != pin {
			return errOtherKey
		}

		return nil
	}

	direct := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: security, TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: connectTimeout},
	}
	if config.Proxy != nil {
		direct.Proxy = config.Proxy
	}

	transport, err := rest.HTTPWrappersForConfig(config, direct)

	return &upstream{url: &url.URL{Scheme: "https", Host: host, Path: dashboard.Path}, transport: transport}, err
}

func (u *upstream) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodHead, u.url.String(), nil)
	if err != nil {
		return err
	}

	response, err := u.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("cannot use the server at %s: %w; if this machine reaches it at another address, pass --gateway", u.url.Host, err)
	}
	defer func() { _ = response.Body.Close() }()

	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized:
		return errors.New("the dashboard does not take this kubeconfig; it needs a token, or a client certificate that the API server checks itself")
	case http.StatusNotFound:
		return errors.New("this server has no dashboard; upgrade it")
	default:
		return fmt.Errorf("the dashboard answers %s; see the server's log", response.Status)
	}
}

func (u *upstream) proxy() http.Handler {
	return &httputil.ReverseProxy{
		Transport: u.transport,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(u.url)
			request.Out.Header = http.Header{"Accept-Encoding": request.In.Header.Values("Accept-Encoding")}
		},
		ErrorHandler: func(response http.ResponseWriter, _ *http.Request, err error) {
			http.Error(response, fmt.Sprintf("The server does not answer (%v).", err), http.StatusBadGateway)
		},
		// The page says when its stream breaks.
		ErrorLog: log.New(io.Discard, "", 0),
	}
}
