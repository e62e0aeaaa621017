package trusted

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// validity reaches this far to each side of the moment of minting, for other hosts whose clocks are wrong.
const validity = 24 * time.Hour

// AuthorityError says that the CA's files cannot be used. Its text stays the same for as long as the cause does.
type AuthorityError struct {
	text string
}

func (e *AuthorityError) Error() string {
	return e.text
}

func (c *Client) read(extension string) ([]byte, error) {
	content, err := os.ReadFile(c.Disk.Path(c.Authority + extension))
	if failure, found := errors.AsType[*fs.PathError](err); found {
		return nil, &AuthorityError{fmt.Sprintf("cannot read %s%s: %v", c.Authority, extension, failure.Err)}
	}

	return content, err
}

func (c *Client) mint(issuerPEM []byte, now time.Time) (tls.Certificate, *x509.CertPool, error) {
	issuerKeyPEM, err := c.read(".key")
	if err != nil {
		return tls.Certificate{}, nil, err
	}

	issuer, err := tls.X509KeyPair(issuerPEM, issuerKeyPEM)
	if err != nil {
		return tls.Certificate{}, nil, &AuthorityError{fmt.Sprintf("cannot use %s.crt with its key: %v", c.Authority, err)}
	}

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, nil, err
	}

	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: c.Subject, NotBefore: now.Add(-validity), NotAfter: now.Add(validity),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, nil, &AuthorityError{fmt.Sprintf("cannot sign with %s.key: %v", c.Authority, err)}
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(issuerPEM)

	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, roots, nil
}
