package site

import (
	"context"
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/internal/ec2/cloud"
)

const (
	anywhere = "0.0.0.0/0"

	publicRole, privateRole = "public-", "private-"
)

// Ranges returns those of a zone's subnets. Each private one is an eighth of the VPC, and the public ones share the last eighth.
func Ranges(vpc netip.Prefix, zone int) (private, public netip.Prefix) {
	eighth := func(whole netip.Prefix, index int) netip.Prefix {
		bits, start := whole.Bits()+3, whole.Addr().As4()
		binary.BigEndian.PutUint32(start[:], binary.BigEndian.Uint32(start[:])+uint32(index)<<(32-bits))

		return netip.PrefixFrom(netip.AddrFrom4(start), bits)
	}

	return eighth(vpc, zone), eighth(eighth(vpc, 7), zone)
}

func (p *pass) buildNetwork(ctx context.Context) subnets {
	places := subnets{vpc: p.buildVPC(ctx), ranges: []string{p.cidr()}}
	gateway := p.buildGateway(ctx, places.vpc)

	whole, err := netip.ParsePrefix(p.cidr())
	if p.fail(err) {
		return places
	}

	var (
		public []string
		nat    string
	)

	for i, zone := range p.zones {
		privateRange, publicRange := Ranges(whole, i)
		public = append(public, p.buildSubnet(ctx, publicRole+zone, places.vpc, zone, publicRange))
		places.private = append(places.private, p.buildSubnet(ctx, privateRole+zone, places.vpc, zone, privateRange))

		if i == 0 || !p.site.Spec.Network.SingleNATGateway {
			var address string

			nat, address = p.buildNAT(ctx, zone, public[i], gateway)
			places.ranges = append(places.ranges, address)
		}

		p.buildRoutes(ctx, privateRole+zone, places.vpc, types.Route{NatGatewayId: cloud.Optional(nat)}, places.private[i])
	}

	p.buildRoutes(ctx, "public", places.vpc, types.Route{GatewayId: cloud.Optional(gateway)}, public...)

	// AWS refuses a public balancer in a VPC without a gateway.
	if places.balancer, places.bastion = public, public[0]; p.site.Spec.Balancer.Internal {
		places.balancer = places.private
	} else if gateway == "" {
		places.balancer = []string{""}
	}

	return places
}

func (p *pass) buildVPC(ctx context.Context) string {
	vpc := p.ensure(ctx, vpcKind.part("cluster"), func(_ string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: aws.String(p.cidr()), TagSpecifications: tags.On(types.ResourceTypeVpc)})
		if err != nil {
			return nil, err
		}

		return made.Vpc.VpcId, nil
	})
	if vpc == "" || p.site.Status.Initialization.Provisioned {
		return vpc
	}

	names := ask(ctx, p, p.aws.DescribeVpcAttribute, &ec2.DescribeVpcAttributeInput{VpcId: &vpc, Attribute: types.VpcAttributeNameEnableDnsHostnames})
	if names != nil && (names.EnableDnsHostnames == nil || !aws.ToBool(names.EnableDnsHostnames.Value)) {
		call(ctx, p, p.aws.ModifyVpcAttribute, &ec2.ModifyVpcAttributeInput{
			VpcId: &vpc, EnableDnsHostnames: &types.AttributeBooleanValue{Value: aws.Bool(true)},
		})
	}

	return vpc
}

// buildGateway returns the internet gateway once it is attached.
func (p *pass) buildGateway(ctx context.Context, vpc string) string {
	gateway := p.ensure(ctx, gatewayKind.part("cluster"), func(_ string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{TagSpecifications: tags.On(types.ResourceTypeInternetGateway)})
		if err != nil {
			return nil, err
		}

		return made.InternetGateway.InternetGatewayId, nil
	})

	if gateway == "" || vpc == "" || len(p.gateways[gateway].Attachments) == 0 &&
		!call(ctx, p, p.aws.AttachInternetGateway, &ec2.AttachInternetGatewayInput{InternetGatewayId: &gateway, VpcId: &vpc}) {
		return ""
	}

	return gateway
}

