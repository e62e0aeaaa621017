package integration_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/test/fixture"
)

func TestTheServerOutlivesEachOfItsFirstCertificates(t *testing.T) {
	t.Parallel()

	own := ownServer(t)
	require.NoError(t, own.start("--certificate-lifetime", "10s"))

	var hooks admissionv1.ValidatingWebhookConfiguration

	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, own.connect())
		require.NoError(c, own.api.Get(t.Context(), client.ObjectKey{Name: "hostler"}, &hooks))
	})

	assert.Contains(t, own.log(), "may expire before they are renewed")

	served := func(address string) func(require.TestingT) *x509.Certificate {
		return func(c require.TestingT) *x509.Certificate {
			parsed, err := url.Parse(address)
			require.NoError(c, err)

			// This only looks at the certificate. The request at the end verifies those of the API and the webhooks.
			connection, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(t.Context(), "tcp", parsed.Host)
			require.NoError(c, err)

			defer func() { _ = connection.Close() }()

			return connection.(*tls.Conn).ConnectionState().PeerCertificates[0]
		}
	}
	kinds := map[string]func(require.TestingT) *x509.Certificate{
		"gateway": served(own.gateway), "API": served(own.config.Host), "webhooks": served(*hooks.Webhooks[0].ClientConfig.URL),
		"kubeconfig": func(c require.TestingT) *x509.Certificate {
			config, err := clientcmd.BuildConfigFromFlags("", own.dir.Kubeconfig())
			require.NoError(c, err)

			chain, err := cert.ParseCertsPEM(config.CertData)
			require.NoError(c, err)

			return chain[0]
		},
	}

	first := map[string]*x509.Certificate{}
	for kind, read := range kinds {
		first[kind] = read(t)
	}

	eventually(t, func(c *assert.CollectT) {
		for kind, read := range kinds {
			assert.True(c, time.Now().After(first[kind].NotAfter), "%s: the first is still good", kind)
			assert.True(c, time.Now().Before(read(c).NotAfter), "%s: it has expired", kind)
		}
	})

	// A kubeconfig is good for seconds only, so each try takes the latest. The webhook looks the bundle up as the server itself.
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, own.connect())
		assert.NoError(c, own.api.Create(t.Context(), fixture.ControlPlane(), client.DryRunAll))
	})
}
