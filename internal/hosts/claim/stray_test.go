package claim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestAHostMachineIsAStrayOnlyIfItsControlPlaneMadeItAndHasForgottenIt(t *testing.T) {
	for name, test := range map[string]struct {
		stray   bool
		machine string
		owner   types.UID
	}{
		"its Machine is about to be made": {false, "planned", "control-plane"},
		"it landed late":                  {true, "forgotten", "control-plane"},
		"it is somebody else's":           {false, "forgotten", "other"},
	} {
		t.Run(name, func(t *testing.T) {
			controlPlane, hostMachine := fixture.ControlPlane(), fixture.Member(test.machine).HostMachine
			controlPlane.UID, hostMachine.OwnerReferences = "control-plane", []metav1.OwnerReference{{UID: test.owner}}
			fixture.Enlist(controlPlane, fixture.Member("planned").Machine, v1alpha1.MemberPlanned)

			controller := &Controller{Environment: fixture.Environment(fixture.API(controlPlane))}

			stray, err := controller.stray(t.Context(), &Snapshot{HostMachine: hostMachine, Cluster: fixture.Cluster()})
			require.NoError(t, err)
			assert.Equal(t, test.stray, stray)
		})
	}
}
