package identity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// ProxyError is a failure on the way to the proxy, or the proxy's refusal.
type ProxyError struct {
	// Cause follows the proxy's address in a sentence.
	Address, Cause string
	// Busy says that the fault may pass by itself.
	Busy bool
}

func (e *ProxyError) Error() string { return "the proxy " + e.Address + " " + e.Cause }

// ProxyURL returns the proxy, which is nil if there is none. As for curl, its scheme may be left out.
func (i Identity) ProxyURL() (*url.URL, error) {
	if i.Proxy == "" {
		return nil, nil
	}

	text := i.Proxy
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}

	proxy, err := url.Parse(text)
	if err != nil || proxy.Host == "" {
		return nil, &ProxyError{Address: "in this host's environment", Cause: "is not a URL like http://proxy.example.com:3128"}
	}

	// curl, which found the way, takes this port for a missing one.
	if proxy.Port() == "" && proxy.Scheme == "http" {
		proxy.Host = net.JoinHostPort(proxy.Hostname(), "1080")
	}

	return proxy, nil
}

// throughProxy has a transport use the proxy of the enrolment, and no other: a service's environment is not the shell's.
func (i Identity) throughProxy(transport *http.Transport) {
	proxy, err := i.ProxyURL()
	transport.Proxy = func(*http.Request) (*url.URL, error) { return proxy, err }

	if proxy == nil {
		return
	}

	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := i.dialProxy(ctx, proxy, network, address)
		if err != nil {
			return nil, &ProxyError{Address: proxy.Host, Cause: "cannot be reached: " + err.Error()}
		}

		return connection, nil
	}

	// The transport takes the second for a proxy that speaks TLS, and its own settings then for the gateway alone.
	transport.DialContext, transport.DialTLSContext = dial, dial
	transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, request *http.Request, response *http.Response) error {
		if response.StatusCode == http.StatusOK {
			return nil
		}

		return &ProxyError{
			Address: proxy.Host, Busy: response.StatusCode >= http.StatusInternalServerError,
			Cause: fmt.Sprintf("answers CONNECT %s with %d %s", request.Host, response.StatusCode, http.StatusText(response.StatusCode)),
		}
	}
}

func (i Identity) dialProxy(ctx context.Context, proxy *url.URL, network, address string) (net.Conn, error) {
	plain := &net.Dialer{Timeout: dialTimeout}
	if proxy.Scheme != "https" {
		return plain.DialContext(ctx, network, address)
	}

	authorities, err := x509.SystemCertPool()
	if err != nil {
		authorities = x509.NewCertPool()
	}

	authorities.AppendCertsFromPEM([]byte(i.ProxyCA))

	return (&tls.Dialer{NetDialer: plain, Config: &tls.Config{RootCAs: authorities}}).DialContext(ctx, network, address)
}
