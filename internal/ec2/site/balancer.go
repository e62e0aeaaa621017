package site

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

const (
	// tagBatch is the most load balancers that one call describes.
	tagBatch = 20

	crossZone = "load_balancing.cross_zone.enabled"
)

var targetAttributes = map[string]string{
	// With the client's address kept, a member's connection to itself through the balancer is dropped.
	"preserve_client_ip.enabled": "false",
	// AWS advises this long, since a balancer goes on sending connections for a while after it was told not to.
	"deregistration_delay.timeout_seconds":                "120",
	"deregistration_delay.connection_termination.enabled": "true",
}

// surveyBalancer finds by name, which proves nothing, and then checks the tags.
func (p *pass) surveyBalancer(ctx context.Context) {
	if p.err != nil {
		return
	}

	var (
		names = []string{p.awsName()}
		found []resource
	)

	balancers, balancerErr := p.aws.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: names})
	if balancerErr == nil && len(balancers.LoadBalancers) > 0 {
		p.balancer = balancers.LoadBalancers[0]
		found = append(found, resource{kind: balancerKind, id: aws.ToString(p.balancer.LoadBalancerArn)})
	}

	if p.err = cloud.Ignore(balancerErr, cloud.Missing); p.err != nil {
		return
	}

	groups, groupErr := p.aws.ELB.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: names})
	if groupErr == nil && len(groups.TargetGroups) > 0 {
		found = append(found, resource{kind: targetsKind, id: aws.ToString(groups.TargetGroups[0].TargetGroupArn)})
	}

	p.err = cloud.Ignore(groupErr, cloud.Missing)

	for _, one := range p.withTags(ctx, found) {
		if one.tags[cloud.ClusterIDTag] == p.record().ID {
			p.resources = append(p.resources, one)
		} else if p.err == nil {
			p.err = cloud.Faultf("NameTaken", "%s has the name of this cluster's %s, and lacks its tag %s=%s. Give it the tag, or delete it.",
				one.id, one.kind, cloud.ClusterIDTag, p.record().ID)
		}
	}
}

// withTags reads those of network load balancers and target groups.
func (p *pass) withTags(ctx context.Context, resources []resource) (known []resource) {
	for batch := range slices.Chunk(resources, tagBatch) {
		var arns []string
		for _, one := range batch {
			arns = append(arns, one.id)
		}

		described := ask(ctx, p, p.aws.ELB.DescribeTags, &elb.DescribeTagsInput{ResourceArns: arns})
		if described == nil {
			// A pass that went on would take them for missing.
			p.fail(reconcile.ErrStale)

			return nil
		}

		for _, description := range described.TagDescriptions {
			if index := slices.Index(arns, aws.ToString(description.ResourceArn)); index >= 0 {
				one := batch[index]
				one.tags = cloud.Tags{}

				for _, tag := range description.Tags {
					one.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
				}

				known = append(known, one)
			}
		}
	}

	return known
}

