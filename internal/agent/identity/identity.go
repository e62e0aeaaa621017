// Package identity holds the host's key and certificate, dials the gateway with them, and renews them.
package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

const (
	formatVersion = 1
	fileName      = "identity.json"
	keyFileName   = "key.pem"
)

// ErrNotEnrolled means that the state folder holds no identity.
var ErrNotEnrolled = errors.New("this host is not enrolled: run the line that `hostler token create` prints")

// Identity is who a host is to one server.
type Identity struct {
	Version int `json:"version"`
	// Server is the gateway's URL, and CA the only authority that is trusted for it, in PEM.
	Server string `json:"server"`
	CA     string `json:"ca"`
	// Proxy is the one through which the host enrolled, and ProxyCA what is trusted for that beside the system's authorities.
	Proxy   string `json:"proxy,omitempty"`
	ProxyCA string `json:"proxyCA,omitempty"`

	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	HostID      string `json:"hostID"`
	Certificate string `json:"certificate"`
	// ReceivedAt is when the certificate arrived, by the host's own clock.
	ReceivedAt time.Time `json:"receivedAt"`

	// Key is in PEM, and has a file of its own.
	Key []byte `json:"-"`
}

// Load reads the identity and its key.
func Load(folder state.Folder) (Identity, error) {
	content, err := folder.Read(fileName)
	if errors.Is(err, fs.ErrNotExist) {
		return Identity{}, ErrNotEnrolled
	}

	if err != nil {
		return Identity{}, err
	}

	identity, err := state.Decode[Identity](folder.Path(fileName), content, formatVersion)
	if err != nil {
		return Identity{}, err
	}

	identity.Key, err = folder.Read(keyFileName)

	return identity, err
}

// EnsureKey returns the host's key. A new one is stored first, so that an enrolment can always be repeated.
func EnsureKey(folder state.Folder) ([]byte, error) {
	if stored, err := folder.Read(keyFileName); !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}

	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}

	encoded := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})

	return encoded, folder.Write(keyFileName, encoded)
}

// Save stores the identity.
func (i Identity) Save(folder state.Folder) error {
	i.Version = formatVersion

	content, err := json.MarshalIndent(i, "", "  ")
	if err != nil {
		return err
	}

	return folder.Write(fileName, content)
}

// CertificateRequest proves that the host holds its key.
func (i Identity) CertificateRequest() ([]byte, error) {
	block, _ := pem.Decode(i.Key)
	if block == nil {
		return nil, fmt.Errorf("%s is damaged: it is not PEM", keyFileName)
	}

	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", keyFileName, err)
	}

	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
}

// With returns the identity that the gateway has issued, if the certificate fits the key.
func (i Identity) With(issued *wire.Identity, now time.Time) (Identity, error) {
	i.Namespace, i.Name, i.HostID = issued.GetNamespace(), issued.GetName(), issued.GetHostId()
	i.Certificate, i.ReceivedAt = string(issued.GetCertificate()), now.Round(0)

	_, err := i.keyPair()

	return i, err
}

func (i Identity) keyPair() (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(i.Certificate), i.Key)
	if err != nil {
		return nil, fmt.Errorf("the host's certificate is unusable: %w", err)
	}

	return &pair, nil
}
