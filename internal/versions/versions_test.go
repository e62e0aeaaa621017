package versions_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/versions"
)

func assertRefusal(t *testing.T, want string, err error, name string) {
	t.Helper()

	if want == "" {
		assert.NoError(t, err, name)
	} else {
		assert.ErrorContains(t, err, want, name)
	}
}

func workers(version string) []clusterv1.Machine {
	return []clusterv1.Machine{{
		ObjectMeta: metav1.ObjectMeta{Name: "worker", Labels: map[string]string{clusterv1.MachineDeploymentNameLabel: "pool"}},
		Spec:       clusterv1.MachineSpec{Version: version},
		Status:     clusterv1.MachineStatus{NodeRef: clusterv1.MachineNodeReference{Name: "node"}},
	}}
}

func newPool() *clusterv1.MachineDeployment {
	pool := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "pool", Annotations: map[string]string{}}}
	pool.Spec.Replicas, pool.Spec.Template.Spec.Version = new(int32(3)), "v1.35.1"
	pool.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: v1alpha1.GroupVersion.Group, Kind: v1alpha1.HostMachineTemplateKind, Name: "template",
	}

	return pool
}

func TestAControlPlaneGoesUpByOneMinorVersionAtMost(t *testing.T) {
	for name, test := range map[string]struct{ to, underWay, worker, want string }{
		"the same":                      {to: "v1.34.3"},
		"a later patch":                 {to: "v1.34.10"},
		"the next minor version":        {to: "v1.35.0", worker: "v1.32.0"},
		"an earlier patch":              {to: "v1.34.2", want: "no downgrade"},
		"its own release candidate":     {to: "v1.34.3-rc.1", want: "no downgrade"},
		"a skipped minor version":       {to: "v1.36.0", want: "upgrade to v1.35 first"},
		"the next major version":        {to: "v2.0.0", want: "skips a minor version"},
		"too far from a worker":         {to: "v1.35.0", worker: "v1.31.0", want: "the Machine worker has v1.31.0"},
		"a later patch of the next one": {to: "v1.35.2", underWay: "v1.35.1"},
		"back from one that has begun":  {to: "v1.34.3", underWay: "v1.35.1", want: "no downgrade"},
		"past one that has begun":       {to: "v1.36.0", underWay: "v1.35.1", want: "has to end first"},
	} {
		controlPlane := &v1alpha1.ControlPlane{Status: v1alpha1.ControlPlaneStatus{Version: "v1.34.3"}}
		if test.underWay != "" {
			controlPlane.Spec.Upgrade = &v1alpha1.UpgradeRecord{To: test.underWay, Started: true}
		}

		assertRefusal(t, test.want, versions.CheckControlPlane(controlPlane, test.to, workers(test.worker)), name)
	}
}

func TestAPoolIsNeverAheadAndNeverReplacedAgainstItsWill(t *testing.T) {
	for name, test := range map[string]struct {
		kind, choice, has, to, want string
		surge                       int32
	}{
		"in place":                    {has: "v1.34.3", to: "v1.35.1"},
		"ahead":                       {has: "v1.34.3", to: "v1.35.2", want: "ahead of the control plane's v1.35.1"},
		"down in place":               {has: "v1.34.3", to: "v1.34.2", want: "no downgrade"},
		"two minor versions in place": {has: "v1.33.0", to: "v1.35.1", want: "skips a minor version"},
		"with a surge in place":       {has: "v1.34.3", to: "v1.35.1", surge: 1, want: "maxSurge 0"},
		"two by replacement":          {choice: v1alpha1.UpgradeReplace, has: "v1.33.0", to: "v1.35.1", surge: 1},
		"two on EC2":                  {kind: v1alpha1.EC2MachineTemplateKind, has: "v1.33.0", to: "v1.35.1", surge: 1},
		"two in place on EC2": {
			kind: v1alpha1.EC2MachineTemplateKind, choice: v1alpha1.UpgradeInPlace, has: "v1.33.0", to: "v1.35.1", want: "skips a minor version",
		},
	} {
		pool := newPool()
		pool.Annotations[v1alpha1.UpgradeAnnotation] = test.choice
		pool.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(test.surge))
		pool.Spec.Template.Spec.InfrastructureRef.Kind = cmp.Or(test.kind, v1alpha1.HostMachineTemplateKind)

		assertRefusal(t, test.want, versions.CheckPool(pool, test.to, "v1.35.1", workers(test.has)), name)
	}
}

func TestAPoolIsNotUpgradedInPlaceWhileAMachineHasNoNode(t *testing.T) {
	machines := workers("v1.34.3")
	machines[0].Status.NodeRef.Name = ""

	assert.ErrorContains(t, versions.CheckPool(newPool(), "v1.35.1", "v1.35.1", machines), "the Machine worker has no Node yet")
}

func TestWhatWouldReplaceANodeIsRefusedUntilTheUpgradeHasReachedIt(t *testing.T) {
	type pool = *clusterv1.MachineDeployment

	resize := func(replicas int32, annotation, value string) func(pool) {
		return func(p pool) { p.Spec.Replicas, p.Annotations[annotation] = &replicas, value }
	}

	for name, test := range map[string]struct {
		change  func(pool)
		refused bool
	}{
		"fewer":                {resize(2, clusterv1.AutoscalerMaxSizeAnnotation, "9"), true},
		"more":                 {resize(4, "", ""), true},
		"more, by autoscaling": {resize(4, clusterv1.AutoscalerMaxSizeAnnotation, "9"), false},
		"none":                 {resize(0, "", ""), false},
		"with replacement":     {resize(2, v1alpha1.UpgradeAnnotation, v1alpha1.UpgradeReplace), false},
		"a surge":              {func(p pool) { p.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromString("1%")) }, true},
		"more at a time":       {func(p pool) { p.Spec.Rollout.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(2)) }, false},
		"a pause":              {func(p pool) { p.Spec.Paused = new(true) }, true},
		"another template":     {func(p pool) { p.Spec.Template.Spec.InfrastructureRef.Name = "other" }, true},
	} {
		after := newPool()
		test.change(after)

		assert.Equal(t, test.refused, versions.CheckMidway(newPool(), after, workers("v1.34.3")) != nil, name)
		assert.NoError(t, versions.CheckMidway(newPool(), after, workers("v1.35.1")), name)
	}
}
