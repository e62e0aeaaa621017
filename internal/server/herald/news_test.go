package herald

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func reasons(told []news) (text string) {
	for _, each := range told {
		text += each.reason + map[bool]string{true: "!", false: "."}[each.warning]
	}

	return text
}

func TestAHostIsNewsOnlyWhenItLeavesItsRoutine(t *testing.T) {
	for states, wanted := range map[[2]v1alpha1.HostState]string{
		{"", v1alpha1.HostLost}:                          "",
		{v1alpha1.HostFree, v1alpha1.HostClaimed}:        "",
		{v1alpha1.HostReleasing, v1alpha1.HostFree}:      "",
		{v1alpha1.HostLost, v1alpha1.HostLost}:           "",
		{v1alpha1.HostLost, v1alpha1.HostQuarantined}:    "Quarantined!",
		{v1alpha1.HostClaimed, v1alpha1.HostMaintenance}: "Maintenance.",
	} {
		before, after := fixture.Host("h"), fixture.Host("h")
		before.Status.State, after.Status.State = states[0], states[1]
		assert.Equal(t, wanted, reasons(ofHost(before, after)), states)
	}
}

func TestAHostsFirstConnectionIsNoNewsAndEachLaterChangeIs(t *testing.T) {
	enrolled, connected, lost := new(v1alpha1.Host), new(v1alpha1.Host), new(v1alpha1.Host)
	reconcile.SetCondition(&connected.Status.Conditions, v1alpha1.ConnectedCondition, reconcile.Wait{}, 0)
	reconcile.SetCondition(&lost.Status.Conditions, v1alpha1.ConnectedCondition, reconcile.Waitf("Lost", "away"), 0)

	assert.Empty(t, ofHost(enrolled, connected))
	assert.Equal(t, "Lost!", reasons(ofHost(connected, lost)))
	assert.Equal(t, "Connected.", reasons(ofHost(lost, connected)))
}

func TestAFailureIsToldOnceHoweverOftenItIsRetried(t *testing.T) {
	working := fixture.Worker("w").At(v1alpha1.WorkBootstrapping).Host
	failing := working.DeepCopy()
	failing.Status.Work.Failure = "kubeadm failed"

	assert.Equal(t, "Failing!", reasons(ofHost(working, failing)))
	assert.Empty(t, ofHost(failing, failing))
}

func TestChangesOfEtcdAreNews(t *testing.T) {
	one := fixture.StartedBy(fixture.Member("first").At(v1alpha1.WorkBootstrapped).Machine)
	one.Status.Etcd = &v1alpha1.EtcdStatus{}

	two, ailing := one.DeepCopy(), one.DeepCopy()
	fixture.Enlist(two, fixture.Member("second").At(v1alpha1.WorkBootstrapped).Machine, v1alpha1.MemberVoting)
	reconcile.SetCondition(&ailing.Status.Conditions, v1alpha1.EtcdHealthyCondition, reconcile.Waitf("NoQuorum", "none"), 0)

	assert.Empty(t, ofControlPlane(one, one))
	assert.Equal(t, "MemberAdded.", reasons(ofControlPlane(one, two)))
	assert.Equal(t, "MemberRemoved.", reasons(ofControlPlane(two, one)))
	assert.Equal(t, "NoQuorum!", reasons(ofControlPlane(one, ailing)))
	assert.Equal(t, "EtcdHealthy.", reasons(ofControlPlane(ailing, one)))
}
