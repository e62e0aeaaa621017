package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/hosts/inventory"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

type change func(*inventory.Snapshot)

func claimed(changes []change) inventory.Snapshot {
	node := fixture.Worker("w").At(v1alpha1.WorkBootstrapped)
	snapshot := inventory.Snapshot{Host: node.Host, Holder: node.HostMachine, Machine: node.Machine, Cluster: fixture.Cluster()}

	for _, change := range changes {
		change(&snapshot)
	}

	return snapshot
}

func paused(s *inventory.Snapshot)         { s.Cluster.Spec.Paused = new(true) }
func allGone(s *inventory.Snapshot)        { s.Holder, s.Machine, s.Cluster = nil, nil, nil }
func machineGone(s *inventory.Snapshot)    { s.Machine = nil }
func machineDeleted(s *inventory.Snapshot) { fixture.Delete(s.Machine) }
func otherMachine(s *inventory.Snapshot)   { s.Machine.Spec.ProviderID = "hostler://default/other/claim" }
func otherHolder(s *inventory.Snapshot)    { s.Holder.Spec = v1alpha1.HostMachineSpec{ID: "other"} }
func otherIntent(s *inventory.Snapshot)    { s.Holder.Spec.Claim.ID = "other" }
func noIntent(s *inventory.Snapshot)       { s.Holder.Spec.Claim = nil }
func released(s *inventory.Snapshot)       { s.Host.Spec.Claim.Release = true }
func quarantined(s *inventory.Snapshot)    { s.Host.Spec.Claim.Quarantine = true }
func cleanedUp(s *inventory.Snapshot)      { fixture.CleanUp(s.Host) }
func earlierClean(s *inventory.Snapshot)   { s.Host.Status.ReleasedClaimID = "old" }
func unclaimed(s *inventory.Snapshot)      { s.Host.Spec.Claim = nil }
func idle(s *inventory.Snapshot)           { s.Host.Status.Work = nil }
func lost(s *inventory.Snapshot)           { s.Host.Status.Connection = nil }

func unfit(s *inventory.Snapshot) {
	reconcile.SetCondition(&s.Host.Status.Conditions, v1alpha1.FitCondition, reconcile.Waitf("SwapOn", "Swap is on."), 0)
}

func TestAClaimEndsOnlyOnEvidence(t *testing.T) {
	for name, test := range map[string]struct {
		changes []change
		want    inventory.Action
	}{
		"held":                                {nil, inventory.None},
		"its holder and cluster are missing":  {[]change{allGone}, inventory.None},
		"a stranger has its holder's name":    {[]change{otherHolder}, inventory.None},
		"quarantined":                         {[]change{quarantined, allGone}, inventory.None},
		"its holder has another intent":       {[]change{otherIntent}, inventory.ReleaseExtra},
		"its holder has no intent":            {[]change{noIntent}, inventory.ReleaseExtra},
		"an extra claim, while paused":        {[]change{noIntent, paused}, inventory.None},
		"an extra claim, already released":    {[]change{noIntent, released}, inventory.None},
		"released, not yet clean":             {[]change{released, allGone}, inventory.None},
		"released, and the agent is silent":   {[]change{released, idle, lost, allGone}, inventory.None},
		"clean of an earlier claim":           {[]change{cleanedUp, earlierClean, allGone}, inventory.None},
		"clean, and the Machine remains":      {[]change{cleanedUp}, inventory.None},
		"clean, and the Machine is going":     {[]change{cleanedUp, machineDeleted}, inventory.None},
		"clean, and the Machine is gone":      {[]change{cleanedUp, machineGone}, inventory.Free},
		"clean, and the Machine is elsewhere": {[]change{cleanedUp, otherMachine}, inventory.Free},
		"clean, while paused":                 {[]change{cleanedUp, machineGone, paused}, inventory.None},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, inventory.Decide(claimed(test.changes))) })
	}
}

func TestAHostThatIsNotFreeSaysWhy(t *testing.T) {
	for name, test := range map[string]struct {
		changes []change
		state   v1alpha1.HostState
		says    string
	}{
		"free":              {[]change{unclaimed, idle}, v1alpha1.HostFree, ""},
		"unfit":             {[]change{unclaimed, idle, unfit}, v1alpha1.HostUnfit, "Swap is on."},
		"claimed":           {[]change{unfit}, v1alpha1.HostClaimed, "The Machine w holds it."},
		"lost":              {[]change{lost}, v1alpha1.HostLost, "not connected"},
		"cleaning up":       {[]change{released, allGone}, v1alpha1.HostReleasing, "cleaning up"},
		"clean":             {[]change{cleanedUp}, v1alpha1.HostReleasing, "once the Machine w is gone"},
		"orphaned":          {[]change{allGone}, v1alpha1.HostQuarantined, "hostler host release w-host"},
		"replaced":          {[]change{quarantined, allGone}, v1alpha1.HostQuarantined, "was replaced"},
		"a stranger's name": {[]change{otherHolder}, v1alpha1.HostQuarantined, "hostler host release w-host"},
		"an unknown claim":  {[]change{unclaimed}, v1alpha1.HostQuarantined, "hostler host release w-host"},
	} {
		t.Run(name, func(t *testing.T) {
			state, wait := inventory.StateOf(claimed(test.changes))

			assert.Equal(t, test.state, state)
			assert.Equal(t, state == v1alpha1.HostFree, wait.Done())
			assert.Contains(t, wait.Message, test.says)
		})
	}
}
