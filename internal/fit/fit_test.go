package fit_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/test/fixture"
)

func setting() fit.Setting {
	other := fixture.Bundle()
	other.Spec.Version, other.Spec.Architecture = "v1.35.0", "arm64"

	return fit.Setting{
		FailureDomainLabel: fixture.ZoneLabel, Bundles: []v1alpha1.Bundle{*fixture.Bundle(), *other}, Gateways: sets.New(fixture.Gateway),
	}
}

func needOf(t *testing.T, node fixture.Node) fit.Need {
	t.Helper()

	need, err := setting().NeedOf(node.HostMachine, node.Machine)
	require.NoError(t, err)

	return need
}

func TestAHostThatCannotBeClaimedSaysWhy(t *testing.T) {
	problem := func(controlPlaneOnly bool) func(*v1alpha1.Host) {
		return func(h *v1alpha1.Host) {
			h.Status.Problems = []v1alpha1.Problem{{Message: "it is broken", ControlPlaneOnly: controlPlaneOnly}}
		}
	}
	address := func(addresses ...string) func(*v1alpha1.Host) {
		return func(h *v1alpha1.Host) { h.Status.Facts.Addresses = addresses }
	}

	for name, test := range map[string]struct {
		change     func(*v1alpha1.Host)
		want       string
		fitsWorker bool
	}{
		"claimed":            {func(h *v1alpha1.Host) { h.Spec.Claim = &v1alpha1.Claim{ID: "a"} }, "already claimed", false},
		"releasing":          {func(h *v1alpha1.Host) { h.Spec.Claim = &v1alpha1.Claim{Release: true} }, "being released", false},
		"being removed":      {func(h *v1alpha1.Host) { fixture.Delete(h) }, "being released", false},
		"lost":               {func(h *v1alpha1.Host) { h.Status.Connection = nil }, "not connected", false},
		"on a dead gateway":  {func(h *v1alpha1.Host) { h.Status.Connection.Gateway = "dead" }, "not connected", false},
		"still a node":       {func(h *v1alpha1.Host) { h.Status.Work = &v1alpha1.Work{ClaimID: "old"} }, "quarantined", false},
		"without a bundle":   {func(h *v1alpha1.Host) { h.Status.Facts.Architecture = "arm64" }, "v1.36.3 --arch arm64", false},
		"unfit":              {problem(false), "unfit: it is broken", false},
		"without an address": {address(), "without an IP address", false},
		"among the Services": {address("10.96.0.7"), "10.96.0.0/12", false},
		"unfit for etcd":     {problem(true), "unfit: it is broken", true},
		"of another family":  {address("2001:db8::1"), "address family", true},
		"one CPU":            {func(h *v1alpha1.Host) { h.Status.Facts.CPUs = 1 }, "too small", true},
		"little memory":      {func(h *v1alpha1.Host) { h.Status.Facts.Memory = resource.MustParse("1699Mi") }, "too small", true},
	} {
		t.Run(name, func(t *testing.T) {
			host, member, worker := fixture.Host("a"), needOf(t, fixture.Member("m")), needOf(t, fixture.Worker("w"))
			require.Empty(t, member.Misfit(host))

			test.change(host)
			assert.Contains(t, member.Misfit(host), test.want)
			assert.Equal(t, test.fitsWorker, worker.Misfit(host) == "")
		})
	}
}

func TestAControlPlaneHostHasToBeOnTheNetworkOfTheVirtualIP(t *testing.T) {
	host, member, worker := fixture.Host("a"), needOf(t, fixture.Member("m")), needOf(t, fixture.Worker("w"))

	for address, want := range map[string]string{
		"192.0.2.200":   "",
		"198.51.100.7":  "not on the network of the virtual IP 198.51.100.7",
		fixture.Address: "using the cluster's virtual IP 192.0.2.10 as its own address",
	} {
		member.VirtualIP = netip.MustParseAddr(address)
		assert.Equal(t, want, member.Misfit(host))
	}

	worker.VirtualIP = netip.MustParseAddr("198.51.100.7")
	assert.Empty(t, worker.Misfit(host))
}

func TestAMachineTakesOnlyHostsOfItsSelectorAndFailureDomain(t *testing.T) {
	node := fixture.Worker("w")
	node.HostMachine.Spec.HostSelector.MatchLabels = map[string]string{"rack": "a"}
	node.Machine.Spec.FailureDomain = "north"
	need, host := needOf(t, node), node.Host

	assert.Equal(t, `not selected by "rack=a"`, need.Misfit(host))

	host.Labels["rack"] = "a"
	assert.Equal(t, "not in the failure domain north", need.Misfit(host))

	host.Labels[fixture.ZoneLabel] = "north"
	assert.Empty(t, need.Misfit(host))
}

func TestABadSelectorIsRefusedRatherThanMatchingEverything(t *testing.T) {
	node := fixture.Worker("w")
	node.HostMachine.Spec.HostSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "rack", Operator: "Near"}}

	_, err := setting().NeedOf(node.HostMachine, node.Machine)
	assert.ErrorContains(t, err, "spec.hostSelector")
}

func TestAnExplanationGroupsHostsByReasonInAnyOrder(t *testing.T) {
	hosts := make([]v1alpha1.Host, 9)
	for i := range hosts {
		hosts[i] = *fixture.Host(fmt.Sprint("h", i))

		switch {
		case i < 5:
			hosts[i].Status.Connection = nil
		case i < 7:
			hosts[i].Spec.Claim = &v1alpha1.Claim{}
		case i < 8:
			hosts[i].Status.Facts.Addresses = nil
		}
	}

	for range 2 {
		lines, fitting := needOf(t, fixture.Worker("w")).Explain(hosts)

		assert.Equal(t, 1, fitting)
		assert.Equal(t, []string{
			"h5 and h6 are already claimed", "h0, h1, h2 and 2 more are not connected", "h7 is without an IP address",
		}, lines)
		slices.Reverse(hosts)
	}
}

func TestAnExplanationStaysShortInALargeFleet(t *testing.T) {
	hosts := make([]v1alpha1.Host, 500)
	for i := range hosts {
		hosts[i] = *fixture.Host(fmt.Sprint("h", i))
		hosts[i].Status.Problems = []v1alpha1.Problem{{Message: fmt.Sprint("fault ", i)}}
	}

	lines, _ := needOf(t, fixture.Worker("w")).Explain(hosts)

	require.Len(t, lines, 9)
	assert.Contains(t, lines[8], "hostler host list")
}
