package poolcmd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/test/fixture"
)

func rebootedPool() configview.Pool {
	pool := configview.Pool{Name: "control-plane", Source: revision.Pool{Cluster: fixture.Cluster()}, Settings: &v1alpha1.NodeConfigPool{}}
	pool.Settings.Spec.RebootRequest, pool.Settings.Spec.Rollout = "now", v1alpha1.Rollout{Revision: fixture.Revision, Reboot: "now"}

	return pool
}

func TestARebootIsOverOnlyWhenItsLastNodeIsBack(t *testing.T) {
	pool := rebootedPool()
	pool.State, pool.Stuck = configview.Stalled, true

	done, err := rebooted(pool, "now")
	require.NoError(t, err)
	assert.True(t, done, "a missing Secret is no matter")

	_, err = rebooted(pool, "earlier")
	require.ErrorContains(t, err, "changed meanwhile")

	pool.Settings.Spec.Rollout.Updates = []v1alpha1.NodeUpdate{{HostName: "a"}}
	done, err = rebooted(pool, "now")
	require.NoError(t, err)
	assert.False(t, done)

	pool.Settings.Spec.Rollout.Failure = &v1alpha1.RolloutFailure{HostName: "a", Message: "no kubelet"}
	_, err = rebooted(pool, "now")
	assert.ErrorContains(t, err, "halted on a: no kubelet")
}

func TestRebootingTheOnlyMemberSaysThatTheAPIGoesAway(t *testing.T) {
	pool := rebootedPool()

	pool.Nodes = make([]configview.Node, 1)
	assert.Contains(t, rebootQuestion(pool), "API is away")

	pool.Nodes = make([]configview.Node, 3)
	assert.NotContains(t, rebootQuestion(pool), "API")
}
