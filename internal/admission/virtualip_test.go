package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

// assertCause expects no fault if the cause is empty.
func assertCause(t *testing.T, cause string, faults field.ErrorList, about string) {
	t.Helper()

	if cause == "" {
		assert.Empty(t, faults, about)
	} else {
		assert.ErrorContains(t, faults.ToAggregate(), cause, about)
	}
}

func siteAt(name, virtualIP string) *v1alpha1.HostCluster {
	site := fixture.Site()
	site.Name, site.Spec.VirtualIP = name, virtualIP

	return site
}

func TestAVirtualIPIsAnUnusedUnicastAddress(t *testing.T) {
	balanced, foreign, linked := siteAt("balanced", ""), siteAt("foreign", "192.0.2.203"), fixture.Host("linked")
	balanced.Spec.ControlPlaneEndpoint.Host = "192.0.2.202"
	foreign.Namespace = "elsewhere"
	linked.Status.Facts = v1alpha1.Facts{Addresses: []string{"198.51.100.1"}, Networks: []string{"198.51.100.0/31", "2001:db8::/64"}}

	rules := rules{live: fixture.API(fixture.Host("host"), linked, siteAt("other", "192.0.2.201"), siteAt("demo", "192.0.2.204"), balanced, foreign)}

	for address, cause := range map[string]string{
		"192.0.2.200":        "",
		"192.0.2.200/24":     "plain IPv4",
		"192.0.2.020":        "plain IPv4",
		"::ffff:192.0.2.200": "plain IPv4",
		"2001:db8::1":        "plain IPv4",
		"127.0.0.2":          "loopback",
		"169.254.7.7":        "link-local",
		"224.0.0.18":         "multicast",
		"0.0.0.0":            "unspecified",
		"255.255.255.255":    "broadcast",
		fixture.Address:      "an address of the host host",
		"192.0.2.0":          "the network address of 192.0.2.0/24",
		"192.0.2.255":        "the broadcast address of 192.0.2.0/24",
		"198.51.100.0":       "",
		"192.0.2.201":        "the virtual IP of the HostCluster other",
		"192.0.2.202":        "the endpoint of the HostCluster balanced",
		"192.0.2.203":        "",
		"192.0.2.204":        "",
	} {
		assertCause(t, cause, rules.hostCluster(t.Context(), nil, siteAt("demo", address)), address)
	}
}

func TestAStoredHostClusterCanStillBeChangedOnceAHostReportsItsVirtualIP(t *testing.T) {
	site := siteAt("demo", fixture.Address)

	assert.Empty(t, rules{live: fixture.API(fixture.Host("host"))}.hostCluster(t.Context(), site, site))
}
