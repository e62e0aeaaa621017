package integration_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/server/roles"
)

func TestAServerSaysAtOnceWhyItCannotRunOnACluster(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	viewer, administrator := strings.TrimPrefix(tenant.colleague(roles.Viewer).environment[0], "HOSTLER_KUBECONFIG="), tenant.dir.Kubeconfig()

	for cause, flags := range map[string][]string{
		"this credential may not get *.hostler.dev":  {"--kubeconfig", viewer},
		"has a Cluster API of its own":               {"--kubeconfig", administrator, "--with-core"},
		"--with-core needs --kubeconfig":             {"--with-core"},
		"--restored is for a server with an API":     {"--kubeconfig", administrator, "--restored"},
		"no such file":                               {"--kubeconfig", viewer + ".missing"},
		`--log-format takes text or json, not "xml"`: {"--log-format", "xml"},
	} {
		tenant.refuses(cause, append([]string{"server", "--listen", "127.0.0.1:0"}, flags...)...)
	}
}

func TestKubectlTriesNoOtherServerWhenItsKubeconfigIsMissing(t *testing.T) {
	t.Parallel()

	elsewhere := ownServer(t)
	elsewhere.environment = []string{"HOSTLER_KUBECONFIG=/missing/kubeconfig"}

	tenant{server: elsewhere, t: t, namespace: "default"}.refuses("/missing/kubeconfig: no such file", "kubectl", "get", "hosts")
}

func TestAHostOfAnotherInstallationIsNotTakenInAMove(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.connected("own")

	own := tenant.hosts()[0]
	arriving := &v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Namespace: own.Namespace, Name: "arriving", Annotations: own.Annotations}, Spec: own.Spec}
	require.NotEmpty(t, own.Annotations[v1alpha1.InstallationAnnotation])
	require.NoError(t, tenant.api.Create(t.Context(), arriving.DeepCopy(), client.DryRunAll))

	arriving.Annotations[v1alpha1.InstallationAnnotation] = "another"
	require.ErrorContains(t, tenant.api.Create(t.Context(), arriving, client.DryRunAll), "hostler server handover")
}

func TestALostHostShowsInTheMetricsTheEventsAndAJSONLog(t *testing.T) {
	t.Parallel()

	// An address that is this test's alone, so that no other takes the port meanwhile.
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.9.9.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())

	own := ownServer(t)
	require.NoError(t, own.start("--metrics-listen", free.Addr().String(), "--log-format", "json"))

	tenant := tenantOf(t, own)
	machine := tenant.connected("fickle")
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, v1alpha1.HostFree, tenant.hosts()[0].Status.State) })
	machine.hangUp()

	eventually(t, func(collect *assert.CollectT) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+free.Addr().String()+"/metrics", nil)
		require.NoError(collect, err)

		response, err := http.DefaultClient.Do(request)
		require.NoError(collect, err)

		scraped, err := io.ReadAll(response.Body)
		require.NoError(collect, err)
		require.NoError(collect, response.Body.Close())

		assert.Contains(collect, string(scraped), `state="Lost"} 1`)
		assert.Contains(collect, string(scraped), `controller_runtime_reconcile_total{controller="hostler-inventory"`)
		assert.Regexp(collect, `Warning +Lost +host/fickle`, tenant.must("kubectl", "get", "events"))
	})

	for line := range strings.Lines(own.log()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}
