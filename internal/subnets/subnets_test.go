package subnets_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/subnets"
)

func of(pods, services string) (subnets.Subnets, error) {
	return subnets.Of(clusterv1.ClusterNetwork{
		Pods:     clusterv1.NetworkRanges{CIDRBlocks: strings.Fields(pods)},
		Services: clusterv1.NetworkRanges{CIDRBlocks: strings.Fields(services)},
	})
}

func TestUsableSubnetsAreAcceptedAndKeepTheirOrder(t *testing.T) {
	for name, test := range map[string]struct{ pods, services, want string }{
		"defaults":          {"", "", "10.244.0.0/16 10.96.0.0/12"},
		"side by side":      {"10.0.0.0/16", "10.1.0.0/28", "10.0.0.0/16 10.1.0.0/28"},
		"both, IPv6 before": {"fd00::/56 10.0.0.0/16", "fd01::/108 10.1.0.0/16", "fd00::/56,10.0.0.0/16 fd01::/108,10.1.0.0/16"},
	} {
		t.Run(name, func(t *testing.T) {
			ranges, err := of(test.pods, test.services)
			require.NoError(t, err)
			require.NoError(t, ranges.Validate())
			assert.Equal(t, test.want, ranges.Pods.String()+" "+ranges.Services.String())
		})
	}
}

func TestUnusableSubnetsAreRefusedWithTheCause(t *testing.T) {
	for name, test := range map[string]struct{ pods, services, want string }{
		"an address":          {"10.0.0.0", "", `the pod subnet "10.0.0.0" is not a range`},
		"IPv4 written as 6":   {"", "::ffff:10.0.0.0/112", "is not a range"},
		"host bits":           {"10.244.1.0/16", "", "write 10.244.0.0/16"},
		"two of a family":     {"10.0.0.0/16 10.1.0.0/16", "", "one IPv4 and one IPv6"},
		"inside a default":    {"10.100.0.0/16", "", "overlaps the Service subnet 10.96.0.0/12"},
		"around the Services": {"10.0.0.0/8", "", "overlaps"},
		"other families":      {"fd00::/56", "", "same address families"},
		"other order":         {"fd00::/56 10.0.0.0/16", "10.1.0.0/16 fd01::/108", "same order"},
		"no address for DNS":  {"", "10.96.0.0/29", "from /12 to /28"},
		"too many Services":   {"fd00::/56", "fd01::/64", "from /108 to /124"},
	} {
		t.Run(name, func(t *testing.T) {
			ranges, err := of(test.pods, test.services)
			if err == nil {
				err = ranges.Validate()
			}

			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestThePodSubnetMustHaveARangeForEachNode(t *testing.T) {
	for name, test := range map[string]struct {
		pods     string
		nodes    int
		argument v1alpha1.Arg
		fits     bool
	}{
		"the default, full":     {pods: "10.244.0.0/16", nodes: 256, fits: true},
		"the default, overfull": {pods: "10.244.0.0/16", nodes: 257},
		"one range, one node":   {pods: "10.244.0.0/24", nodes: 1, fits: true},
		"one range, two nodes":  {pods: "10.244.0.0/24", nodes: 2},
		"less than one range":   {pods: "10.244.0.0/25", nodes: 1},
		"too many ranges":       {pods: "fd00::/32", nodes: 1},
		"IPv6":                  {pods: "fd00::/56", nodes: 3, fits: true},
		"smaller ranges":        {"10.244.0.0/24", 4, v1alpha1.Arg{Name: "node-cidr-mask-size-ipv4", Value: "26"}, true},
		"for either family":     {"10.244.0.0/24", 4, v1alpha1.Arg{Name: "node-cidr-mask-size", Value: "26"}, true},
		"no ranges handed out":  {"10.244.0.0/25", 9, v1alpha1.Arg{Name: "allocate-node-cidrs", Value: "false"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			ranges, err := of(test.pods, "")
			require.NoError(t, err)

			err = ranges.CheckNodes(test.nodes, v1alpha1.Args{test.argument})
			assert.Equal(t, test.fits, err == nil, "%v", err)
		})
	}
}

func TestHoldingNamesTheSubnetOfAnAddress(t *testing.T) {
	ranges, err := of("", "")
	require.NoError(t, err)

	for address, want := range map[string]string{"10.244.3.4": "10.244.0.0/16", "10.111.255.255": "10.96.0.0/12"} {
		subnet, held := ranges.Holding(address)
		assert.True(t, held, address)
		assert.Equal(t, want, subnet.String())
	}

	for _, address := range []string{"10.112.0.0", "fd00::1", "", "nonsense"} {
		_, held := ranges.Holding(address)
		assert.False(t, held, address)
	}
}
