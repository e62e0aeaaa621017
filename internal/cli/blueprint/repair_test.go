package blueprint_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
)

func checkOf(t *testing.T, line, pool string) *clusterv1.MachineHealthCheck {
	t.Helper()

	objects, err := cluster(t, line)
	require.NoError(t, err)

	return find[*clusterv1.MachineHealthCheck](t, objects, "demo-"+pool)
}

func limitOf(check *clusterv1.MachineHealthCheck) string {
	return check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo.String()
}

func TestTheControlPlaneIsAlwaysRepairedAndWithNoLimit(t *testing.T) {
	check := checkOf(t, "demo --repair-after 45s", "control-plane").Spec

	assert.Zero(t, check.Remediation)
	assert.Equal(t, []clusterv1.UnhealthyMachineCondition{
		{Type: v1alpha1.EtcdMemberHealthyCondition, Status: metav1.ConditionFalse, TimeoutSeconds: new(int32(45))},
	}, check.Checks.UnhealthyMachineConditions)
}

func TestWorkersAreRepairedOnlyWhenAskedAndOneAtATime(t *testing.T) {
	for line, want := range map[string]bool{"gpu": false, "gpu --repair": true} {
		objects, err := pool(t, line)
		require.NoError(t, err)

		assert.Equal(t, want, slices.ContainsFunc(objects, func(object client.Object) bool {
			_, isCheck := object.(*clusterv1.MachineHealthCheck)

			return isCheck
		}), line)
		assert.Equal(t, new(intstr.FromInt32(1)), find[*clusterv1.MachineDeployment](t, objects, "demo-gpu").Spec.Remediation.MaxInFlight)
	}
}

func TestACheckSeesOnlyItsPoolsMachinesThatHaveJoined(t *testing.T) {
	for _, pool := range []string{"control-plane", "workers"} {
		check := checkOf(t, "demo --repair", pool).Spec

		assert.Equal(t, map[string]string{clusterv1.ClusterNameLabel: "demo", v1alpha1.PoolLabel: pool, v1alpha1.JoinedLabel: "true"},
			check.Selector.MatchLabels)
		assert.Equal(t, new(int32(0)), check.Checks.NodeStartupTimeoutSeconds)
	}
}

func TestANodeThatIsAliveIsGivenLongerThanOneThatIsSilent(t *testing.T) {
	type patience = map[corev1.ConditionStatus]int32

	for flags, want := range map[string]patience{
		"":                   {corev1.ConditionUnknown: 120, corev1.ConditionFalse: 300},
		"--repair-after 20s": {corev1.ConditionUnknown: 20, corev1.ConditionFalse: 300},
		"--repair-after 10m": {corev1.ConditionUnknown: 600, corev1.ConditionFalse: 600},
		"--cni none":         {corev1.ConditionUnknown: 120},
	} {
		for _, pool := range []string{"control-plane", "workers"} {
			got := patience{}
			for _, condition := range checkOf(t, "demo --repair "+flags, pool).Spec.Checks.UnhealthyNodeConditions {
				got[condition.Status] = *condition.TimeoutSeconds
			}

			assert.Equal(t, want, got, "%s with %q", pool, flags)
		}
	}
}

func TestADefaultLimitFollowsThePoolsSize(t *testing.T) {
	check := checkOf(t, "demo --repair --workers 2", "workers")
	assert.Equal(t, "1", limitOf(check))

	blueprint.ResizeRepair(check, 3)
	assert.Equal(t, "40%", limitOf(check))

	blueprint.ResizeRepair(check, 0)
	assert.Equal(t, "1", limitOf(check))
}

func TestALimitThatTheUserChoseOutlastsScaling(t *testing.T) {
	edited := checkOf(t, "demo --repair", "workers")
	edited.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.FromInt32(2))

	for want, check := range map[string]*clusterv1.MachineHealthCheck{
		"1":   checkOf(t, "demo --repair --repair-limit 1", "workers"),
		"60%": checkOf(t, "demo --repair --repair-limit 60%", "workers"),
		"2":   edited,
	} {
		blueprint.ResizeRepair(check, 10)
		assert.Equal(t, want, limitOf(check))
	}
}

func TestBadRepairFlagsAreRefusedWithTheCause(t *testing.T) {
	for flags, want := range map[string]string{
		"--repair-limit 2":              "add --repair",
		"--repair --repair-limit 0":     "a number from 1",
		"--repair --repair-limit -1":    "a number from 1",
		"--repair --repair-limit 101%":  "a percentage from 1%",
		"--repair --repair-limit half":  "a number from 1",
		"--repair --repair-after 0s":    "from 1s",
		"--repair --repair-after 90":    "such as 90s",
		"--repair --repair-after 9999h": "to 720h",
	} {
		_, err := cluster(t, "demo "+flags)
		assert.ErrorContains(t, err, want, flags)

		_, err = pool(t, "gpu "+flags)
		assert.ErrorContains(t, err, want, flags)
	}

	_, err := pool(t, "gpu --repair-after 1m")
	assert.ErrorContains(t, err, "add --repair")
}
