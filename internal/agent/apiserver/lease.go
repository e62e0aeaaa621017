package apiserver

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"hostler.dev/hostler/internal/agent/trusted"
	"hostler.dev/hostler/internal/agent/virtualip"
)

const (
	leasesPath = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
	leaseName  = "hostler-virtual-ip"
	leasePath  = leasesPath + "/" + leaseName

	offeredAnnotation = "hostler.dev/offered"
	placedAnnotation  = "hostler.dev/placed"

	microTime = "2006-01-02T15:04:05.000000Z"
)

type leaseObject struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name            string            `json:"name"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Annotations     map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		HolderIdentity       string `json:"holderIdentity,omitempty"`
		LeaseDurationSeconds int    `json:"leaseDurationSeconds,omitempty"`
		RenewTime            string `json:"renewTime,omitempty"`
	} `json:"spec"`
}

// ReadLease returns the lease, at least as new as this Client last saw it. With no record, it is the zero value.
func (c *Client) ReadLease(ctx context.Context) (virtualip.Lease, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	// With a version, the API server answers from its cache, which works while etcd elects a leader. So a dead
	// holder's last renewal is seen on time, and the wait for its lease does not begin only after that election.
	path := leasePath
	if c.version != "" {
		path += "?resourceVersion=" + url.QueryEscape(c.version)
	}

	lease, err := c.exchange(ctx, http.MethodGet, path, nil)
	if refusal, refused := errors.AsType[*trusted.Refusal](err); refused && refusal.Status == http.StatusNotFound {
		return virtualip.Lease{}, nil
	}

	return lease, err
}

// WriteLease stores the lease if the record still has its Version, and returns it with the new one.
func (c *Client) WriteLease(ctx context.Context, lease virtualip.Lease) (virtualip.Lease, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	object := leaseObject{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"}
	object.Metadata.Name, object.Metadata.ResourceVersion = leaseName, lease.Version
	object.Metadata.Annotations = map[string]string{
		offeredAnnotation: strconv.FormatBool(lease.Offered), placedAnnotation: strconv.FormatBool(lease.Placed),
	}
	object.Spec.HolderIdentity, object.Spec.LeaseDurationSeconds = lease.Holder, int(virtualip.LeaseDuration/time.Second)
	// Nobody reads the time. It makes each renewal a change, and so gives it a new version.
	object.Spec.RenewTime = time.Now().UTC().Format(microTime)

	if lease.Version == "" {
		return c.exchange(ctx, http.MethodPost, leasesPath, object)
	}

	return c.exchange(ctx, http.MethodPut, leasePath, object)
}

func (c *Client) exchange(ctx context.Context, method, path string, request any) (virtualip.Lease, error) {
	var object leaseObject

	c.version = ""

	if err := c.call(ctx, method, path, request, &object); err != nil {
		return virtualip.Lease{}, err
	}

	c.version = object.Metadata.ResourceVersion

	return virtualip.Lease{
		Version: c.version, Holder: object.Spec.HolderIdentity,
		Offered: object.Metadata.Annotations[offeredAnnotation] == "true",
		Placed:  object.Metadata.Annotations[placedAnnotation] == "true",
	}, nil
}
