package aws_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/sim/store"
)

func twoZones(settings *v1alpha1.EC2ClusterSettings) {
	settings.Network = v1alpha1.EC2Network{Zones: []string{zoneA, zoneB}, SingleNATGateway: true}
}

func TestLackOfCapacityMovesOnAtOnceToTheNextTypeZoneAndMarket(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned(twoZones)

	var tried []string

	r.aws.NoCapacity(func(instanceType, zone string, spot bool) bool {
		tried = append(tried, fmt.Sprint(instanceType, " ", zone, " ", spot))

		return spot || instanceType == "m5.large"
	})

	settings := v1alpha1.EC2MachineSettings{InstanceTypes: []string{"m5.large", "c5.large"}, Market: v1alpha1.SpotFirst}

	r.addMachine("first", settings)
	r.until("it has an instance", time.Second, func() bool { return r.machine("first").Spec.InstanceID != "" })

	assert.Equal(t, []string{
		"m5.large us-east-1a true", "c5.large us-east-1a true", "m5.large us-east-1b true", "c5.large us-east-1b true",
		"m5.large us-east-1a false", "c5.large us-east-1a false",
	}, tried)

	tokens := map[string]bool{}
	for _, call := range r.calls("RunInstances") {
		tokens[call.Form["ClientToken"]] = true
	}

	assert.Len(t, tokens, len(tried), "each try has a token of its own")
	assert.Len(t, store.All[corev1.Secret](r.api.Store), 3, "the keys, and the last launch's request and token")

	tried = nil

	r.addMachine("second", settings)
	r.running("second")
	assert.Equal(t, []string{"m5.large us-east-1b false", "c5.large us-east-1b false"}, tried, "what was just refused is not asked for again")
}

func TestMachinesWithoutCapacitySaySoAndShareTheirTries(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	settings := r.hybrid()

	r.aws.NoCapacity(func(string, string, bool) bool { return true })

	for i := range 10 {
		r.addMachine(fmt.Sprint("m", i), settings)
		r.pass(time.Second)
	}

	r.pass(10 * time.Minute)
	assert.Equal(t, v1alpha1.NoCapacityReason, r.waitOf("m9").Reason)
	assert.Contains(t, r.waitOf("m9").Message, "InsufficientInstanceCapacity")
	assert.LessOrEqual(t, len(r.calls("RunInstances")), 10)

	r.aws.NoCapacity(nil)
	r.running("m0", "m9")
}

func TestATemplatePublishesWhatItsMachinesHave(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	settings := r.hybrid()
	settings.InstanceTypes, settings.RootVolume.SizeGiB = []string{"g4dn.xlarge", "c5.2xlarge", "m6g.xlarge"}, 30

	r.addTemplate(settings)
	r.pass(time.Second)

	status := r.template().Status
	require.True(t, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.UsableCondition), "%v", status.Conditions)

	assert.Equal(t, "4", status.Capacity.Cpu().String())
	assert.Equal(t, "15155Mi", status.Capacity.Memory().String())
	assert.Equal(t, "30Gi", status.Capacity.StorageEphemeral().String())
	assert.NotContains(t, status.Capacity, corev1.ResourceName("nvidia.com/gpu"), "not every type has one")
	assert.Empty(t, status.NodeInfo.Architecture, "they differ")

	assert.Len(t, status.Zones, 1)
	assert.EqualValues(t, 1, status.InstanceTypes[0].GPUs)
	assert.Equal(t, "arm64", status.InstanceTypes[2].Architecture)
	assert.Empty(t, r.awsWrites())
}

func TestAnOutageOfAWSThatLastsIsToldToTheAutoscaler(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.aws.Intercept(func(emulator.Call) emulator.Fate { return emulator.Fail("Unavailable") })
	r.addMachine("m", r.hybrid())

	r.pass(time.Minute)
	assert.Equal(t, v1alpha1.RetryingReason, r.waitOf("m").Reason)

	r.pass(2 * time.Minute)
	assert.Equal(t, v1alpha1.LaunchRefusedReason, r.waitOf("m").Reason)

	r.aws.Intercept(nil)
	r.running("m")
}
