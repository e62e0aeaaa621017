// Package apiserver talks to a control plane host's own API server, in plain JSON.
package apiserver

import (
	"context"
	"crypto/x509/pkix"
	"fmt"
	"net/http"
	"sync"
	"time"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/trusted"
)

// requestTimeout is long enough for a busy API server, and half the life of the virtual IP.
const requestTimeout = 3 * time.Second

// Client implements virtualip.API.
type Client struct {
	client *trusted.Client
	port   func() uint32

	// mutex puts calls about the lease in one order, so that version is always the latest.
	mutex sync.Mutex
	// version is that of the lease as last read or written. It is empty after any failure.
	version string
}

// New returns a Client for the API server on loopback, whose CA is on the disk.
func New(files disk.Disk, port func() uint32) *Client {
	return &Client{port: port, client: &trusted.Client{
		Disk: files, Authority: "/etc/kubernetes/pki/ca", Now: time.Now,
		// Priority and fairness never queues this group.
		Subject: pkix.Name{CommonName: "hostler-agent", Organization: []string{"system:masters"}},
		// The server's certificate does not have the loopback address.
		ServerName: "kubernetes",
	}}
}

// Ready reports whether the API server passes /readyz.
func (c *Client) Ready(ctx context.Context) bool {
	return c.call(ctx, http.MethodGet, "/readyz", nil, nil) == nil
}

func (c *Client) call(ctx context.Context, method, path string, request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	return c.client.Call(ctx, method, fmt.Sprintf("https://127.0.0.1:%d%s", c.port(), path), request, reply)
}
