// Package embedded runs a Kubernetes control plane inside the process: etcd, kube-apiserver, the
// garbage collector and the namespace controller. It needs no root, and only one can run per process.
package embedded

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/rest"

	"hostler.dev/hostler/internal/pki"
)

// Options configure a Plane.
type Options struct {
	// Folder holds the data. It is made if missing, and closed to other users.
	Folder string
	// Listen is the address of the Kubernetes API.
	Listen string
	// Names are further DNS names and addresses for the API's certificate.
	Names []string
	// Kubeconfig, if set, is the path at which an administrator's credential is kept fresh.
	Kubeconfig string
	// CertificateLifetime is that of the API's certificate and of kubeconfigs. It is a year if unset.
	CertificateLifetime time.Duration
	// Workloads adds the APIs that only pods need, such as apps and storage.
	Workloads bool
}

// Plane is a running control plane.
type Plane struct {
	// PublicURL is where other machines reach the API, by the first of the names. It is empty if that listens on loopback.
	PublicURL string
	// Config lets this process in as an administrator, for as long as the plane runs.
	Config *rest.Config
	// Authority signs the API's certificate and those of its clients.
	Authority *pki.Authority

	// names and lifetime are those of the API's certificate.
	names      []string
	lifetime   time.Duration
	kubeconfig string

	folder *folder
	failed chan error
	stops  []func()
}

// Start returns once the API is ready. The plane runs until Stop, whatever becomes of ctx.
func Start(ctx context.Context, options Options) (_ *Plane, err error) {
	plane := &Plane{failed: make(chan error, 2), lifetime: cmp.Or(options.CertificateLifetime, pki.Year), kubeconfig: options.Kubeconfig}

	defer func() {
		if err != nil {
			plane.Stop()
		}
	}()

	folder, err := openFolder(options.Folder)
	if err != nil {
		return nil, err
	}

	plane.folder, plane.stops = folder, append(plane.stops, folder.close)

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the Kubernetes API: %w; choose another address with --api-listen", err)
	}

	plane.stops = append(plane.stops, func() { _ = listener.Close() })

	issued := time.Now()
	if err := plane.prepareCredentials(folder, listener.Addr(), options.Names, issued); err != nil {
		return nil, err
	}

	plane.startRenewal(ctx, issued)

	if err := plane.startEtcd(ctx, folder); err != nil {
		return nil, fmt.Errorf("starting etcd in %s: %w", options.Folder, err)
	}

	if err := plane.startAPIServer(ctx, folder, listener, options.Workloads); err != nil {
		return nil, fmt.Errorf("starting the Kubernetes API: %w", err)
	}

	return plane, nil
}

// Failed delivers the error of a part that stopped by itself.
func (p *Plane) Failed() <-chan error { return p.failed }

// Stop stops the parts in reverse order.
func (p *Plane) Stop() {
	for i := len(p.stops) - 1; i >= 0; i-- {
		p.stops[i]()
	}

	p.stops = nil
}
