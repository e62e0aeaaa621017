// Package pki makes the keys and certificates of the management plane. All keys are ECDSA P-256.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// Year is the unit in which lifetimes are given.
const Year = 365 * 24 * time.Hour

const (
	authorityLifetime = 20 * Year

	// backdating lets a host whose clock is behind connect, so that its skew can be reported.
	backdating = 30 * 24 * time.Hour
)

// Authority signs certificates.
type Authority struct {
	Certificate *x509.Certificate
	key         crypto.Signer
}

// Leaf describes a certificate to be signed.
type Leaf struct {
	Subject pkix.Name
	// Hosts are DNS names and IP addresses. With any the certificate is a server's, else a client's.
	Hosts    []string
	URI      *url.URL
	Lifetime time.Duration
}

// NewKey returns a new private key, also as PEM.
func NewKey() (crypto.Signer, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}

	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)

	return key, encoded, err
}

// ParseKey reads the first private key in PEM data.
func ParseKey(encoded []byte) (crypto.Signer, error) {
	parsed, err := keyutil.ParsePrivateKeyPEM(encoded)
	if err != nil {
		return nil, err
	}

	key, ok := parsed.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("a %T cannot sign", parsed)
	}

	return key, nil
}

// NewAuthority returns the certificate and key of a new self-signed authority, as PEM.
func NewAuthority(name string, now time.Time) (certificatePEM, keyPEM []byte, err error) {
	key, keyPEM, err := NewKey()
	if err != nil {
		return nil, nil, err
	}

	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}

	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}

	return encodeCertificate(der), keyPEM, nil
}

// ParseAuthority reads what NewAuthority made.
func ParseAuthority(certificatePEM, keyPEM []byte) (*Authority, error) {
	pair, err := tls.X509KeyPair(certificatePEM, keyPEM)
	if err != nil {
		return nil, err
	}

	key, ok := pair.PrivateKey.(crypto.Signer)
	if !ok || !pair.Leaf.IsCA {
		return nil, errors.New("not a certificate authority")
	}

	return &Authority{Certificate: pair.Leaf, key: key}, nil
}

// PEM returns the authority's certificate.
func (a *Authority) PEM() []byte { return encodeCertificate(a.Certificate.Raw) }

// Pool returns a pool that trusts only this authority.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.Certificate)

	return pool
}

// Sign returns a certificate for the key, as PEM.
func (a *Authority) Sign(leaf Leaf, key crypto.PublicKey, now time.Time) ([]byte, error) {
	template := &x509.Certificate{
		Subject:     leaf.Subject,
		NotBefore:   now.Add(-min(backdating, leaf.Lifetime/10)),
		NotAfter:    now.Add(leaf.Lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}

	if leaf.URI != nil {
		template.URIs = []*url.URL{leaf.URI}
	}

	for _, host := range leaf.Hosts {
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}

		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}

	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, key, a.key)
	if err != nil {
		return nil, err
	}

	return encodeCertificate(der), nil
}

// Issue returns a certificate and its new key, as PEM.
func (a *Authority) Issue(leaf Leaf, now time.Time) (certificatePEM, keyPEM []byte, err error) {
	key, keyPEM, err := NewKey()
	if err != nil {
		return nil, nil, err
	}

	certificatePEM, err = a.Sign(leaf, key.Public(), now)

	return certificatePEM, keyPEM, err
}

// Fingerprint returns the SHA-256 of a public key in its DER form, which is what curl pins.
func Fingerprint(key crypto.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}

	sum := sha256.Sum256(der)

	return sum[:], nil
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
