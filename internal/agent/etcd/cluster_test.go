package etcd_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/etcd"
	"hostler.dev/hostler/internal/agent/member"
)

// node is a real etcd member that demands client certificates, and the client of its host.
type node struct {
	*etcd.Client

	config *embed.Config
	server *embed.Etcd
	stop   func()
}

// newCredentials writes an RSA authority, as kubeadm does by default, and a certificate for the members.
func newCredentials(t *testing.T) disk.Disk {
	t.Helper()

	files := disk.Disk{Root: t.TempDir()}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)

	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd-ca"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "member"}, NotAfter: authority.NotAfter, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}

	for name, template := range map[string]*x509.Certificate{"ca": authority, "server": server} {
		signed, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), key)
		require.NoError(t, err)

		for extension, block := range map[string]*pem.Block{
			".crt": {Type: "CERTIFICATE", Bytes: signed}, ".key": {Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)},
		} {
			require.NoError(t, files.Write("/etc/kubernetes/pki/etcd/"+name+extension, pem.EncodeToMemory(block), 0o600))
		}
	}

	return files
}

func freeURL(t *testing.T) []url.URL {
	t.Helper()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	return []url.URL{{Scheme: "https", Host: listener.Addr().String()}}
}

func newNode(t *testing.T, files disk.Disk, name string) *node {
	t.Helper()

	config := embed.NewConfig()
	config.Name, config.Dir, config.UnsafeNoFsync = name, t.TempDir(), true
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.ListenClientUrls, config.ListenPeerUrls = freeURL(t), freeURL(t)
	config.AdvertiseClientUrls, config.AdvertisePeerUrls = config.ListenClientUrls, config.ListenPeerUrls

	folder := files.Path("/etc/kubernetes/pki/etcd")
	config.ClientTLSInfo.CertFile, config.ClientTLSInfo.KeyFile = folder+"/server.crt", folder+"/server.key"
	config.ClientTLSInfo.TrustedCAFile, config.ClientTLSInfo.ClientCertAuth = folder+"/ca.crt", true
	config.PeerTLSInfo = config.ClientTLSInfo

	return &node{Client: etcd.New(files, config.ListenClientUrls[0].String()), config: config}
}

func (n *node) peerURL() string { return n.config.ListenPeerUrls[0].String() }
func (n *node) id() uint64      { return uint64(n.server.Server.MemberID()) }

func (n *node) start(t *testing.T, peers []*node) {
	t.Helper()

	var entries []string
	for _, peer := range peers {
		entries = append(entries, peer.config.Name+"="+peer.peerURL())
	}

	var err error

	n.config.InitialCluster = strings.Join(entries, ",")
	n.server, err = embed.StartEtcd(n.config)
	require.NoError(t, err)

	n.stop = sync.OnceFunc(n.server.Close)
	t.Cleanup(n.stop)
}

// newCluster returns healthy members.
func newCluster(t *testing.T, files disk.Disk, count int) []*node {
	t.Helper()

	var nodes []*node
	for index := range count {
		nodes = append(nodes, newNode(t, files, fmt.Sprint("host-", index)))
	}

	for _, n := range nodes {
		n.start(t, nodes)
	}

	for _, n := range nodes {
		n.await(t, "all members", func(view member.View) bool { return healthy(view) == count })
	}

	return nodes
}

func (n *node) await(t *testing.T, what string, fits func(member.View) bool) (view member.View) {
	t.Helper()

	eventually(t, what, func() bool {
		var err error

		view, err = n.Look(t.Context())

		return err == nil && fits(view)
	})

	return view
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 50*time.Millisecond, what)
}

func healthy(view member.View) (count int) {
	for _, peer := range view.Peers {
		if peer.Healthy {
			count++
		}
	}

	return count
}
