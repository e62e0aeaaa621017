package site

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

// balancerControllerTag is how the AWS Load Balancer Controller marks what is a cluster's.
const balancerControllerTag = "elbv2.k8s.aws/cluster"

func (p *pass) vpc() string {
	if part := p.record().Part(vpcKind.part("cluster")); part != nil {
		return part.ID
	}

	return p.site.Spec.Network.VPCID
}

// ofCluster reports whether a controller in the cluster has tagged something as its own. The cluster's plain name
// counts only in its own VPC, since a cluster elsewhere may have the same.
func (p *pass) ofCluster(tags cloud.Tags) bool {
	names := []string{p.record().ClusterTag}
	if name := reconcile.OwningCluster(p.site); p.ownsVPC() && name != "" {
		names = append(names, name)
	}

	return slices.ContainsFunc(names, func(name string) bool {
		return tags[cloud.KubernetesTag+name] == cloud.Owned || tags[balancerControllerTag] == name
	})
}

// surveyServices adds to the inventory what the cluster has made for itself, such as its Services' load balancers.
func (p *pass) surveyServices(ctx context.Context) {
	vpc := p.vpc()
	if p.err != nil || vpc == "" {
		return
	}

	found := slices.Concat(p.findBalancers(ctx, vpc), p.findClassic(ctx, vpc))
	groups, groupErr := p.aws.FindGroups(ctx, cloud.Where("vpc-id", vpc))
	interfaces, interfaceErr := p.aws.FindInterfaces(ctx, cloud.Where("vpc-id", vpc))
	p.err = cmp.Or(p.err, groupErr, interfaceErr)

	for _, group := range groups {
		one := tagged(group.GroupId, group.Tags)
		one.kind = groupKind

		if !slices.Contains(p.site.Spec.Network.SecurityGroupIDs, one.id) && aws.ToString(group.GroupName) != "default" && p.ofCluster(one.tags) {
			found, p.groups[one.id] = append(found, one), group
		}
	}

	// One that is attached goes with what it is attached to.
	for _, link := range interfaces {
		if link.Status == types.NetworkInterfaceStatusAvailable && !aws.ToBool(link.RequesterManaged) {
			one := tagged(link.NetworkInterfaceId, link.TagSet)
			one.kind = interfaceKind
			found = append(found, one)
		}
	}

	for _, one := range found {
		if p.resource(one.id) == nil && (p.ofCluster(one.tags) || one.tags[cloud.ClusterIDTag] == p.record().ID) {
			p.resources = append(p.resources, one)
		}
	}
}

func (p *pass) findBalancers(ctx context.Context, vpc string) []resource {
	var found []resource

	balancers, balancerErr := cloud.Pages(ctx, p.aws.ELB.DescribeLoadBalancers, func(marker *string) *elb.DescribeLoadBalancersInput {
		return &elb.DescribeLoadBalancersInput{Marker: marker}
	}, func(page *elb.DescribeLoadBalancersOutput) ([]elbtypes.LoadBalancer, *string) {
		return page.LoadBalancers, page.NextMarker
	})

	groups, groupErr := cloud.Pages(ctx, p.aws.ELB.DescribeTargetGroups, func(marker *string) *elb.DescribeTargetGroupsInput {
		return &elb.DescribeTargetGroupsInput{Marker: marker}
	}, func(page *elb.DescribeTargetGroupsOutput) ([]elbtypes.TargetGroup, *string) {
		return page.TargetGroups, page.NextMarker
	})

	add := func(kind kind, arn, in *string) {
		if aws.ToString(in) == vpc && p.resource(aws.ToString(arn)) == nil {
			found = append(found, resource{kind: kind, id: aws.ToString(arn)})
		}
	}

	for _, balancer := range balancers {
		add(balancerKind, balancer.LoadBalancerArn, balancer.VpcId)
	}

	for _, group := range groups {
		add(targetsKind, group.TargetGroupArn, group.VpcId)
	}

	p.err = cmp.Or(p.err, balancerErr, groupErr)

	return p.withTags(ctx, found)
}

func (p *pass) findClassic(ctx context.Context, vpc string) (found []resource) {
	balancers, err := cloud.Pages(ctx, p.aws.Classic.DescribeLoadBalancers, func(marker *string) *classic.DescribeLoadBalancersInput {
		return &classic.DescribeLoadBalancersInput{Marker: marker}
	}, func(page *classic.DescribeLoadBalancersOutput) ([]classictypes.LoadBalancerDescription, *string) {
		return page.LoadBalancerDescriptions, page.NextMarker
	})
	p.err = cmp.Or(p.err, err)

	var names []string

	for _, balancer := range balancers {
		if aws.ToString(balancer.VPCId) == vpc {
			names = append(names, aws.ToString(balancer.LoadBalancerName))
		}
	}

	for batch := range slices.Chunk(names, tagBatch) {
		described := ask(ctx, p, p.aws.Classic.DescribeTags, &classic.DescribeTagsInput{LoadBalancerNames: batch})
		if described == nil {
			p.fail(reconcile.ErrStale)

			return nil
		}

		for _, description := range described.TagDescriptions {
			one := resource{kind: classicKind, id: aws.ToString(description.LoadBalancerName), tags: cloud.Tags{}}
			for _, tag := range description.Tags {
				one.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
			}

			found = append(found, one)
		}
	}

	return found
}

// strangers names what is not the cluster's, and sits in its VPC or uses its groups.
func (p *pass) strangers(ctx context.Context) (names []string) {
	inVPC := cloud.Where("vpc-id", p.vpc())
	within := inVPC

	if !p.ownsVPC() {
		within = cloud.Where("group-id", slices.Sorted(maps.Keys(p.groups))...)
	}

	if len(within.Values) == 0 || p.vpc() == "" {
		return nil
	}

	name := func(kind kind, id *string, about string) {
		if p.resource(aws.ToString(id)) == nil && !strings.Contains(about, p.awsName()) {
			names = append(names, strings.TrimSuffix(string(kind)+" "+aws.ToString(id)+": "+strings.TrimSpace(about), ": "))
		}
	}

	interfaces, interfaceErr := p.aws.FindInterfaces(ctx, within)
	groups, groupErr := p.aws.FindGroups(ctx, inVPC)
	subnets, subnetErr := p.aws.FindSubnets(ctx, inVPC)
	p.fail(cmp.Or(interfaceErr, groupErr, subnetErr))

	for _, link := range interfaces {
		about := aws.ToString(link.Description)
		if link.Attachment != nil {
			about += " " + aws.ToString(link.Attachment.InstanceId)
		}

		name(interfaceKind, link.NetworkInterfaceId, about)
	}

	namesOurs := func(rule Rule) bool { return p.resource(rule.Source) != nil }

	for _, group := range groups {
		if p.ownsVPC() && aws.ToString(group.GroupName) != "default" || slices.ContainsFunc(RulesOf(group.IpPermissions), namesOurs) {
			name(groupKind, group.GroupId, aws.ToString(group.GroupName))
		}
	}

	for _, subnet := range subnets {
		if p.ownsVPC() {
			name(subnetKind, subnet.SubnetId, aws.ToString(subnet.CidrBlock))
		}
	}

	return slices.Sorted(slices.Values(names))
}
