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
	}}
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
		pool := &clusterv1.MachineDeployment{
			ObjectMeta: metav1.ObjectMeta{Name: "pool", Annotations: map[string]string{v1alpha1.UpgradeAnnotation: test.choice}},
		}
		pool.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(test.surge))
		pool.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{
			APIGroup: v1alpha1.GroupVersion.Group, Kind: cmp.Or(test.kind, v1alpha1.HostMachineTemplateKind), Name: "template",
		}

		assertRefusal(t, test.want, versions.CheckPool(pool, test.to, "v1.35.1", workers(test.has)), name)
	}
}
