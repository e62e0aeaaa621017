package cloud

import "strings"

// kind is a type of resource.
type kind struct {
	name string
	// mark begins its IDs, or is part of its ARNs.
	mark string
	// missing is the code for one that does not exist.
	missing string
	// given says that some come with the account or with a VPC, without having been asked for.
	given bool

	// action lists it, in the element set, with its ID in the element id. The action takes IDs in parameter.
	action, set, id, parameter string
	// maxResults is the largest page, or zero if the action does not page.
	maxResults int
	// filters holds the path of the element that each filter looks at.
	filters map[string]string
}

var (
	vpcs = &kind{
		name: "vpc", mark: "vpc-", missing: "InvalidVpcID.NotFound", given: true,
		action: "DescribeVpcs", set: "vpcSet", id: "vpcId", parameter: "VpcId", maxResults: 1000,
		filters: map[string]string{"vpc-id": "vpcId"},
	}
	subnets = &kind{
		name: "subnet", mark: "subnet-", missing: "InvalidSubnetID.NotFound", given: true,
		action: "DescribeSubnets", set: "subnetSet", id: "subnetId", parameter: "SubnetId", maxResults: 1000,
		filters: map[string]string{"vpc-id": "vpcId", "subnet-id": "subnetId"},
	}
	internetGateways = &kind{
		name: "internet-gateway", mark: "igw-", missing: "InvalidInternetGatewayID.NotFound",
		action: "DescribeInternetGateways", set: "internetGatewaySet", id: "internetGatewayId", parameter: "InternetGatewayId", maxResults: 1000,
		filters: map[string]string{"internet-gateway-id": "internetGatewayId", "attachment.vpc-id": "attachmentSet/item/vpcId"},
	}
	addresses = &kind{
		name: "elastic-ip", mark: "eipalloc-", missing: "InvalidAllocationID.NotFound",
		action: "DescribeAddresses", set: "addressesSet", id: "allocationId", parameter: "AllocationId",
		filters: map[string]string{"allocation-id": "allocationId"},
	}
	natGateways = &kind{
		name: "natgateway", mark: "nat-", missing: "NatGatewayNotFound",
		action: "DescribeNatGateways", set: "natGatewaySet", id: "natGatewayId", parameter: "NatGatewayId", maxResults: 1000,
		filters: map[string]string{"nat-gateway-id": "natGatewayId", "vpc-id": "vpcId", "subnet-id": "subnetId", "state": "state"},
	}
	routeTables = &kind{
		name: "route-table", mark: "rtb-", missing: "InvalidRouteTableID.NotFound", given: true,
		action: "DescribeRouteTables", set: "routeTableSet", id: "routeTableId", parameter: "RouteTableId", maxResults: 100,
		filters: map[string]string{
			"route-table-id": "routeTableId", "vpc-id": "vpcId",
			"association.subnet-id": "associationSet/item/subnetId", "association.main": "associationSet/item/main",
		},
	}
	securityGroups = &kind{
		name: "security-group", mark: "sg-", missing: "InvalidGroup.NotFound", given: true,
		action: "DescribeSecurityGroups", set: "securityGroupInfo", id: "groupId", parameter: "GroupId", maxResults: 1000,
		filters: map[string]string{
			"group-id": "groupId", "group-name": "groupName", "vpc-id": "vpcId",
			"ip-permission.group-id": "ipPermissions/item/groups/item/groupId",
		},
	}
	interfaces = &kind{
		name: "network-interface", mark: "eni-", missing: "InvalidNetworkInterfaceID.NotFound",
		action: "DescribeNetworkInterfaces", set: "networkInterfaceSet", id: "networkInterfaceId", parameter: "NetworkInterfaceId", maxResults: 1000,
		filters: map[string]string{
			"network-interface-id": "networkInterfaceId", "vpc-id": "vpcId", "subnet-id": "subnetId", "group-id": "groupSet/item/groupId",
			"status": "status", "description": "description", "interface-type": "interfaceType", "requester-managed": "requesterManaged",
		},
	}
	instances = &kind{
		name: "instance", mark: "i-", missing: "InvalidInstanceID.NotFound",
		action: "DescribeInstances", set: "reservationSet", id: "instanceId", parameter: "InstanceId", maxResults: 1000,
		filters: map[string]string{
			"instance-id": "instanceId", "instance-state-name": "instanceState/name", "instance-type": "instanceType",
			"instance-lifecycle": "instanceLifecycle", "image-id": "imageId", "client-token": "clientToken", "key-name": "keyName",
			"vpc-id": "vpcId", "subnet-id": "subnetId", "availability-zone": "placement/availabilityZone",
			"instance.group-id": "groupSet/item/groupId", "private-ip-address": "privateIpAddress",
		},
	}

	images        = &kind{action: "DescribeImages", set: "imagesSet", id: "imageId", parameter: "ImageId", maxResults: 1000}
	instanceTypes = &kind{action: "DescribeInstanceTypes", set: "instanceTypeSet", id: "instanceType", parameter: "InstanceType", maxResults: 100}

	balancers = &kind{
		name: "load-balancer", mark: ":loadbalancer/", missing: "LoadBalancerNotFound",
		action: "DescribeLoadBalancers", set: "LoadBalancers", id: "LoadBalancerArn", parameter: "LoadBalancerArns",
	}
	targetGroups = &kind{
		name: "target-group", mark: ":targetgroup/", missing: "TargetGroupNotFound",
		action: "DescribeTargetGroups", set: "TargetGroups", id: "TargetGroupArn", parameter: "TargetGroupArns",
	}
	listeners = &kind{
		name: "listener", mark: ":listener/", missing: "ListenerNotFound",
		action: "DescribeListeners", set: "Listeners", id: "ListenerArn", parameter: "ListenerArns",
	}
	classicBalancers = &kind{
		name: "classic-load-balancer", missing: "LoadBalancerNotFound",
		action: "DescribeLoadBalancers", set: "LoadBalancerDescriptions", id: "LoadBalancerName", parameter: "LoadBalancerNames",
	}
)

var (
	ec2Kinds = []*kind{vpcs, subnets, internetGateways, addresses, natGateways, routeTables, securityGroups, interfaces, instances}
	elbKinds = []*kind{balancers, targetGroups, listeners}
)

// kindOf returns the kind of an ID or ARN, or nil if the ledger does not hold that kind.
func kindOf(id string) *kind {
	for _, kind := range ec2Kinds {
		if strings.HasPrefix(id, kind.mark) {
			return kind
		}
	}

	for _, kind := range elbKinds {
		if strings.Contains(id, kind.mark) {
			return kind
		}
	}

	return nil
}
