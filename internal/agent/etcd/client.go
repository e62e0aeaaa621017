// Package etcd talks to a cluster's etcd through its JSON gateway. Its gRPC client would make the agent too large.
package etcd

import (
	"context"
	"crypto/x509/pkix"
	"net/http"
	"time"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/member"
	"hostler.dev/hostler/internal/agent/trusted"
)

// LocalURL is where kubeadm makes the host's own member listen.
const LocalURL = "https://127.0.0.1:2379"

const (
	authority = "/etc/kubernetes/pki/etcd/ca"

	probeTimeout  = time.Second
	readTimeout   = 2 * time.Second
	changeTimeout = 3 * time.Second
)

// Client implements member.Etcd.
type Client struct {
	client   *trusted.Client
	localURL string
}

// New returns a Client for the member at localURL, whose CA is on the disk.
func New(files disk.Disk, localURL string) *Client {
	subject := pkix.Name{CommonName: "hostler-agent"}

	return &Client{client: &trusted.Client{Disk: files, Authority: authority, Subject: subject, Now: time.Now}, localURL: localURL}
}

// MoveLeader asks the leader to hand over.
func (c *Client) MoveLeader(ctx context.Context, leader member.Peer, successor uint64) error {
	request := struct {
		Target uint64 `json:"targetID,string"`
	}{successor}

	return explain(c.post(ctx, changeTimeout, leader.ClientURL+"/v3/maintenance/transfer-leadership", request, nil))
}

// Remove takes a member out. One that is already gone is no error.
func (c *Client) Remove(ctx context.Context, id uint64) error {
	request := struct {
		ID uint64 `json:"ID,string"`
	}{id}

	if err := c.post(ctx, changeTimeout, c.localURL+"/v3/cluster/member/remove", request, nil); !said(err, memberNotFound) {
		return explain(err)
	}

	return nil
}

func (c *Client) post(ctx context.Context, timeout time.Duration, url string, request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	return c.client.Call(ctx, http.MethodPost, url, request, reply)
}
