package integration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

const swapMessage = "swap is on; run swapoff -a"

func TestFactsReachTheHost(t *testing.T) {
	t.Parallel()

	host := newTenant(t).enrolled("host")
	host.report.Facts.Addresses = append(host.report.Facts.Addresses, "not an address", "::ffff:127.0.0.9")

	facts := host.attach().awaitState(v1alpha1.HostFree).Status.Facts
	assert.Equal(t, "8Gi", facts.Memory.String())

	facts.Memory = resource.Quantity{}
	assert.Equal(t, v1alpha1.Facts{
		AgentVersion: "v0.1.0", Hostname: "host", Architecture: "amd64", CPUs: 4, OS: "Debian GNU/Linux 13", Kernel: "6.12.0",
		BootID: host.report.GetFacts().GetBootId(), Addresses: []string{host.address.String(), "127.0.0.9"}, CgroupVersion: 2,
	}, facts)
}

func TestAProblemMakesAHostUnfitForAsLongAsItLasts(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")

	host.report.Problems = []*wire.Problem{{Reason: "SwapOn", Message: swapMessage}}
	host.send()
	assert.Equal(t, []v1alpha1.Problem{{Reason: "SwapOn", Message: swapMessage}}, host.awaitState(v1alpha1.HostUnfit).Status.Problems)
	assert.Contains(t, tenant.must("host", "show", "host"), "Unfit: "+swapMessage)

	host.report.Problems = []*wire.Problem{{Reason: "PortInUse", Message: "port 6443 is in use", ControlPlaneOnly: true}}
	host.send()
	assert.Len(t, host.awaitState(v1alpha1.HostFree).Status.Problems, 1, "it can still be a worker")
}

func TestClockSkewIsReported(t *testing.T) {
	t.Parallel()

	host := newTenant(t).connected("host")

	for skew, words := range map[time.Duration]string{time.Hour: "ahead of the server's", -time.Hour: "behind the server's"} {
		host.skew = skew
		host.send()
		host.await(func(c *assert.CollectT, host *v1alpha1.Host) {
			assert.Equal(c, v1alpha1.HostUnfit, host.Status.State)
			assert.Contains(c, reconcile.WaitOf(host.Status.Conditions, v1alpha1.FitCondition).Message, words)
		})
	}

	host.skew = 0
	host.send()
	assert.Empty(t, host.awaitState(v1alpha1.HostFree).Status.Problems)
}

func TestAHostIsLostUntilItsAgentReturns(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")
	host.awaitState(v1alpha1.HostFree)

	host.hangUp()
	assert.Nil(t, host.awaitState(v1alpha1.HostLost).Status.Connection)
	assert.Contains(t, tenant.must("host", "show", "host"), "that it can reach "+tenant.gateway)

	host.report.Facts.BootId = "after a reboot"
	assert.Equal(t, "after a reboot", host.attach().awaitState(v1alpha1.HostFree).Status.Facts.BootID)
}

func TestAnAgentThatRestartedTakesOverItsConnection(t *testing.T) {
	t.Parallel()

	before := newTenant(t).connected("host")
	session := before.awaitState(v1alpha1.HostFree).Status.Connection.Session

	after := before.attach()
	require.ErrorContains(t, before.ended(), "attached again")
	after.awaitAssignment(func(*wire.Assignment) bool { return true })

	assert.NotEqual(t, session, after.awaitState(v1alpha1.HostFree).Status.Connection.Session)
}

func TestTheSameReportAgainCausesNoWrite(t *testing.T) {
	t.Parallel()

	host := newTenant(t).connected("host")

	host.skew, host.report.Problems = time.Hour, []*wire.Problem{{Reason: "SwapOn", Message: swapMessage}}
	host.send()

	settled := host.awaitState(v1alpha1.HostUnfit).ResourceVersion

	// Reports are stored in order, so each log shows that the report before it has been dealt with.
	for _, text := range []string{"one", "two", "three"} {
		host.skew += 5 * time.Second
		host.sendLog(text)
	}

	assert.Equal(t, settled, host.host().ResourceVersion)
}