func (p *pass) buildBalancer(ctx context.Context, places subnets, groups groups) {
	port := workload.Port(p.cluster)
	targets := p.buildTargets(ctx, places.vpc, port)

	// A balancer's security groups can only be given when it is made.
	balancer := p.ensure(ctx, balancerKind.part("api"), func(_ string, tags cloud.Tags) (*string, error) {
		scheme := types.LoadBalancerSchemeEnumInternetFacing
		if p.site.Spec.Balancer.Internal {
			scheme = types.LoadBalancerSchemeEnumInternal
		}

		made, err := p.aws.ELB.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
			Name: aws.String(p.awsName()), Type: types.LoadBalancerTypeEnumNetwork, Scheme: scheme,
			Subnets: places.balancer, SecurityGroups: groups.balancer, Tags: balancerTags(tags),
		})
		if err != nil || len(made.LoadBalancers) == 0 {
			return nil, err
		}

		return made.LoadBalancers[0].LoadBalancerArn, nil
	}, slices.Concat(places.balancer, groups.balancer)...)

	if balancer == "" || targets == "" {
		return
	}

	attributes := ask(ctx, p, p.aws.ELB.DescribeLoadBalancerAttributes, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &balancer})
	if attributes != nil && !slices.ContainsFunc(attributes.Attributes, func(attribute types.LoadBalancerAttribute) bool {
		return aws.ToString(attribute.Key) == crossZone && aws.ToString(attribute.Value) == "true"
	}) {
		call(ctx, p, p.aws.ELB.ModifyLoadBalancerAttributes, &elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: &balancer, Attributes: []types.LoadBalancerAttribute{{Key: aws.String(crossZone), Value: aws.String("true")}},
		})
	}

	p.buildListener(ctx, balancer, targets, port)

	switch state := ptr.Deref(p.balancer.State, types.LoadBalancerState{}); state.Code {
	case types.LoadBalancerStateEnumProvisioning:
		p.pending = append(p.pending, balancerKind.part("api"))
	case types.LoadBalancerStateEnumFailed:
		p.fail(cloud.Faultf("Failed", "AWS could not set up the load balancer. Delete the cluster, and try again. %s", aws.ToString(state.Reason)))
	}

	if p.layout.TargetGroupARN = targets; !p.site.Spec.ControlPlaneEndpoint.IsValid() {
		p.edit(ctx, func(site *v1alpha1.EC2Cluster) {
			site.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: aws.ToString(p.balancer.DNSName), Port: port}
		})
	}
}

func (p *pass) buildTargets(ctx context.Context, vpc string, port int32) string {
	targets := p.ensure(ctx, targetsKind.part("api"), func(_ string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
			Name: aws.String(p.awsName()), VpcId: &vpc, TargetType: types.TargetTypeEnumInstance, Protocol: types.ProtocolEnumTcp, Port: &port,
			HealthCheckProtocol: types.ProtocolEnumHttps, HealthCheckPath: aws.String("/readyz"),
			HealthCheckIntervalSeconds: aws.Int32(10), HealthCheckTimeoutSeconds: aws.Int32(5),
			HealthyThresholdCount: aws.Int32(2), UnhealthyThresholdCount: aws.Int32(2), Tags: balancerTags(tags),
		})
		if err != nil || len(made.TargetGroups) == 0 {
			return nil, err
		}

		return made.TargetGroups[0].TargetGroupArn, nil
	}, vpc)
	if targets == "" {
		return ""
	}

	has := ask(ctx, p, p.aws.ELB.DescribeTargetGroupAttributes, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &targets})
	change := &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &targets}

	for _, key := range slices.Sorted(maps.Keys(targetAttributes)) {
		if has != nil && !slices.ContainsFunc(has.Attributes, func(attribute types.TargetGroupAttribute) bool {
			return aws.ToString(attribute.Key) == key && aws.ToString(attribute.Value) == targetAttributes[key]
		}) {
			change.Attributes = append(change.Attributes, types.TargetGroupAttribute{Key: &key, Value: aws.String(targetAttributes[key])})
		}
	}

	if len(change.Attributes) > 0 {
		call(ctx, p, p.aws.ELB.ModifyTargetGroupAttributes, change)
	}

	return targets
}

func (p *pass) buildListener(ctx context.Context, balancer, targets string, port int32) {
	if p.err != nil {
		return
	}

	listeners, err := cloud.Pages(ctx, p.aws.ELB.DescribeListeners, func(marker *string) *elb.DescribeListenersInput {
		return &elb.DescribeListenersInput{LoadBalancerArn: &balancer, Marker: marker}
	}, func(page *elb.DescribeListenersOutput) ([]types.Listener, *string) {
		return page.Listeners, page.NextMarker
	})

	if !p.fail(err) && !slices.ContainsFunc(listeners, func(listener types.Listener) bool { return aws.ToInt32(listener.Port) == port }) {
		call(ctx, p, p.aws.ELB.CreateListener, &elb.CreateListenerInput{
			LoadBalancerArn: &balancer, Protocol: types.ProtocolEnumTcp, Port: &port,
			DefaultActions: []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &targets}},
		})
	}
}

func balancerTags(tags cloud.Tags) (list []types.Tag) {
	for _, tag := range tags.List() {
		list = append(list, types.Tag{Key: tag.Key, Value: tag.Value})
	}

	return list
}
