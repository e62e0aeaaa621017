package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"hostler.dev/hostler/internal/pki"
)

// A certificate shares a file with its key, so that no crash leaves one without the other.
const (
	authorityFile      = "ca.pem"
	clientTrustFile    = "ca.crt"
	servingFile        = "apiserver.pem"
	serviceAccountFile = "service-account.key"
	// tokenFile lets this process in. Each start writes another.
	tokenFile = "token.csv"
)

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

	p.names = append([]string{host, "localhost", "127.0.0.1", "::1"}, names...)

	_, keyErr := folder.readOrMake(serviceAccountFile, func() ([]byte, error) {
		_, key, err := pki.NewKey()

		return key, err
	})

	// The API server checks a client's certificate on each request, so one would run out under the open connections.
	// The API server is ours alone and guards itself, so there is no limit on the rate.
	p.Config = &rest.Config{
		Host: "https://" + net.JoinHostPort(host, port), BearerToken: rand.Text(), QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.Authority.PEM()},
	}
	holder := pki.Administrator(0)

	return errors.Join(keyErr, p.issueServing(now), folder.write(clientTrustFile, p.Authority.PEM()),
		folder.write(tokenFile, fmt.Appendf(nil, "%s,%s,,%s\n", p.Config.BearerToken, holder.User, holder.Groups[0])))
}
