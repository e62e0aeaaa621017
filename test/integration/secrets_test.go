package integration_test

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

var privateKey = []byte("PRIVATE KEY-----\n")

// traces returns pieces of a private key in PEM, as text and as JSON would show it.
func traces(key []byte) []string {
	_, body, _ := bytes.Cut(key, privateKey)

	return []string{string(body[:60]), base64.StdEncoding.EncodeToString(key)[:120]}
}

func TestSecretsStayOutOfTheLogEventsAndStatus(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host, good, expired := tenant.newMachine("host"), tenant.token(1, time.Hour), tenant.token(1, -time.Hour)

	require.Error(t, host.enrol(expired))
	require.NoError(t, host.enrol(good))
	require.Error(t, tenant.newMachine("late").enrol(good))

	attached := host.attach()
	tenant.must("cluster", "create", "demo", "--workers", "1", "--no-wait")
	attached.install()

	secrets := []string{secretPart(good), secretPart(expired), "PRIVATE KEY"}
	keys := [][]byte{tenant.config.KeyData}

	for _, file := range attached.awaitInit().GetFiles() {
		if bytes.Contains(file.GetContent(), privateKey) {
			keys = append(keys, file.GetContent())
		}
	}

	require.Greater(t, len(keys), 1, "the control plane host gets the cluster's keys")

	var installation corev1.Secret

	require.NoError(t, tenant.api.Get(t.Context(), client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: "installation"}, &installation))

	for _, key := range append(keys, installation.Data["ca.key"], installation.Data["gateway.key"]) {
		secrets = append(secrets, traces(key)...)
	}

	for place, content := range map[string]string{
		"the objects":  tenant.must("kubectl", "get", "hostler,cluster-api,events,configmaps", "-o", "json"),
		"cluster show": tenant.must("cluster", "show", "demo", "-o", "json"),
		"the log":      tenant.log(),
	} {
		require.Contains(t, content, "demo-control-plane", place)

		for _, secret := range secrets {
			assert.False(t, strings.Contains(content, secret), "%s is in %s", secret, place)
		}
	}
}
