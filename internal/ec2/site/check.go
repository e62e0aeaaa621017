package site

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
)

const defaultZones = 3

// subnets are where a cluster's parts go. An ID is empty until its subnet exists.
type subnets struct {
	vpc string
	// ranges are the networks from which nodes reach the balancer.
	ranges []string
	// private are for nodes. Those for the balancer are one in each zone.
	private, balancer []string
	bastion           string
}

// check holds the settings against AWS, and changes nothing. What could only keep a cluster from starting is not held against one that runs.
func (p *pass) check(ctx context.Context) error {
	if p.ownsVPC() {
		return p.checkNewVPC(ctx)
	}

	network := p.site.Spec.Network
	publicIDs := network.PublicSubnetIDs

	if len(publicIDs) == 0 {
		publicIDs = network.SubnetIDs
	}

	private, privateErr := p.aws.Subnets(ctx, network.SubnetIDs)
	public, publicErr := p.aws.Subnets(ctx, publicIDs)
	groups, groupErr := p.aws.Groups(ctx, network.SecurityGroupIDs)

	if err := cmp.Or(privateErr, publicErr, groupErr, placement.CheckVPC(network.VPCID, slices.Concat(private, public), groups)); err != nil {
		return err
	}

	if err := p.useSubnets(private, public); err != nil || p.site.Status.Initialization.Provisioned {
		return err
	}

	if err := placement.CheckRanges(p.cluster, private); err != nil || p.Accounts.SkipRouteCheck {
		return err
	}

	return cmp.Or(p.checkPublic(ctx), placement.CheckRoutes(ctx, p.aws, private, false, placement.ServerAt(p.Accounts.Gateway.URL)))
}

func (p *pass) useSubnets(private, public []types.Subnet) error {
	p.given = subnets{vpc: p.site.Spec.Network.VPCID, private: p.site.Spec.Network.SubnetIDs, bastion: aws.ToString(public[0].SubnetId)}

	if p.site.Spec.Balancer.Internal {
		public = private
	}

	for _, subnet := range private {
		zone := aws.ToString(subnet.AvailabilityZone)
		if p.given.ranges = append(p.given.ranges, aws.ToString(subnet.CidrBlock)); slices.Contains(p.zones, zone) {
			continue
		}

		index := slices.IndexFunc(public, func(other types.Subnet) bool { return aws.ToString(other.AvailabilityZone) == zone })
		if index < 0 {
			return cloud.Faultf("NoSubnet", "The load balancer needs a public subnet in %s, to reach the nodes in %s.", zone, aws.ToString(subnet.SubnetId))
		}

		p.zones, p.given.balancer = append(p.zones, zone), append(p.given.balancer, aws.ToString(public[index].SubnetId))
	}

	return nil
}

func (p *pass) checkPublic(ctx context.Context) error {
	if p.site.Spec.Balancer.Internal {
		return nil
	}

	tables, err := p.aws.RouteTables(ctx, p.given.vpc)
	if err != nil {
		return err
	}

	outward := func(route types.Route) bool { return strings.HasPrefix(aws.ToString(route.GatewayId), "igw-") }

	for _, subnet := range p.given.balancer {
		if !slices.ContainsFunc(placement.TableOf(subnet, tables).Routes, outward) {
			return cloud.Faultf("NoRoute", "A public load balancer in %s could not be reached: it has no route to an internet gateway. "+
				"Name public subnets with --aws-public-subnet, or use --aws-internal.", subnet)
		}
	}

	return nil
}

func (p *pass) checkNewVPC(ctx context.Context) error {
	if record := p.site.Spec.Record; record != nil {
		p.zones = record.Zones

		return nil
	}

	known, err := p.aws.Zones(ctx)
	if err != nil {
		return err
	}

	if p.zones = p.site.Spec.Network.Zones; len(p.zones) == 0 {
		p.zones = known[:min(len(known), defaultZones)]
	}

	for _, zone := range p.zones {
		if !slices.Contains(known, zone) {
			return cloud.Faultf("UnknownZone", "%s has no zone %s. It has %s.", p.aws.Region, zone, strings.Join(known, ", "))
		}
	}

	if len(p.zones) == 0 {
		return cloud.Faultf("UnknownZone", "%s has no zone that is available.", p.aws.Region)
	}

	if err := placement.CheckRanges(p.cluster, []types.Subnet{{CidrBlock: aws.String(p.cidr())}}); err != nil || p.Accounts.SkipRouteCheck {
		return err
	}

	return placement.ServerAt(p.Accounts.Gateway.URL).CheckFromInternet()
}

func (p *pass) cidr() string { return cmp.Or(p.site.Spec.Network.CIDR, v1alpha1.DefaultVPCCIDR) }
