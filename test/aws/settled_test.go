package aws_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

const readsPerMinute = 10

// settledCost returns the calls to AWS in a minute, for a cluster in three zones with so many instances. It finds no writes anywhere.
func settledCost(t testing.TB, instances int) float64 {
	t.Helper()

	const minutes = 30

	r := newRig(t)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Network.Zones = nil })
	r.addTemplate(onSite())
	r.addMachine("member", onSite(), clusterv1.MachineControlPlaneLabel)

	var workers []string

	for i := range instances - 1 {
		workers = append(workers, fmt.Sprint("worker-", i))
		r.addMachine(workers[i], onSite())
	}

	r.running(workers...)
	r.serve()
	r.pass(time.Minute)

	r.aws.ForgetCalls()
	r.writes = 0
	r.pass(minutes * time.Minute)

	assert.Len(t, r.living(), instances)
	assert.Empty(t, r.awsWrites())
	assert.Zero(t, r.writes, "writes to the API")

	return float64(len(r.calls())) / minutes
}

func TestSettledInstancesShareTheirReads(t *testing.T) {
	t.Parallel()

	assert.LessOrEqual(t, settledCost(t, 12), float64(readsPerMinute))
}

func BenchmarkTwoHundredSettledInstances(b *testing.B) {
	for b.Loop() {
		reads := settledCost(b, 200)

		b.ReportMetric(reads, "reads/min")
		assert.LessOrEqual(b, reads, float64(readsPerMinute))
	}
}
