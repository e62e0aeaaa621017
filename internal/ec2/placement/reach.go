package placement

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/subnets"
)

const noRoute = "NoRoute"

// carrierGrade is not on the internet either. Overlay networks such as Tailscale use it.
var carrierGrade = netip.MustParsePrefix("100.64.0.0/10")

// Target is something that instances have to reach. Of a name, nothing is known: it may resolve differently in the VPC.
type Target struct{ What, Host string }

// ServerAt returns the gateway as a target.
func ServerAt(address string) Target {
	target := Target{What: "the server"}
	if parsed, err := url.Parse(address); err == nil {
		target.Host = parsed.Hostname()
	}

	return target
}

func (t Target) address() netip.Addr {
	if t.Host == "localhost" {
		return netip.IPv6Loopback()
	}

	address, _ := netip.ParseAddr(t.Host)

	return address
}

func (t Target) private() bool { return t.address().IsPrivate() || carrierGrade.Contains(t.address()) }

func (t Target) checkGlobal() error {
	if address := t.address(); address.IsValid() && (!address.IsGlobalUnicast() || !address.Is4()) {
		return cloud.Faultf(noRoute, "No instance can reach %s at %s. It needs an IPv4 address that is routed; see `hostler server --advertise`.",
			t.What, t.Host)
	}

	return nil
}

// CheckFromInternet refuses a target that a new VPC, which has only the internet, cannot reach.
func (t Target) CheckFromInternet() error {
	if t.private() {
		return cloud.Faultf(noRoute, "A new VPC has no route to %s at the private address %s. Start the server with a public --advertise, "+
			"or use a VPC that has a route, with --aws-vpc. If you will connect the VPC yourself, start the server with --aws-no-route-check.",
			t.What, t.Host)
	}

	return t.checkGlobal()
}

// CheckRoutes refuses a subnet whose route table leads to one of the targets by no way that can work.
func CheckRoutes(ctx context.Context, account *cloud.Account, from []types.Subnet, publicIP bool, targets ...Target) error {
	for _, target := range targets {
		if err := target.checkGlobal(); err != nil {
			return err
		}

		for _, subnet := range from {
			if !target.address().IsValid() {
				break
			}

			tables, err := account.RouteTables(ctx, aws.ToString(subnet.VpcId))
			if err != nil {
				return err
			}

			table := TableOf(aws.ToString(subnet.SubnetId), tables)

			if flaw := target.flawOf(table.Routes, publicIP || aws.ToBool(subnet.MapPublicIpOnLaunch)); flaw != "" {
				return cloud.Faultf(noRoute, "Instances in %s cannot reach %s at %s: the route table %s %s.",
					aws.ToString(subnet.SubnetId), target.What, target.Host, aws.ToString(table.RouteTableId), flaw)
			}
		}
	}

	return nil
}

// TableOf returns the subnet's own route table, or else the VPC's main one.
func TableOf(subnet string, tables []types.RouteTable) (main types.RouteTable) {
	for _, table := range tables {
		for _, association := range table.Associations {
			if aws.ToString(association.SubnetId) == subnet {
				return table
			}

			if aws.ToBool(association.Main) {
				main = table
			}
		}
	}

	return main
}

// flawOf says what is wrong with the route to the target, in words that follow the table's name. It is empty if there may be a way.
func (t Target) flawOf(routes []types.Route, publicIP bool) string {
	best, bits := types.Route{}, -1

	for _, route := range routes {
		// A list of prefixes may hold any address, unless it is one of AWS's own services.
		if route.DestinationPrefixListId != nil && !strings.HasPrefix(aws.ToString(route.GatewayId), "vpce-") {
			return ""
		}

		if prefix, err := netip.ParsePrefix(aws.ToString(route.DestinationCidrBlock)); err == nil && prefix.Contains(t.address()) && prefix.Bits() > bits {
			best, bits = route, prefix.Bits()
		}
	}

	switch direct := strings.HasPrefix(aws.ToString(best.GatewayId), "igw-"); {
	case bits < 0:
		return "has no route to it"
	case best.State == types.RouteStateBlackhole:
		return "has a route to it whose gateway is gone"
	case t.private() && (direct || bits == 0 && best.NatGatewayId != nil):
		return "sends that private address to the internet. Add a route through a VPN, a transit gateway or a peering"
	case direct && !publicIP:
		return "leads through an internet gateway, which needs a public address. Use --aws-public-ip, or a subnet behind a NAT gateway"
	default:
		return ""
	}
}

// CheckRanges refuses subnets that overlap the cluster's pods or Services. The cluster may be nil.
func CheckRanges(cluster *clusterv1.Cluster, from []types.Subnet) error {
	if cluster == nil {
		return nil
	}

	// Admission has refused what cannot be read.
	ranges, _ := subnets.Of(cluster.Spec.ClusterNetwork)

	for _, subnet := range from {
		own, _ := netip.ParsePrefix(aws.ToString(subnet.CidrBlock))

		for _, taken := range slices.Concat(ranges.Pods, ranges.Services) {
			if taken.Overlaps(own) {
				return cloud.Faultf("RangesOverlap", "The network %s on AWS overlaps %s, which is for the cluster's pods or Services.", own, taken)
			}
		}
	}

	return nil
}
