// Package trusted calls a cluster's own services from a control plane host. It signs its own client
// certificates, in memory, with a CA key that is on the host anyway, so nothing that it holds can expire.
package trusted

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/bounded"
)

const (
	maxReplyBytes = 1 << 20
	dialTimeout   = 3 * time.Second
	// renewAfter is far inside a certificate's validity. The API server checks that on every request, however old the connection.
	renewAfter = time.Hour
)

// Client is safe for concurrent use.
type Client struct {
	Disk disk.Disk
	// Authority is the path of the CA's files, without ".crt" and ".key".
	Authority string
	Subject   pkix.Name
	// ServerName, if set, is looked for in the server's certificate instead of the URL's host.
	ServerName string
	Now        func() time.Time

	mutex     sync.Mutex
	transport *http.Transport
	// The transport's certificate was signed by issuer at mintedAt, on the wall clock.
	issuer   []byte
	mintedAt time.Time
}

// Refusal is a reply other than a success.
type Refusal struct {
	Status int
	// Message is from a JSON body, as both etcd and Kubernetes send one.
	Message string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("status %d: %s", r.Status, r.Message)
}

// Call sends request and decodes the answer into reply, both as JSON. Either may be nil.
func (c *Client) Call(ctx context.Context, method, url string, request, reply any) error {
	answer, err := c.Open(ctx, method, url, request)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()

	body, err := bounded.ReadAll(answer, maxReplyBytes)
	if err != nil {
		return fmt.Errorf("read the reply: %w", err)
	}

	if reply == nil {
		return nil
	}

	return json.Unmarshal(body, reply)
}

// Open is Call for an answer of any length, which the caller reads and closes.
func (c *Client) Open(ctx context.Context, method, url string, request any) (io.ReadCloser, error) {
	transport, err := c.current()
	if err != nil {
		return nil, err
	}

	var body []byte

	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return nil, err
		}
	}

	message, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	message.Header.Set("Content-Type", "application/json")
	message.Header.Set("User-Agent", "hostler-agent")

	response, err := transport.RoundTrip(message)
	if err != nil {
		return nil, err
	}

	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()

	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)); err != nil {
		return nil, err
	}

	var text struct{ Message string }

	_ = json.Unmarshal(body, &text) // The status says enough.

	return nil, &Refusal{Status: response.StatusCode, Message: text.Message}
}

// current reads the CA's certificate each time, since a host goes from one cluster to another under one agent.
func (c *Client) current() (*http.Transport, error) {
	issuer, err := c.read(".crt")
	if err != nil {
		return nil, err
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()

	now := c.Now().Round(0)
	if c.transport != nil && bytes.Equal(issuer, c.issuer) && now.Sub(c.mintedAt).Abs() < renewAfter {
		return c.transport, nil
	}

	certificate, roots, err := c.mint(issuer, now)
	if err != nil {
		return nil, err
	}

	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}

	// There is no proxy. Over HTTP/1.1 a request that times out takes its connection along, so a dead one is not used again.
	c.issuer, c.mintedAt, c.transport = issuer, now, &http.Transport{
		TLSClientConfig: &tls.Config{
			Certificates: []tls.Certificate{certificate}, RootCAs: roots, ServerName: c.ServerName, MinVersion: tls.VersionTLS12,
		},
		// A dial outlives the request that began it, and would pile up with the next ones against a dead host.
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	}

	return c.transport, nil
}
