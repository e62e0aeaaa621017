package integration_test

import (
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/token"
)

// tenant is one test's namespace on a server.
type tenant struct {
	*server

	t         *testing.T
	namespace string
}

// newTenant gives a test a namespace on the shared server.
func newTenant(t *testing.T) tenant {
	t.Helper()

	running, err := sharedServer()
	require.NoError(t, err)

	return tenantOf(t, running)
}

func tenantOf(t *testing.T, running *server) tenant {
	t.Helper()

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, running.api.Create(t.Context(), namespace))

	t.Cleanup(func() {
		if t.Failed() {
			lines := slices.DeleteFunc(strings.Split(running.log(), "\n"), func(line string) bool { return !strings.Contains(line, namespace.Name) })
			t.Logf("The end of the server's log of %s:\n%s", namespace.Name, strings.Join(lines[max(0, len(lines)-20):], "\n"))
		}
	})

	return tenant{server: running, t: t, namespace: namespace.Name}
}

// in returns the same tenant, reporting to a subtest.
func (n tenant) in(t *testing.T) tenant {
	n.t = t

	return n
}

func (n tenant) hostler(arguments ...string) result {
	n.t.Helper()

	return n.run(n.t, "", slices.Concat(arguments, []string{"-n", n.namespace})...)
}

// must returns the output of a command that has to succeed.
func (n tenant) must(arguments ...string) string {
	n.t.Helper()

	done := n.hostler(arguments...)
	require.Zero(n.t, done.code, "hostler %s:\n%s%s", arguments, done.stdout, done.stderr)

	return done.stdout
}

// refuses checks that a command fails, and names the cause.
func (n tenant) refuses(cause string, arguments ...string) {
	n.t.Helper()

	done := n.hostler(arguments...)
	assert.Equal(n.t, 1, done.code, "hostler %s", arguments)
	assert.Contains(n.t, done.stderr, cause, "hostler %s", arguments)
	assert.Empty(n.t, done.stdout, "hostler %s", arguments)
}

func (n tenant) apply(manifest string) result {
	n.t.Helper()

	return n.run(n.t, manifest, "kubectl", "apply", "-n", n.namespace, "-f", "-")
}

// printed decodes what a command prints as JSON.
func printed[T any](n tenant, arguments ...string) T {
	n.t.Helper()

	var value T

	require.NoError(n.t, json.Unmarshal([]byte(n.must(slices.Concat(arguments, []string{"-o", "json"})...)), &value))

	return value
}

func (n tenant) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: n.namespace, Name: name}
}

// token stores a token without the cost of a process.
func (n tenant) token(uses int, life time.Duration) string {
	n.t.Helper()

	made, secret, err := token.New(n.namespace, time.Now().Add(life), uses, nil)
	require.NoError(n.t, err)
	require.NoError(n.t, n.api.Create(n.t.Context(), secret))

	return made.String()
}

// tokenIn returns the token of a join line.
func (n tenant) tokenIn(line string) token.Token {
	n.t.Helper()

	assignment, _, _ := strings.Cut(line, " ")

	parsed, err := token.Parse(strings.TrimPrefix(assignment, "HOSTLER_TOKEN="))
	require.NoError(n.t, err, line)

	return parsed
}

// authority returns what an agent trusts.
func (n tenant) authority() *x509.CertPool {
	n.t.Helper()

	var secret corev1.Secret

	require.NoError(n.t, n.api.Get(n.t.Context(), client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: "installation"}, &secret))

	pool := x509.NewCertPool()
	require.True(n.t, pool.AppendCertsFromPEM(secret.Data["ca.crt"]))

	return pool
}

func (n tenant) hosts() []v1alpha1.Host {
	n.t.Helper()

	var hosts v1alpha1.HostList

	require.NoError(n.t, n.api.List(n.t.Context(), &hosts, client.InNamespace(n.namespace)))

	return hosts.Items
}

// objects names all that the namespace holds, but for events.
func (n tenant) objects(t require.TestingT) []string {
	kinds, err := discovery.NewDiscoveryClientForConfig(n.config)
	require.NoError(t, err)

	groups, err := kinds.ServerPreferredNamespacedResources()
	require.NoError(t, err)

	var names []string

	for _, group := range groups {
		for _, resource := range group.APIResources {
			if resource.Kind == "Event" || !slices.Contains(resource.Verbs, "list") {
				continue
			}

			var list metav1.PartialObjectMetadataList

			list.SetGroupVersionKind(schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind+"List"))
			require.NoError(t, n.api.List(n.t.Context(), &list, client.InNamespace(n.namespace)))

			for _, item := range list.Items {
				names = append(names, resource.Kind+"/"+item.Name)
			}
		}
	}

	return names
}
