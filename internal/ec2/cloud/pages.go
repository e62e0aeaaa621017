package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Sizes of a page, by what the calls allow.
var (
	largePage = aws.Int32(1000)
	smallPage = aws.Int32(100)
)

// Where returns a filter. Unlike a list of IDs, it finds what it can and does not fail for the rest.
func Where(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// Pages collects every page of a call. An empty one need not be the last.
func Pages[I, O, T any](ctx context.Context, call Call[I, O], ask func(token *string) *I, read func(*O) ([]T, *string)) (all []T, err error) {
	for token := (*string)(nil); ; {
		output, err := call(ctx, ask(token))
		if err != nil {
			return nil, err
		}

		items, next := read(output)
		if all, token = append(all, items...), next; aws.ToString(next) == "" {
			return all, nil
		}
	}
}

// FindInstances returns all that match.
func (a *API) FindInstances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	return Pages(ctx, a.DescribeInstances, func(token *string) *ec2.DescribeInstancesInput {
		return &ec2.DescribeInstancesInput{Filters: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeInstancesOutput) (instances []types.Instance, next *string) {
		for _, reservation := range page.Reservations {
			instances = append(instances, reservation.Instances...)
		}

		return instances, page.NextToken
	})
}

// FindVPCs returns all that match.
func (a *API) FindVPCs(ctx context.Context, filters ...types.Filter) ([]types.Vpc, error) {
	return Pages(ctx, a.DescribeVpcs, func(token *string) *ec2.DescribeVpcsInput {
		return &ec2.DescribeVpcsInput{Filters: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeVpcsOutput) ([]types.Vpc, *string) { return page.Vpcs, page.NextToken })
}

// FindSubnets returns all that match.
func (a *API) FindSubnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	return Pages(ctx, a.DescribeSubnets, func(token *string) *ec2.DescribeSubnetsInput {
		return &ec2.DescribeSubnetsInput{Filters: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeSubnetsOutput) ([]types.Subnet, *string) { return page.Subnets, page.NextToken })
}

// FindGateways returns all internet gateways that match.
func (a *API) FindGateways(ctx context.Context, filters ...types.Filter) ([]types.InternetGateway, error) {
	return Pages(ctx, a.DescribeInternetGateways, func(token *string) *ec2.DescribeInternetGatewaysInput {
		return &ec2.DescribeInternetGatewaysInput{Filters: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeInternetGatewaysOutput) ([]types.InternetGateway, *string) {
		return page.InternetGateways, page.NextToken
	})
}

// FindAddresses returns all that match. AWS does not page them.
func (a *API) FindAddresses(ctx context.Context, filters ...types.Filter) ([]types.Address, error) {
	found, err := a.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}

	return found.Addresses, nil
}

// FindNATs returns all NAT gateways that match.
func (a *API) FindNATs(ctx context.Context, filters ...types.Filter) ([]types.NatGateway, error) {
	return Pages(ctx, a.DescribeNatGateways, func(token *string) *ec2.DescribeNatGatewaysInput {
		return &ec2.DescribeNatGatewaysInput{Filter: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeNatGatewaysOutput) ([]types.NatGateway, *string) {
		return page.NatGateways, page.NextToken
	})
}

// FindRouteTables returns all that match.
func (a *API) FindRouteTables(ctx context.Context, filters ...types.Filter) ([]types.RouteTable, error) {
	return Pages(ctx, a.DescribeRouteTables, func(token *string) *ec2.DescribeRouteTablesInput {
		return &ec2.DescribeRouteTablesInput{Filters: filters, MaxResults: smallPage, NextToken: token}
	}, func(page *ec2.DescribeRouteTablesOutput) ([]types.RouteTable, *string) {
		return page.RouteTables, page.NextToken
	})
}

// FindGroups returns all security groups that match.
func (a *API) FindGroups(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroup, error) {
	return Pages(ctx, a.DescribeSecurityGroups, func(token *string) *ec2.DescribeSecurityGroupsInput {
		return &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeSecurityGroupsOutput) ([]types.SecurityGroup, *string) {
		return page.SecurityGroups, page.NextToken
	})
}

// FindInterfaces returns all network interfaces that match.
func (a *API) FindInterfaces(ctx context.Context, filters ...types.Filter) ([]types.NetworkInterface, error) {
	return Pages(ctx, a.DescribeNetworkInterfaces, func(token *string) *ec2.DescribeNetworkInterfacesInput {
		return &ec2.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: largePage, NextToken: token}
	}, func(page *ec2.DescribeNetworkInterfacesOutput) ([]types.NetworkInterface, *string) {
		return page.NetworkInterfaces, page.NextToken
	})
}
