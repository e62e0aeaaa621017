package identity

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"hostler.dev/hostler/internal/wire"
)

const dialTimeout = 10 * time.Second

// Gateway speaks the agent protocol over client.
func (i Identity) Gateway(client connect.HTTPClient) wire.GatewayClient {
	return wire.NewGatewayClient(client, i.Server, connect.WithReadMaxBytes(wire.MaxAssignmentBytes+wire.MaxRevisionBytes))
}

// Rejected reports whether the gateway does not accept the certificate, by its answer or in the TLS handshake.
func Rejected(err error) bool {
	var failure *net.OpError

	return connect.CodeOf(err) == connect.CodeUnauthenticated ||
		(errors.As(err, &failure) && failure.Op == "remote error")
}

// Client returns a client with connections of its own. It shows the certificate if there is one.
func (i Identity) Client() *http.Client {
	// With no certificate in it the pool trusts nobody, where a nil one would trust the system's.
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(i.CA))

	var protocols http.Protocols

	protocols.SetHTTP2(true)

	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     wire.PingInterval,
		DisableCompression:  true,
		Protocols:           &protocols,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: wire.PingInterval,
			PingTimeout:     wire.PingTimeout,
			// This much of each download can wait in memory for a slow disk.
			MaxReceiveBufferPerStream: 1 << 20,
			MaxReadFrameSize:          256 << 10,
		},
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS13,
			RootCAs:    authorities,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				if i.Certificate != "" {
					return i.keyPair()
				}

				return &tls.Certificate{}, nil
			},
		},
	}

	i.throughProxy(transport)

	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
