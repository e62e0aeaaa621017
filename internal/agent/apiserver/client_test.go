package apiserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/virtualip"
)

// server stands in for an API server that has one Lease.
type server struct {
	mutex  sync.Mutex
	port   uint32
	lease  *leaseObject
	writes int
	// caller and query are those of the last request.
	caller *x509.Certificate
	query  string
}

// newServer writes a new ECDSA authority to the disk, and serves under it.
func newServer(t *testing.T, files disk.Disk) *server {
	t.Helper()

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)

	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kubernetes"}, DNSNames: []string{"kubernetes"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)

	encodedKey, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)

	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	require.NoError(t, files.Write("/etc/kubernetes/pki/ca.crt", certificate, 0o644))
	require.NoError(t, files.Write("/etc/kubernetes/pki/ca.key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encodedKey}), 0o600))

	s := &server{}
	listening := httptest.NewUnstartedServer(s)
	listening.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	listening.TLS.ClientCAs.AppendCertsFromPEM(certificate)
	listening.StartTLS()
	t.Cleanup(listening.Close)

	s.port = uint32(listening.Listener.Addr().(*net.TCPAddr).Port)

	return s
}

func (s *server) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	s.caller, s.query = request.TLS.PeerCertificates[0], request.URL.RawQuery

	var sent leaseObject

	written := json.NewDecoder(request.Body).Decode(&sent) == nil

	switch {
	case request.URL.Path == "/readyz":
		return
	case written && s.lease != nil && sent.Metadata.ResourceVersion != s.lease.Metadata.ResourceVersion:
		response.WriteHeader(http.StatusConflict)
	case written:
		s.writes++
		s.lease, sent.Metadata.ResourceVersion = &sent, strconv.Itoa(s.writes)
	case s.lease == nil:
		response.WriteHeader(http.StatusNotFound)
	}

	_ = json.NewEncoder(response).Encode(s.lease)
}

func TestLeaseIsSwappedAndNeverReadFromBeforeWhatTheClientKnows(t *testing.T) {
	files := disk.Disk{Root: t.TempDir()}
	s := newServer(t, files)
	client := New(files, func() uint32 { return s.port })

	read := func(query string) virtualip.Lease {
		lease, err := client.ReadLease(t.Context())
		require.NoError(t, err)
		require.Equal(t, query, s.query)

		return lease
	}

	require.Zero(t, read(""))

	lease, err := client.WriteLease(t.Context(), virtualip.Lease{Holder: "one", Offered: true, Placed: true})
	require.NoError(t, err)
	require.Equal(t, virtualip.Lease{Version: "1", Holder: "one", Offered: true, Placed: true}, lease)
	require.Equal(t, lease, read("resourceVersion=1"))

	_, err = client.WriteLease(t.Context(), virtualip.Lease{Holder: "two"})
	require.Error(t, err)
	require.Equal(t, lease, read(""), "a failed write may have landed")
}

func TestCredentialsFollowTheClockAndTheCluster(t *testing.T) {
	files := disk.Disk{Root: t.TempDir()}
	s, now := newServer(t, files), time.Now()
	client := New(files, func() uint32 { return s.port })
	client.client.Now = func() time.Time { return now }

	require.True(t, client.Ready(t.Context()))
	assert.Equal(t, []string{"system:masters"}, s.caller.Subject.Organization)

	first := s.caller

	require.True(t, client.Ready(t.Context()))
	require.Equal(t, first, s.caller)

	now = now.Add(2 * time.Hour)

	require.True(t, client.Ready(t.Context()), "a clock that is two hours ahead does no harm")
	require.True(t, s.caller.NotAfter.After(first.NotAfter))

	next := newServer(t, files)
	require.False(t, client.Ready(t.Context()))

	s = next

	require.True(t, client.Ready(t.Context()))
}
