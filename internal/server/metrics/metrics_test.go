package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func get(t *testing.T, monitor *Monitor, path string) *httptest.ResponseRecorder {
	t.Helper()

	recorder := httptest.NewRecorder()
	monitor.Handler().ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))

	return recorder
}

// scrapeAiling measures a cluster with one of each thing that can be wrong.
func scrapeAiling(t *testing.T) string {
	t.Helper()

	member, lost, cluster := fixture.Member("m").At(v1alpha1.WorkBootstrapped), fixture.Host("lost"), fixture.Cluster()
	member.Host.Status.Member = &v1alpha1.MemberReport{ClaimID: member.Host.Spec.Claim.ID, CertificatesExpire: new(metav1.Unix(2000, 0))}
	lost.Status.State = v1alpha1.HostLost

	controlPlane := fixture.StartedBy(member.Machine)
	controlPlane.Status.Etcd = &v1alpha1.EtcdStatus{Members: []v1alpha1.EtcdMember{{}, {Learner: true, Healthy: true}}, Alarms: []string{"NOSPACE"}}
	controlPlane.Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionFalse, Reason: "NoQuorum", LastTransitionTime: metav1.Unix(1000, 0)},
	}

	named := metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "demo-workers"}
	monitor := new(Monitor)
	monitor.Ready(Sources{Leads: func() bool { return true }, Cache: fixture.API(member.Host, lost, cluster, controlPlane,
		&clusterv1.MachineDeployment{ObjectMeta: named, Spec: clusterv1.MachineDeploymentSpec{ClusterName: cluster.Name, Replicas: new(int32(3))}},
		&v1alpha1.NodeConfigPool{ObjectMeta: named, Status: v1alpha1.NodeConfigPoolStatus{Degraded: 2}},
	)})

	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()

	for _, method := range []string{http.MethodGet, http.MethodPatch} {
		request := httptest.NewRequestWithContext(t.Context(), method, api.URL+"/apis/hostler.dev/v1alpha1/namespaces/a/hosts/b/status", nil)
		request.Header.Set("User-Agent", t.Name())

		response, err := CountWrites(http.DefaultTransport).RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}

	answer := get(t, monitor, "/metrics")
	require.Equal(t, http.StatusOK, answer.Code, answer.Body)

	return answer.Body.String()
}

func TestAScrapeSaysWhatIsWrong(t *testing.T) {
	writes.Reset()

	scraped, cluster := scrapeAiling(t), fixture.Cluster()
	in := fmt.Sprintf("object_namespace=%q", cluster.Namespace)
	of := fmt.Sprintf("cluster=%q,%s", cluster.Name, in)

	for _, line := range []string{
		`leader 1`, `api_writes_total{client="` + t.Name() + `",resource="hosts/status"} 1`,
		`hosts{` + in + `,state="Lost"} 1`, `hosts{` + in + `,state="Quarantined"} 0`,
		`cluster_available{` + of + `} 0`, `etcd_voters{` + of + `} 1`, `etcd_healthy_voters{` + of + `} 0`, `etcd_alarms{` + of + `} 1`,
		`certificate_expiry_timestamp_seconds{` + of + `} 2000`,
		`pool_desired_machines{` + of + `,pool="demo-workers"} 3`, `config_degraded_machines{` + in + `,pool="demo-workers"} 2`,
		`waiting_since_timestamp_seconds{kind="ControlPlane",name="` + fixture.ControlPlane().Name + `",` + in + `,reason="NoQuorum"} 1000`,
	} {
		assert.Contains(t, scraped, "\nhostler_"+line+"\n")
	}
}

func TestTheAlertsAndTheManualNameOnlyMetricsThatExist(t *testing.T) {
	scraped, names := scrapeAiling(t), regexp.MustCompile(`hostler_[a-z_]+`)

	for _, path := range []string{"../../../examples/alerts.yaml", "../../../docs/monitoring.md"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)

		used := names.FindAllString(string(text), -1)
		require.NotEmpty(t, used)
		assert.Subset(t, names.FindAllString(scraped, -1), used, path)
	}
}

func TestAServerThatIsStartingIsAliveAndNotReady(t *testing.T) {
	monitor := new(Monitor)
	assert.Equal(t, http.StatusOK, get(t, monitor, "/healthz").Code)
	assert.Equal(t, http.StatusServiceUnavailable, get(t, monitor, "/readyz").Code)

	monitor.Ready(Sources{})
	assert.Equal(t, http.StatusOK, get(t, monitor, "/readyz").Code)
}
