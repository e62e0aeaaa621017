package embedded

import (
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"hostler.dev/hostler/internal/pki"
)

// A certificate shares a file with its key, so that no crash leaves one without the other.
const (
	authorityFile      = "ca.pem"
	clientTrustFile    = "ca.crt"
	servingFile        = "apiserver.pem"
	serviceAccountFile = "service-account.key"
)

// leafLifetime outlasts any run of the process; leaves are made again at every start.
const leafLifetime = 5 * pki.Year

// ReadAuthority returns the one that signs the clients of the plane in a folder.
func ReadAuthority(folder string) (*pki.Authority, error) {
	stored, err := os.ReadFile(filepath.Join(folder, authorityFile))
	if err != nil {
		return nil, err
	}

	return pki.ParseAuthority(stored, stored)
}

func (p *Plane) prepareCredentials(folder *folder, listening net.Addr, names []string, now time.Time) error {
	stored, err := folder.readOrMake(authorityFile, func() ([]byte, error) {
		certificate, key, err := pki.NewAuthority("hostler-management", now)

		return append(certificate, key...), err
	})
	if err != nil {
		return err
	}

	if p.Authority, err = pki.ParseAuthority(stored, stored); err != nil {
		return fmt.Errorf("reading %s: %w", folder.path(authorityFile), err)
	}

	host, port, err := net.SplitHostPort(listening.String())
	if err != nil {
		return err
	}

	if address := net.ParseIP(host); !address.IsLoopback() && len(names) > 0 {
		p.PublicURL = "https://" + net.JoinHostPort(map[bool]string{true: names[0], false: host}[address.IsUnspecified()], port)
	}

	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}

	certificate, key, err := p.Authority.Issue(pki.Leaf{
		Subject:  pkix.Name{CommonName: "hostler-apiserver"},
		Hosts:    append([]string{host, "localhost", "127.0.0.1", "::1"}, names...),
		Lifetime: leafLifetime,
	}, now)
	if err != nil {
		return err
	}

	_, keyErr := folder.readOrMake(serviceAccountFile, func() ([]byte, error) {
		_, key, err := pki.NewKey()

		return key, err
	})

	err = errors.Join(keyErr, folder.write(servingFile, append(certificate, key...)), folder.write(clientTrustFile, p.Authority.PEM()))
	if err != nil {
		return err
	}

	p.Kubeconfig, err = p.Authority.AdminKubeconfig("hostler", "https://"+net.JoinHostPort(host, port), leafLifetime, now)

	return err
}
