// Package tunnel stands in for a corporate proxy, on loopback.
package tunnel

import (
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// Proxy leads every CONNECT to one address, whichever was asked for. With another than that, it is a proxy that inspects TLS.
type Proxy struct {
	*httptest.Server

	// Tunnels counts those that it has opened.
	Tunnels atomic.Int64
	target  string
}

// New starts a proxy. With an empty target it refuses every tunnel.
func New(t *testing.T, target string, secure bool) *Proxy {
	t.Helper()

	proxy := &Proxy{target: target}
	proxy.Server = httptest.NewUnstartedServer(proxy)
	proxy.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

	if secure {
		proxy.StartTLS()
	} else {
		proxy.Start()
	}

	t.Cleanup(proxy.Close)

	return proxy
}

// Authority returns what a client has to trust for a secure proxy, in PEM.
func (p *Proxy) Authority() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw}))
}

func (p *Proxy) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodConnect || p.target == "" {
		response.WriteHeader(http.StatusForbidden)

		return
	}

	far, err := new(net.Dialer).DialContext(request.Context(), "tcp", p.target)
	if err != nil {
		response.WriteHeader(http.StatusBadGateway)

		return
	}
	defer func() { _ = far.Close() }()

	near, buffered, err := http.NewResponseController(response).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()

	p.Tunnels.Add(1)

	// Either side's end is the tunnel's, whatever its cause.
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")

	go func() {
		_, _ = io.Copy(far, buffered)
		_ = far.Close()
	}()

	_, _ = io.Copy(near, far)
}