func (p *pass) buildSubnet(ctx context.Context, role, vpc, zone string, cidr netip.Prefix) string {
	return p.ensure(ctx, subnetKind.part(role), func(_ string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: &vpc, AvailabilityZone: &zone, CidrBlock: aws.String(cidr.String()), TagSpecifications: tags.On(types.ResourceTypeSubnet),
		})
		if err != nil {
			return nil, err
		}

		return made.Subnet.SubnetId, nil
	}, vpc)
}

// buildNAT returns a zone's NAT gateway once it carries traffic, and the network that the traffic then comes from.
func (p *pass) buildNAT(ctx context.Context, zone, subnet, gateway string) (nat, source string) {
	address := p.ensure(ctx, addressKind.part(zone), func(_ string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.AllocateAddress(ctx, &ec2.AllocateAddressInput{
			Domain: types.DomainTypeVpc, TagSpecifications: tags.On(types.ResourceTypeElasticIp),
		})
		if err != nil {
			return nil, err
		}

		return made.AllocationId, nil
	})

	nat = p.ensure(ctx, natKind.part(zone), func(token string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
			ClientToken: &token, SubnetId: &subnet, AllocationId: &address, TagSpecifications: tags.On(types.ResourceTypeNatgateway),
		})
		if err != nil {
			return nil, err
		}

		return made.NatGateway.NatGatewayId, nil
	}, subnet, address, gateway)

	if address != "" {
		source = aws.ToString(p.addresses[address].PublicIp) + "/32"
	}

	if nat != "" && p.nats[nat].State != types.NatGatewayStateAvailable {
		p.pending, nat = append(p.pending, natKind.part(zone)), ""
	}

	return nat, source
}

// buildRoutes leaves alone a default route that works, since a user may have led it through a firewall.
func (p *pass) buildRoutes(ctx context.Context, role, vpc string, out types.Route, subnets ...string) {
	id := p.ensure(ctx, routesKind.part(role), func(token string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{
			ClientToken: &token, VpcId: &vpc, TagSpecifications: tags.On(types.ResourceTypeRouteTable),
		})
		if err != nil {
			return nil, err
		}

		return made.RouteTable.RouteTableId, nil
	}, vpc)
	if id == "" {
		return
	}

	table := p.tables[id]

	for _, subnet := range subnets {
		its := func(association types.RouteTableAssociation) bool {
			return aws.ToString(association.SubnetId) == subnet
		}
		if subnet != "" && !slices.ContainsFunc(table.Associations, its) {
			call(ctx, p, p.aws.AssociateRouteTable, &ec2.AssociateRouteTableInput{RouteTableId: &id, SubnetId: &subnet})
		}
	}

	switch index := slices.IndexFunc(table.Routes, func(route types.Route) bool { return aws.ToString(route.DestinationCidrBlock) == anywhere }); {
	case out.GatewayId == nil && out.NatGatewayId == nil:
	case index < 0:
		call(ctx, p, p.aws.CreateRoute, &ec2.CreateRouteInput{
			RouteTableId: &id, DestinationCidrBlock: aws.String(anywhere), GatewayId: out.GatewayId, NatGatewayId: out.NatGatewayId,
		})
	case p.broken(table.Routes[index]):
		call(ctx, p, p.aws.ReplaceRoute, &ec2.ReplaceRouteInput{
			RouteTableId: &id, DestinationCidrBlock: aws.String(anywhere), GatewayId: out.GatewayId, NatGatewayId: out.NatGatewayId,
		})
	}
}

func (p *pass) broken(route types.Route) bool {
	nat := p.resource(aws.ToString(route.NatGatewayId))

	return route.State == types.RouteStateBlackhole || nat != nil && nat.dead
}
