package workload_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"hostler.dev/hostler/internal/workload"
)

const overreaching = `
apiVersion: v1
kind: Config
current-context: own
contexts:
- {name: own, context: {cluster: own, user: own}}
- {name: unwanted, context: {cluster: own, user: unwanted}}
clusters:
- name: own
  cluster:
    server: https://127.0.0.1:6443
    certificate-authority-data: Y2E=
    certificate-authority: unwanted.crt
    proxy-url: http://unwanted.test
    insecure-skip-tls-verify: true
users:
- name: own
  user:
    client-certificate-data: Y2VydA==
    client-key-data: a2V5
    client-certificate: unwanted.crt
    client-key: unwanted.key
    tokenFile: unwanted.token
    as: unwanted
    auth-provider: {name: unwanted}
    exec: {apiVersion: client.authentication.k8s.io/v1, command: unwanted}
- name: unwanted
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: unwanted}
`

func stored(content string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "demo-kubeconfig"}, Data: map[string][]byte{"value": []byte(content)}}
}

func TestAKubeconfigSecretCannotNameAFileOrAProgram(t *testing.T) {
	config, err := workload.Config(stored(overreaching))
	require.NoError(t, err)

	assert.Positive(t, config.Timeout)
	assert.Equal(t, &rest.Config{
		Host: "https://127.0.0.1:6443", UserAgent: "hostler", Timeout: config.Timeout, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte("ca"), CertData: []byte("cert"), KeyData: []byte("key")},
	}, config)

	file, err := workload.Parse(stored(overreaching))
	require.NoError(t, err)

	handedOut, err := clientcmd.Write(*file)
	require.NoError(t, err)
	assert.NotContains(t, string(handedOut), "unwanted")
}

func TestABrokenKubeconfigIsNamedAndNotQuoted(t *testing.T) {
	for _, content := range []string{
		"", "hush: [", "users: hush", "current-context: hush",
		"{current-context: a, contexts: [{name: a, context: {cluster: hush, user: hush}}]}",
	} {
		_, err := workload.Config(stored(content))
		require.ErrorContains(t, err, "demo-kubeconfig", content)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestYAMLThatAliasesWouldInflateIsNotDecoded(t *testing.T) {
	text := "a: [&a " + strings.Repeat("x", 1000) + strings.Repeat(", *a", 20) + "]"

	_, err := workload.Config(stored(text))
	require.ErrorContains(t, err, "aliases add more than 16 KiB")

	cluster := fake.NewClientset(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}, Data: map[string]string{"ClusterConfiguration": text},
	})

	err = workload.EditSettings(t.Context(), cluster, func(string) (string, error) { return "", nil })
	assert.ErrorContains(t, err, "aliases add more than 16 KiB")
}
