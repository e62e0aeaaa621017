// Package cloud is how Hostler calls AWS: as whom, how often, and what a refusal means. It keeps what many machines would
// otherwise each ask for. None of that is needed for safety, which rests on client tokens, tags and the API objects.
package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

// Call is one action of AWS. Its error is an *Error. It is sent again only after throttling, which AWS promises has no effect.
type Call[I, O any] func(context.Context, *I) (*O, error)

// API holds every call that Hostler makes in one account and region, and so is the list that the IAM policy is held against.
// Holding the SDK's clients instead would keep their eight hundred other methods in the binary.
type API struct {
	// ID is the account's.
	ID string

	EC2
	ELB     ELB
	Classic Classic
}

// EC2 has the calls of that service.
type EC2 struct {
	DescribeAvailabilityZones Call[ec2.DescribeAvailabilityZonesInput, ec2.DescribeAvailabilityZonesOutput]
	DescribeImages            Call[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	DescribeInstanceTypes     Call[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]

	DescribeInstances  Call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	RunInstances       Call[ec2.RunInstancesInput, ec2.RunInstancesOutput]
	TerminateInstances Call[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]

	CreateTags Call[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	DeleteTags Call[ec2.DeleteTagsInput, ec2.DeleteTagsOutput]

	DescribeVpcs         Call[ec2.DescribeVpcsInput, ec2.DescribeVpcsOutput]
	CreateVpc            Call[ec2.CreateVpcInput, ec2.CreateVpcOutput]
	DescribeVpcAttribute Call[ec2.DescribeVpcAttributeInput, ec2.DescribeVpcAttributeOutput]
	ModifyVpcAttribute   Call[ec2.ModifyVpcAttributeInput, ec2.ModifyVpcAttributeOutput]
	DeleteVpc            Call[ec2.DeleteVpcInput, ec2.DeleteVpcOutput]

	DescribeSubnets Call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	CreateSubnet    Call[ec2.CreateSubnetInput, ec2.CreateSubnetOutput]
	DeleteSubnet    Call[ec2.DeleteSubnetInput, ec2.DeleteSubnetOutput]

	DescribeInternetGateways Call[ec2.DescribeInternetGatewaysInput, ec2.DescribeInternetGatewaysOutput]
	CreateInternetGateway    Call[ec2.CreateInternetGatewayInput, ec2.CreateInternetGatewayOutput]
	AttachInternetGateway    Call[ec2.AttachInternetGatewayInput, ec2.AttachInternetGatewayOutput]
	DetachInternetGateway    Call[ec2.DetachInternetGatewayInput, ec2.DetachInternetGatewayOutput]
	DeleteInternetGateway    Call[ec2.DeleteInternetGatewayInput, ec2.DeleteInternetGatewayOutput]

	DescribeAddresses   Call[ec2.DescribeAddressesInput, ec2.DescribeAddressesOutput]
	AllocateAddress     Call[ec2.AllocateAddressInput, ec2.AllocateAddressOutput]
	ReleaseAddress      Call[ec2.ReleaseAddressInput, ec2.ReleaseAddressOutput]
	DescribeNatGateways Call[ec2.DescribeNatGatewaysInput, ec2.DescribeNatGatewaysOutput]
	CreateNatGateway    Call[ec2.CreateNatGatewayInput, ec2.CreateNatGatewayOutput]
	DeleteNatGateway    Call[ec2.DeleteNatGatewayInput, ec2.DeleteNatGatewayOutput]

	DescribeRouteTables    Call[ec2.DescribeRouteTablesInput, ec2.DescribeRouteTablesOutput]
	CreateRouteTable       Call[ec2.CreateRouteTableInput, ec2.CreateRouteTableOutput]
	CreateRoute            Call[ec2.CreateRouteInput, ec2.CreateRouteOutput]
	ReplaceRoute           Call[ec2.ReplaceRouteInput, ec2.ReplaceRouteOutput]
	AssociateRouteTable    Call[ec2.AssociateRouteTableInput, ec2.AssociateRouteTableOutput]
	DisassociateRouteTable Call[ec2.DisassociateRouteTableInput, ec2.DisassociateRouteTableOutput]
	DeleteRouteTable       Call[ec2.DeleteRouteTableInput, ec2.DeleteRouteTableOutput]

	DescribeSecurityGroups        Call[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]
	CreateSecurityGroup           Call[ec2.CreateSecurityGroupInput, ec2.CreateSecurityGroupOutput]
	AuthorizeSecurityGroupIngress Call[ec2.AuthorizeSecurityGroupIngressInput, ec2.AuthorizeSecurityGroupIngressOutput]
	RevokeSecurityGroupIngress    Call[ec2.RevokeSecurityGroupIngressInput, ec2.RevokeSecurityGroupIngressOutput]
	DeleteSecurityGroup           Call[ec2.DeleteSecurityGroupInput, ec2.DeleteSecurityGroupOutput]

	DescribeNetworkInterfaces Call[ec2.DescribeNetworkInterfacesInput, ec2.DescribeNetworkInterfacesOutput]
	DeleteNetworkInterface    Call[ec2.DeleteNetworkInterfaceInput, ec2.DeleteNetworkInterfaceOutput]
}

// ELB has the calls for network load balancers.
type ELB struct {
	DescribeLoadBalancers          Call[elb.DescribeLoadBalancersInput, elb.DescribeLoadBalancersOutput]
	CreateLoadBalancer             Call[elb.CreateLoadBalancerInput, elb.CreateLoadBalancerOutput]
	DescribeLoadBalancerAttributes Call[elb.DescribeLoadBalancerAttributesInput, elb.DescribeLoadBalancerAttributesOutput]
	ModifyLoadBalancerAttributes   Call[elb.ModifyLoadBalancerAttributesInput, elb.ModifyLoadBalancerAttributesOutput]
	DeleteLoadBalancer             Call[elb.DeleteLoadBalancerInput, elb.DeleteLoadBalancerOutput]

	DescribeTargetGroups          Call[elb.DescribeTargetGroupsInput, elb.DescribeTargetGroupsOutput]
	CreateTargetGroup             Call[elb.CreateTargetGroupInput, elb.CreateTargetGroupOutput]
	DescribeTargetGroupAttributes Call[elb.DescribeTargetGroupAttributesInput, elb.DescribeTargetGroupAttributesOutput]
	ModifyTargetGroupAttributes   Call[elb.ModifyTargetGroupAttributesInput, elb.ModifyTargetGroupAttributesOutput]
	DeleteTargetGroup             Call[elb.DeleteTargetGroupInput, elb.DeleteTargetGroupOutput]

	DescribeListeners Call[elb.DescribeListenersInput, elb.DescribeListenersOutput]
	CreateListener    Call[elb.CreateListenerInput, elb.CreateListenerOutput]

	DescribeTargetHealth Call[elb.DescribeTargetHealthInput, elb.DescribeTargetHealthOutput]
	RegisterTargets      Call[elb.RegisterTargetsInput, elb.RegisterTargetsOutput]
	DeregisterTargets    Call[elb.DeregisterTargetsInput, elb.DeregisterTargetsOutput]

	DescribeTags Call[elb.DescribeTagsInput, elb.DescribeTagsOutput]
	AddTags      Call[elb.AddTagsInput, elb.AddTagsOutput]
	RemoveTags   Call[elb.RemoveTagsInput, elb.RemoveTagsOutput]
}

// Classic has the calls that remove the kind of load balancer that a cloud controller makes for a Service.
type Classic struct {
	DescribeLoadBalancers Call[classic.DescribeLoadBalancersInput, classic.DescribeLoadBalancersOutput]
	DescribeTags          Call[classic.DescribeTagsInput, classic.DescribeTagsOutput]
	DeleteLoadBalancer    Call[classic.DeleteLoadBalancerInput, classic.DeleteLoadBalancerOutput]
}
