package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

func bind[I, O, Options any](gate *gate, method func(context.Context, *I, ...func(*Options)) (*O, error)) Call[I, O] {
	return func(ctx context.Context, input *I) (output *O, err error) {
		_, launches := any(input).(*ec2.RunInstancesInput)

		err = gate.pass(ctx, launches, func(ctx context.Context) (err error) {
			output, err = method(ctx, input)

			return classify(err)
		})

		return output, err
	}
}

func bindEC2(gate *gate, client *ec2.Client) EC2 {
	return EC2{
		DescribeAvailabilityZones:     bind(gate, client.DescribeAvailabilityZones),
		DescribeImages:                bind(gate, client.DescribeImages),
		DescribeInstanceTypes:         bind(gate, client.DescribeInstanceTypes),
		DescribeInstances:             bind(gate, client.DescribeInstances),
		RunInstances:                  bind(gate, client.RunInstances),
		TerminateInstances:            bind(gate, client.TerminateInstances),
		CreateTags:                    bind(gate, client.CreateTags),
		DeleteTags:                    bind(gate, client.DeleteTags),
		DescribeVpcs:                  bind(gate, client.DescribeVpcs),
		CreateVpc:                     bind(gate, client.CreateVpc),
		DescribeVpcAttribute:          bind(gate, client.DescribeVpcAttribute),
		ModifyVpcAttribute:            bind(gate, client.ModifyVpcAttribute),
		DeleteVpc:                     bind(gate, client.DeleteVpc),
		DescribeSubnets:               bind(gate, client.DescribeSubnets),
		CreateSubnet:                  bind(gate, client.CreateSubnet),
		DeleteSubnet:                  bind(gate, client.DeleteSubnet),
		DescribeInternetGateways:      bind(gate, client.DescribeInternetGateways),
		CreateInternetGateway:         bind(gate, client.CreateInternetGateway),
		AttachInternetGateway:         bind(gate, client.AttachInternetGateway),
		DetachInternetGateway:         bind(gate, client.DetachInternetGateway),
		DeleteInternetGateway:         bind(gate, client.DeleteInternetGateway),
		DescribeAddresses:             bind(gate, client.DescribeAddresses),
		AllocateAddress:               bind(gate, client.AllocateAddress),
		ReleaseAddress:                bind(gate, client.ReleaseAddress),
		DescribeNatGateways:           bind(gate, client.DescribeNatGateways),
		CreateNatGateway:              bind(gate, client.CreateNatGateway),
		DeleteNatGateway:              bind(gate, client.DeleteNatGateway),
		DescribeRouteTables:           bind(gate, client.DescribeRouteTables),
		CreateRouteTable:              bind(gate, client.CreateRouteTable),
		CreateRoute:                   bind(gate, client.CreateRoute),
		ReplaceRoute:                  bind(gate, client.ReplaceRoute),
		AssociateRouteTable:           bind(gate, client.AssociateRouteTable),
		DisassociateRouteTable:        bind(gate, client.DisassociateRouteTable),
		DeleteRouteTable:              bind(gate, client.DeleteRouteTable),
		DescribeSecurityGroups:        bind(gate, client.DescribeSecurityGroups),
		CreateSecurityGroup:           bind(gate, client.CreateSecurityGroup),
		AuthorizeSecurityGroupIngress: bind(gate, client.AuthorizeSecurityGroupIngress),
		RevokeSecurityGroupIngress:    bind(gate, client.RevokeSecurityGroupIngress),
		DeleteSecurityGroup:           bind(gate, client.DeleteSecurityGroup),
		DescribeNetworkInterfaces:     bind(gate, client.DescribeNetworkInterfaces),
		DeleteNetworkInterface:        bind(gate, client.DeleteNetworkInterface),
	}
}

func bindELB(gate *gate, client *elb.Client) ELB {
	return ELB{
		DescribeLoadBalancers:          bind(gate, client.DescribeLoadBalancers),
		CreateLoadBalancer:             bind(gate, client.CreateLoadBalancer),
		DescribeLoadBalancerAttributes: bind(gate, client.DescribeLoadBalancerAttributes),
		ModifyLoadBalancerAttributes:   bind(gate, client.ModifyLoadBalancerAttributes),
		DeleteLoadBalancer:             bind(gate, client.DeleteLoadBalancer),
		DescribeTargetGroups:           bind(gate, client.DescribeTargetGroups),
		CreateTargetGroup:              bind(gate, client.CreateTargetGroup),
		DescribeTargetGroupAttributes:  bind(gate, client.DescribeTargetGroupAttributes),
		ModifyTargetGroupAttributes:    bind(gate, client.ModifyTargetGroupAttributes),
		DeleteTargetGroup:              bind(gate, client.DeleteTargetGroup),
		DescribeListeners:              bind(gate, client.DescribeListeners),
		CreateListener:                 bind(gate, client.CreateListener),
		DescribeTargetHealth:           bind(gate, client.DescribeTargetHealth),
		RegisterTargets:                bind(gate, client.RegisterTargets),
		DeregisterTargets:              bind(gate, client.DeregisterTargets),
		DescribeTags:                   bind(gate, client.DescribeTags),
		AddTags:                        bind(gate, client.AddTags),
		RemoveTags:                     bind(gate, client.RemoveTags),
	}
}

func bindClassic(gate *gate, client *classic.Client) Classic {
	return Classic{
		DescribeLoadBalancers: bind(gate, client.DescribeLoadBalancers),
		DescribeTags:          bind(gate, client.DescribeTags),
		DeleteLoadBalancer:    bind(gate, client.DeleteLoadBalancer),
	}
}
