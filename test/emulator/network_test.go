package emulator_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheNetworkIsFoundByItsTags(t *testing.T) {
	s := newScene(t)

	assert.Len(t, must(s.ec2.DescribeAvailabilityZones(s.ctx, &ec2.DescribeAvailabilityZonesInput{
		Filters: append(by("state", "available"), by("zone-type", "availability-zone")...),
	})).AvailabilityZones, 6)
	assert.Len(t, must(s.ec2.DescribeVpcs(s.ctx, &ec2.DescribeVpcsInput{Filters: ours()})).Vpcs, 1)
	assert.Len(t, must(s.ec2.DescribeSubnets(s.ctx, &ec2.DescribeSubnetsInput{Filters: ours()})).Subnets, 1)
	assert.Len(t, must(s.ec2.DescribeSecurityGroups(s.ctx, &ec2.DescribeSecurityGroupsInput{Filters: ours()})).SecurityGroups, 1)
	assert.Len(t, must(s.ec2.DescribeInternetGateways(s.ctx, &ec2.DescribeInternetGatewaysInput{Filters: ours()})).InternetGateways, 1)
	assert.Empty(t, must(s.ec2.DescribeVpcs(s.ctx, &ec2.DescribeVpcsInput{Filters: by("tag:example.com/owner", "us")})).Vpcs)

	must(s.ec2.ModifyVpcAttribute(s.ctx, &ec2.ModifyVpcAttributeInput{VpcId: s.vpc, EnableDnsHostnames: &types.AttributeBooleanValue{Value: new(true)}}))
	attribute := must(s.ec2.DescribeVpcAttribute(s.ctx, &ec2.DescribeVpcAttributeInput{VpcId: s.vpc, Attribute: "enableDnsHostnames"}))
	assert.True(t, *attribute.EnableDnsHostnames.Value)
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	s := newScene(t)

	card := must(s.ec2.CreateNetworkInterface(s.ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: s.subnet, Groups: []string{*s.group}})).NetworkInterface
	assert.Equal(t, "DependencyViolation", s.deleteSubnet())
	assert.Equal(t, "DependencyViolation", s.deleteGroup(s.group))
	must(s.ec2.DeleteNetworkInterface(s.ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: card.NetworkInterfaceId}))

	assert.Empty(t, s.deleteSubnet())
	assert.Equal(t, "InvalidSubnetID.NotFound", s.deleteSubnet())
	assert.Empty(t, s.deleteGroup(s.group))
	assert.Equal(t, "DependencyViolation", code(s.ec2.DeleteVpc(s.ctx, &ec2.DeleteVpcInput{VpcId: s.vpc})))
	assert.Equal(t, "DependencyViolation", code(s.ec2.DeleteInternetGateway(s.ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: s.gateway})))
	assert.Equal(t, []string{"internet-gateway " + *s.gateway, "vpc " + *s.vpc}, s.Leftovers())
	assert.Empty(t, s.dismantle())
}

func TestDuplicatesAreRefused(t *testing.T) {
	s := newScene(t)

	assert.Equal(t, "InvalidSubnet.Conflict", code(s.ec2.CreateSubnet(s.ctx, &ec2.CreateSubnetInput{VpcId: s.vpc, CidrBlock: new("10.0.0.0/20")})))
	assert.Equal(t, "InvalidGroup.Duplicate",
		code(s.ec2.CreateSecurityGroup(s.ctx, &ec2.CreateSecurityGroupInput{VpcId: s.vpc, GroupName: new("nodes"), Description: new("x")})))
	assert.Equal(t, "Resource.AlreadyAssociated",
		code(s.ec2.AttachInternetGateway(s.ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: s.gateway, VpcId: s.vpc})))
}

func TestASubnetHasOneRouteTable(t *testing.T) {
	s := newScene(t)

	input := &ec2.CreateRouteTableInput{VpcId: s.vpc, ClientToken: new("once"), TagSpecifications: tagged("route-table")}
	table := must(s.ec2.CreateRouteTable(s.ctx, input)).RouteTable.RouteTableId
	assert.Equal(t, table, must(s.ec2.CreateRouteTable(s.ctx, input)).RouteTable.RouteTableId)
	assert.Len(t, must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{Filters: ours()})).RouteTables, 1)

	route := &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: s.gateway}
	must(s.ec2.CreateRoute(s.ctx, route))
	assert.Equal(t, "RouteAlreadyExists", code(s.ec2.CreateRoute(s.ctx, route)))

	other := must(s.ec2.CreateRouteTable(s.ctx, &ec2.CreateRouteTableInput{VpcId: s.vpc})).RouteTable.RouteTableId
	association := must(s.ec2.AssociateRouteTable(s.ctx, &ec2.AssociateRouteTableInput{RouteTableId: other, SubnetId: s.subnet})).AssociationId
	associate := &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: s.subnet}
	assert.Equal(t, "Resource.AlreadyAssociated", code(s.ec2.AssociateRouteTable(s.ctx, associate)))

	must(s.ec2.DisassociateRouteTable(s.ctx, &ec2.DisassociateRouteTableInput{AssociationId: association}))
	must(s.ec2.AssociateRouteTable(s.ctx, associate))
	assert.Equal(t, "DependencyViolation", code(s.ec2.DeleteRouteTable(s.ctx, &ec2.DeleteRouteTableInput{RouteTableId: table})))

	assert.Empty(t, s.deleteSubnet())
	must(s.ec2.DeleteRouteTable(s.ctx, &ec2.DeleteRouteTableInput{RouteTableId: table}))
	must(s.ec2.DeleteRouteTable(s.ctx, &ec2.DeleteRouteTableInput{RouteTableId: other}))
	assert.Empty(t, s.dismantle())
}

