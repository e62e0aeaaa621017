package claim_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/hosts/claim"
	"hostler.dev/hostler/test/fixture"
)

// choosing returns a new worker's view of twenty free hosts, in the zones 0 and 1 by turns.
func choosing(name string) *claim.Snapshot {
	snapshot := snapshotOf(held(fixture.Worker(name)))
	snapshot.Market.Free = nil

	for i := range 20 {
		host := fixture.Host(fmt.Sprint("h", i))
		host.Labels[fixture.ZoneLabel] = fmt.Sprint(i % 2)
		snapshot.Market.Free = append(snapshot.Market.Free, host)
	}

	return snapshot
}

func chosen(t *testing.T, snapshot *claim.Snapshot) *v1alpha1.Host {
	t.Helper()

	decision := claim.Decide(snapshot)
	require.Equal(t, claim.Intend, decision.Action, decision.Wait.Message)

	return decision.Host
}

func TestAMachineGoesWhereItsClusterHasFewestHosts(t *testing.T) {
	for i := range 10 {
		snapshot := choosing(fmt.Sprint("w", i))
		snapshot.Market.Spread = map[string]int{"0": 2, "1": 1}

		assert.Equal(t, "1", chosen(t, snapshot).Labels[fixture.ZoneLabel])
	}
}

func TestMachinesThatChooseAtOnceMostlyChooseDifferentHosts(t *testing.T) {
	names := sets.New[string]()

	for i := range 20 {
		snapshot := choosing(fmt.Sprint("w", i))
		name := chosen(t, snapshot).Name
		names.Insert(name)

		slices.Reverse(snapshot.Market.Free)
		assert.Equal(t, name, chosen(t, snapshot).Name, "the order of the list must not count")
	}

	assert.GreaterOrEqual(t, names.Len(), 10)
}

func TestAWorkerLeavesTheHostsThatAWaitingControlPlaneCouldUse(t *testing.T) {
	snapshot, member := choosing("w"), fixture.Member("m")

	need, err := snapshot.Setting.NeedOf(member.HostMachine, member.Machine)
	require.NoError(t, err)

	snapshot.Market.Reserved = []fit.Need{need}
	assert.Equal(t, claim.None, claim.Decide(snapshot).Action)

	snapshot.Market.Free[7].Status.Facts.CPUs = 1
	assert.Equal(t, "h7", chosen(t, snapshot).Name)
}
