package embedded

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/pki"
)

// longestWait bounds the time between two looks, since timers notice neither a suspend nor a clock that is set.
const longestWait = time.Minute

// issueServing replaces the API's certificate. The API server follows the file.
func (p *Plane) issueServing(now time.Time) error {
	leaf := pki.Leaf{Subject: pkix.Name{CommonName: "hostler-apiserver"}, Hosts: p.names, Lifetime: p.lifetime}

	certificate, key, err := p.Authority.Issue(leaf, now)
	if err != nil {
		return err
	}

	return p.folder.write(servingFile, append(certificate, key...))
}

// WriteKubeconfig writes a new credential for an administrator.
func (p *Plane) WriteKubeconfig(now time.Time) error {
	if p.kubeconfig == "" {
		return nil
	}

	content, err := p.Authority.AdminKubeconfig("hostler", p.Config.Host, p.lifetime, now)
	if err != nil {
		return err
	}

	return renameio.WriteFile(p.kubeconfig, content, 0o600, renameio.WithStaticPermissions(0o600))
}

func (p *Plane) startRenewal(ctx context.Context, issued time.Time) {
	var renewing sync.WaitGroup

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stops = append(p.stops, renewing.Wait, stop)

	renewing.Go(func() { p.renew(running, issued) })
}

// renew keeps the API's certificate and an administrator's kubeconfig fresh, until ctx ends. What fails is tried again.
func (p *Plane) renew(ctx context.Context, issued time.Time) {
	ticker := time.NewTicker(min(p.lifetime/10, longestWait))
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}

		now := time.Now()
		if !pki.Due(issued, p.lifetime, now) {
			continue
		}

		if err := errors.Join(p.issueServing(now), p.WriteKubeconfig(now)); err != nil {
			log.FromContext(ctx).Error(err, "Cannot renew the server's certificates", "expire", issued.Add(p.lifetime))

			continue
		}

		issued = now

		log.FromContext(ctx).Info("Renewed the API's certificate and the administrator's kubeconfig")
	}
}