func TestANATGatewayHoldsItsAddressAndSubnetUntilItHasGone(t *testing.T) {
	s := newScene(t)
	gateways := func(filters []types.Filter) []types.NatGateway {
		return must(s.ec2.DescribeNatGateways(s.ctx, &ec2.DescribeNatGatewaysInput{Filter: filters})).NatGateways
	}

	address := must(s.ec2.AllocateAddress(s.ctx, &ec2.AllocateAddressInput{Domain: "vpc", TagSpecifications: tagged("elastic-ip")})).AllocationId
	input := &ec2.CreateNatGatewayInput{SubnetId: s.subnet, AllocationId: address, ClientToken: new("once"), TagSpecifications: tagged("natgateway")}
	id := must(s.ec2.CreateNatGateway(s.ctx, input)).NatGateway.NatGatewayId
	assert.EqualValues(t, "pending", gateways(ours())[0].State)

	second := must(s.ec2.CreateNatGateway(s.ctx, &ec2.CreateNatGatewayInput{SubnetId: s.subnet, AllocationId: address})).NatGateway.NatGatewayId
	s.wait()
	assert.Equal(t, "Resource.AlreadyAssociated", *gateways(by("nat-gateway-id", *second))[0].FailureCode)
	assert.EqualValues(t, "available", must(s.ec2.CreateNatGateway(s.ctx, input)).NatGateway.State)
	assert.Len(t, gateways(ours()), 1)

	main := must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{Filters: by("vpc-id", *s.vpc)})).RouteTables[0].RouteTableId
	must(s.ec2.CreateRoute(s.ctx, &ec2.CreateRouteInput{RouteTableId: main, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: s.gateway}))
	must(s.ec2.ReplaceRoute(s.ctx, &ec2.ReplaceRouteInput{RouteTableId: main, DestinationCidrBlock: new("0.0.0.0/0"), NatGatewayId: id}))

	must(s.ec2.DeleteNatGateway(s.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: id}))
	assert.EqualValues(t, "deleting", gateways(ours())[0].State)
	assert.Equal(t, "InvalidIPAddress.InUse", code(s.ec2.ReleaseAddress(s.ctx, &ec2.ReleaseAddressInput{AllocationId: address})))
	assert.Equal(t, "DependencyViolation", s.deleteSubnet())
	assert.Equal(t, "DependencyViolation", s.detachGateway())

	s.wait()
	assert.EqualValues(t, "deleted", gateways(ours())[0].State)
	assert.Empty(t, s.interfaces(nil))
	assert.Nil(t, must(s.ec2.DescribeAddresses(s.ctx, &ec2.DescribeAddressesInput{Filters: ours()})).Addresses[0].AssociationId)

	routes := must(s.ec2.DescribeRouteTables(s.ctx, &ec2.DescribeRouteTablesInput{Filters: by("vpc-id", *s.vpc)})).RouteTables[0].Routes
	assert.Equal(t, id, routes[1].NatGatewayId)
	assert.EqualValues(t, "blackhole", routes[1].State)

	must(s.ec2.ReleaseAddress(s.ctx, &ec2.ReleaseAddressInput{AllocationId: address}))
	assert.Empty(t, s.dismantle())
}

func TestRulesAreKnownByMeaningAndChangeAllOrNothing(t *testing.T) {
	s := newScene(t)
	peer := s.newGroup(s.vpc, "peer")
	authorize := func(permissions ...types.IpPermission) string {
		return code(s.ec2.AuthorizeSecurityGroupIngress(s.ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: s.group, IpPermissions: permissions}))
	}
	revoke := func(permissions ...types.IpPermission) string {
		return code(s.ec2.RevokeSecurityGroupIngress(s.ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: s.group, IpPermissions: permissions}))
	}

	tunnel := types.IpPermission{IpProtocol: new("4"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: peer, Description: new("IP-in-IP")}}}
	private := []types.IpRange{{CidrIp: new("10.0.0.0/8")}}
	all := types.IpPermission{IpProtocol: new("-1"), FromPort: new(int32(0)), ToPort: new(int32(0)), IpRanges: private}
	web := types.IpPermission{IpProtocol: new("6"), FromPort: new(int32(80)), ToPort: new(int32(80)), IpRanges: private}
	assert.Empty(t, authorize(tunnel, all))

	tunnel.UserIdGroupPairs[0].Description = nil
	assert.Equal(t, "InvalidPermission.Duplicate", authorize(web, tunnel))
	assert.Equal(t, "InvalidPermission.NotFound", revoke(all, web))
	assert.Empty(t, authorize(web))

	groups := must(s.ec2.DescribeSecurityGroups(s.ctx, &ec2.DescribeSecurityGroupsInput{Filters: by("group-id", *s.group)}))
	rules := groups.SecurityGroups[0].IpPermissions
	require.Len(t, rules, 3)
	assert.Equal(t, "IP-in-IP", *rules[0].UserIdGroupPairs[0].Description)
	assert.Nil(t, rules[1].FromPort)
	assert.Equal(t, "tcp", *rules[2].IpProtocol)

	assert.Equal(t, "DependencyViolation", s.deleteGroup(peer))
	assert.Empty(t, revoke(rules...))
	assert.Empty(t, s.deleteGroup(peer))
}
