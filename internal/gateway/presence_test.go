package gateway

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

func (r rig) connectedAfterSweep() []string {
	r.t.Helper()

	require.NoError(r.t, r.renewLease(r.t.Context()))
	require.NoError(r.t, r.sweepHosts(r.t.Context()))

	var names []string

	for _, host := range r.hosts() {
		if host.Status.Connection != nil {
			names = append(names, host.Name)
		}
	}

	return names
}

func TestAHostIsLostWhenNoLiveGatewayHoldsIt(t *testing.T) {
	rig := newRig(t)

	options := rig.Options
	options.Replica = "two"
	other := New(options)
	require.NoError(t, other.renewLease(t.Context()))

	rig.sessions.take("seated", &seat{}, rig.clock.Now())
	rig.connect("seated", rig.id)
	rig.connect("unseated", rig.id)
	rig.connect("elsewhere", other.id)
	rig.connect("from-before", "an earlier run")

	assert.ElementsMatch(t, []string{"seated", "elsewhere"}, rig.connectedAfterSweep())

	rig.clock.Step(leaseDuration + time.Second)
	assert.Equal(t, []string{"seated"}, rig.connectedAfterSweep())
}

func TestAGatewayThatJustStartedGivesAgentsTimeToReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := newRig(t)
		rig.connect("host", "an earlier run")

		go rig.keepPresence(t.Context())

		for passed := time.Duration(0); passed < startupGrace; passed += leaseRenewal {
			synctest.Wait()
			require.NotNil(t, rig.hosts()[0].Status.Connection, passed)
			rig.clock.Step(leaseRenewal)
		}

		synctest.Wait()
		assert.Nil(t, rig.hosts()[0].Status.Connection)
	})
}

func TestAnExpiredTokenIsKeptForADay(t *testing.T) {
	rig := newRig(t)
	_, old := rig.token(time.Minute)
	recent, _ := rig.token(time.Hour)

	rig.clock.Step(expiredTokenLife + 2*time.Minute)
	require.NoError(t, rig.sweepTokens(t.Context()))

	assert.True(t, apierrors.IsNotFound(rig.api.Get(t.Context(), client.ObjectKeyFromObject(old), old)))

	_, err := rig.Enrol(t.Context(), enrolment(t, recent, "late"))
	assert.ErrorContains(t, err, "the token has expired")
}

func TestAnotherBootWaitsWhileAnotherLiveReplicaHasTheHost(t *testing.T) {
	r := newRig(t)
	other := New(Options{Client: r.api, Live: r.api, Clock: r.clock, Replica: "other"})
	require.NoError(t, other.renewLease(t.Context()))

	host := &v1alpha1.Host{Status: v1alpha1.HostStatus{Connection: &v1alpha1.Connection{Gateway: other.id}, Facts: v1alpha1.Facts{BootID: "first"}}}
	require.NoError(t, r.checkElsewhere(t.Context(), host, "first"))
	require.ErrorContains(t, r.checkElsewhere(t.Context(), host, "second"), "another boot")

	r.clock.Step(leaseDuration + time.Second)
	require.NoError(t, r.checkElsewhere(t.Context(), host, "second"))

	r.clock.Step(expiredLeaseLife)
	require.NoError(t, errors.Join(r.renewLease(t.Context()), r.sweepLeases(t.Context())))

	var leases coordinationv1.LeaseList

	require.NoError(t, r.api.List(t.Context(), &leases))
	require.Len(t, leases.Items, 1)
	assert.Equal(t, r.id, *leases.Items[0].Spec.HolderIdentity)
}
