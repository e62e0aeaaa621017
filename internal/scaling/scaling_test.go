package scaling_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/scaling"
)

const least, most = clusterv1.AutoscalerMinSizeAnnotation, clusterv1.AutoscalerMaxSizeAnnotation

func annotated(annotations map[string]string) *clusterv1.MachineDeployment {
	return &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}
}

func TestPolicyIsReadAsPeopleWriteIt(t *testing.T) {
	policy, err := scaling.PolicyOf(annotated(map[string]string{
		least: " 0", most: "010\n", v1alpha1.PriorityAnnotation: "-5", v1alpha1.ScaleDownBelowAnnotation: "30%",
	}))
	require.NoError(t, err)
	assert.Equal(t, scaling.Policy{Max: 10, Priority: -5, ScaleDownBelow: 30, ScaleDownAfter: 10 * time.Minute, RegisterWithin: 15 * time.Minute},
		policy)
}

func TestBadPolicyNamesItsCause(t *testing.T) {
	for want, annotations := range map[string]map[string]string{
		"its minimum, 3, is above its maximum, 2": {least: "3", most: "2"},
		"lacks the annotation " + most:            {least: "3"},
		`max-size is "many"`:                      {least: "3", most: "many"},
		`min-size is "-1"`:                        {least: "-1", most: "2"},
		`max-size is "99999999999"`:               {least: "0", most: "99999999999"},
		`scale-down-after is "10"`:                {least: "0", most: "2", v1alpha1.ScaleDownAfterAnnotation: "10"},
	} {
		_, err := scaling.PolicyOf(annotated(annotations))
		assert.ErrorContains(t, err, want)
	}
}

func TestRecordKeepsItsFormat(t *testing.T) {
	const stored = `{"version":1,"hosts":["a"],"removals":[{"id":"x","machineName":"m","providerID":"p","stage":"Doomed","unregistered":true}],` +
		`"backOff":{"until":"2030-01-02T03:04:05Z","failures":1,"hosts":["b"]}}`

	pool := annotated(map[string]string{v1alpha1.ScalingRecordAnnotation: stored})
	record, err := scaling.RecordOf(pool)
	require.NoError(t, err)
	assert.EqualValues(t, 1, record.Uncounted())

	record.Store(pool)
	assert.JSONEq(t, stored, pool.Annotations[v1alpha1.ScalingRecordAnnotation])

	scaling.Record{}.Store(pool)
	assert.Empty(t, pool.Annotations)

	for text, want := range map[string]string{`{"version":2}`: "newer Hostler", `{`: "damaged"} {
		_, err := scaling.RecordOf(annotated(map[string]string{v1alpha1.ScalingRecordAnnotation: text}))
		assert.ErrorContains(t, err, want)
	}
}

func TestBackOffDoublesToALimitAndIsForgiven(t *testing.T) {
	var backOff scaling.BackOff

	now := time.Unix(1e9, 0)

	for _, minutes := range []time.Duration{5, 10, 20, 30, 30} {
		backOff.Fail("a", now)
		backOff.Fail("b", now.Add(time.Minute))
		require.Equal(t, minutes*time.Minute, backOff.Until.Sub(now))

		now = backOff.Until.Time
	}

	backOff.Fail("c", now.Add(4*time.Hour))
	assert.Equal(t, 1, backOff.Failures)
	assert.Equal(t, []string{"c"}, backOff.Hosts)
}
