package integration_test

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/wire"
)

var machinesMade atomic.Uint32

// machine plays a host's agent. Each has a loopback address of its own, which it reports and calls from.
type machine struct {
	tenant

	address netip.Addr
	trust   *x509.CertPool
	signer  crypto.Signer
	// subject is what the machine asks its certificate to say.
	subject  x509.CertificateRequest
	identity *wire.Identity
	report   *wire.Report
}

func (n tenant) newMachine(hostname string) *machine {
	n.t.Helper()

	signer, _, err := pki.NewKey()
	require.NoError(n.t, err)

	number := machinesMade.Add(1)
	address := netip.AddrFrom4([4]byte{127, 77, byte(number >> 8), byte(number)})

	return &machine{tenant: n, address: address, trust: n.authority(), signer: signer, report: &wire.Report{
		Protocol: wire.Protocol, AgentVersion: "v0.1.0",
		Hardware: &wire.Hardware{SystemUuid: strings.ToLower(rand.Text())},
		Facts: &wire.Facts{
			Hostname: hostname, Architecture: "amd64", Cpus: 4, MemoryBytes: 8 << 30, Os: "Debian GNU/Linux 13", Kernel: "6.12.0",
			BootId: rand.Text(), Addresses: []string{address.String()}, CgroupVersion: 2,
		},
	}}
}

// enrolled returns a machine that has a certificate, and is not connected.
func (n tenant) enrolled(hostname string) *machine {
	n.t.Helper()

	made := n.newMachine(hostname)
	require.NoError(n.t, made.enrol(n.token(1, time.Hour)))

	return made
}

// client has connections of its own, which show the certificate that the machine has now.
func (m *machine) client() *http.Client {
	config := &tls.Config{RootCAs: m.trust, MinVersion: tls.VersionTLS13}
	if block, _ := pem.Decode(m.identity.GetCertificate()); block != nil {
		config.Certificates = []tls.Certificate{{Certificate: [][]byte{block.Bytes}, PrivateKey: m.signer}}
	}

	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: m.address.AsSlice()}}
	transport := &http.Transport{TLSClientConfig: config, DialContext: dialer.DialContext, ForceAttemptHTTP2: true}
	m.t.Cleanup(transport.CloseIdleConnections)

	return &http.Client{Transport: transport}
}

func (m *machine) calls(options ...connect.ClientOption) wire.GatewayClient {
	return wire.NewGatewayClient(m.client(), m.gateway, options...)
}

func (m *machine) enrolment(token string) *wire.EnrolRequest {
	request, err := x509.CreateCertificateRequest(rand.Reader, &m.subject, m.signer)
	assert.NoError(m.t, err)

	return &wire.EnrolRequest{
		Protocol: wire.Protocol, Token: token, CertificateRequest: request, Name: m.report.GetFacts().GetHostname(), Hardware: m.report.GetHardware(),
	}
}

func (m *machine) enrol(token string) error {
	identity, err := m.calls().Enrol(bounded(m.t), m.enrolment(token))
	if err == nil {
		m.identity = identity
	}

	return err
}

func (m *machine) renew() error {
	identity, err := m.calls().Renew(bounded(m.t), &wire.RenewRequest{})
	if err == nil {
		m.identity = identity
	}

	return err
}

func (m *machine) certificate() *x509.Certificate {
	m.t.Helper()

	block, _ := pem.Decode(m.identity.GetCertificate())
	require.NotNil(m.t, block)

	certificate, err := x509.ParseCertificate(block.Bytes)
	require.NoError(m.t, err)

	return certificate
}

// download returns the status and the body of one of the gateway's routes.
func (m *machine) download(path string) (int, string) {
	m.t.Helper()

	return get(m.tenant, m.client(), m.gateway+path)
}

func get(n tenant, caller *http.Client, url string) (int, string) {
	n.t.Helper()

	request, err := http.NewRequestWithContext(bounded(n.t), http.MethodGet, url, nil)
	require.NoError(n.t, err)

	response, err := caller.Do(request)
	require.NoError(n.t, err)

	body, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	require.NoError(n.t, response.Body.Close())

	return response.StatusCode, string(body)
}

// host returns the machine's Host as it is stored now.
func (m *machine) host() *v1alpha1.Host {
	m.t.Helper()

	return m.await(func(*assert.CollectT, *v1alpha1.Host) {})
}

// await returns the machine's Host once it passes a check.
func (m *machine) await(check func(*assert.CollectT, *v1alpha1.Host)) *v1alpha1.Host {
	m.t.Helper()

	var host *v1alpha1.Host

	eventually(m.t, func(c *assert.CollectT) {
		host = &v1alpha1.Host{}
		require.NoError(c, m.api.Get(m.t.Context(), m.key(m.identity.GetName()), host))
		check(c, host)
	})

	return host
}

func (m *machine) awaitState(state v1alpha1.HostState) *v1alpha1.Host {
	m.t.Helper()

	return m.await(func(c *assert.CollectT, host *v1alpha1.Host) { assert.Equal(c, state, host.Status.State) })
}

// refused checks the code and the words of one of the gateway's refusals.
func (n tenant) refused(err error, code connect.Code, cause string) {
	n.t.Helper()

	require.ErrorContains(n.t, err, cause)
	assert.Equal(n.t, code.String(), connect.CodeOf(err).String(), err.Error())
}
