package emulator_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *scene) balancerInput(name string) *elb.CreateLoadBalancerInput {
	return &elb.CreateLoadBalancerInput{
		Name: &name, Type: "network", Subnets: []string{*s.subnet}, SecurityGroups: []string{*s.group},
		Tags: []types.Tag{{Key: new("owner"), Value: new("us")}},
	}
}

func (s *scene) groupInput() *elb.CreateTargetGroupInput {
	return &elb.CreateTargetGroupInput{
		Name: new("api"), Protocol: "TCP", Port: new(int32(6443)), VpcId: s.vpc, TargetType: "instance",
		HealthCheckProtocol: "HTTPS", HealthCheckPath: new("/readyz"), HealthCheckIntervalSeconds: new(int32(10)),
	}
}

func listenerInput(balancer, group *string) *elb.CreateListenerInput {
	return &elb.CreateListenerInput{
		LoadBalancerArn: balancer, Protocol: "TCP", Port: new(int32(6443)), DefaultActions: []types.Action{{Type: "forward", TargetGroupArn: group}},
	}
}

func (s *scene) newBalancer() (balancer, group, listener *string) {
	balancer = must(s.elb.CreateLoadBalancer(s.ctx, s.balancerInput("api"))).LoadBalancers[0].LoadBalancerArn
	group = must(s.elb.CreateTargetGroup(s.ctx, s.groupInput())).TargetGroups[0].TargetGroupArn

	return balancer, group, must(s.elb.CreateListener(s.ctx, listenerInput(balancer, group))).Listeners[0].ListenerArn
}

func TestRepeatingTheCreationOfABalancerSucceedsUnlessTheSettingsDiffer(t *testing.T) {
	s := newScene(t)
	balancer, group, listener := s.newBalancer()

	sameBalancer, sameGroup, sameListener := s.newBalancer()
	assert.Equal(t, []*string{balancer, group, listener}, []*string{sameBalancer, sameGroup, sameListener})
	assert.Contains(t, *balancer, ":123456789012:loadbalancer/net/api/")

	otherBalancer, otherGroup, otherListener := s.balancerInput("api"), s.groupInput(), listenerInput(balancer, group)
	otherBalancer.Scheme, otherGroup.Port, otherListener.Protocol = "internal", new(int32(443)), "TCP_UDP"
	assert.Equal(t, "DuplicateLoadBalancerName", code(s.elb.CreateLoadBalancer(s.ctx, otherBalancer)))
	assert.Equal(t, "DuplicateTargetGroupName", code(s.elb.CreateTargetGroup(s.ctx, otherGroup)))
	assert.Equal(t, "DuplicateListener", code(s.elb.CreateListener(s.ctx, otherListener)))
	assert.Equal(t, "ValidationError", code(s.elb.CreateLoadBalancer(s.ctx, s.balancerInput(strings.Repeat("x", 33)))))

	must(s.elb.DeleteLoadBalancer(s.ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: balancer}))
	assert.NotEqual(t, balancer, must(s.elb.CreateLoadBalancer(s.ctx, otherBalancer)).LoadBalancers[0].LoadBalancerArn)
}

func TestABalancerIsDescribedWithItsTagsAndAttributes(t *testing.T) {
	s := newScene(t)
	balancer, group, listener := s.newBalancer()
	must(s.elb.CreateLoadBalancer(s.ctx, s.balancerInput("other")))

	byName := &elb.DescribeLoadBalancersInput{Names: []string{"api"}}
	assert.EqualValues(t, "provisioning", must(s.elb.DescribeLoadBalancers(s.ctx, byName)).LoadBalancers[0].State.Code)
	s.wait()
	assert.EqualValues(t, "active", must(s.elb.DescribeLoadBalancers(s.ctx, byName)).LoadBalancers[0].State.Code)
	assert.Equal(t, "LoadBalancerNotFound", code(s.elb.DescribeLoadBalancers(s.ctx, &elb.DescribeLoadBalancersInput{Names: []string{"api", "none"}})))

	first := must(s.elb.DescribeLoadBalancers(s.ctx, &elb.DescribeLoadBalancersInput{PageSize: new(int32(1))}))
	second := must(s.elb.DescribeLoadBalancers(s.ctx, &elb.DescribeLoadBalancersInput{Marker: first.NextMarker}))
	assert.Equal(t, "other", *second.LoadBalancers[0].LoadBalancerName)
	assert.Equal(t, listener, must(s.elb.DescribeListeners(s.ctx, &elb.DescribeListenersInput{LoadBalancerArn: balancer})).Listeners[0].ListenerArn)
	assert.Equal(t, []string{*balancer},
		must(s.elb.DescribeTargetGroups(s.ctx, &elb.DescribeTargetGroupsInput{Names: []string{"api"}})).TargetGroups[0].LoadBalancerArns)

	arns := []string{*balancer, *group, *listener}
	must(s.elb.AddTags(s.ctx, &elb.AddTagsInput{ResourceArns: arns, Tags: []types.Tag{{Key: new("team"), Value: new("a")}}}))
	must(s.elb.RemoveTags(s.ctx, &elb.RemoveTagsInput{ResourceArns: arns, TagKeys: []string{"owner"}}))

	for index, described := range must(s.elb.DescribeTags(s.ctx, &elb.DescribeTagsInput{ResourceArns: arns})).TagDescriptions {
		assert.Equal(t, arns[index], *described.ResourceArn)
		assert.Equal(t, []types.Tag{{Key: new("team"), Value: new("a")}}, described.Tags)
	}

	crossZone := types.LoadBalancerAttribute{Key: new("load_balancing.cross_zone.enabled"), Value: new("true")}
	must(s.elb.ModifyLoadBalancerAttributes(s.ctx,
		&elb.ModifyLoadBalancerAttributesInput{LoadBalancerArn: balancer, Attributes: []types.LoadBalancerAttribute{crossZone}}))
	assert.Contains(t, must(s.elb.DescribeLoadBalancerAttributes(s.ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: balancer})).Attributes,
		crossZone)
	assert.Contains(t, must(s.elb.DescribeTargetGroupAttributes(s.ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: group})).Attributes,
		types.TargetGroupAttribute{Key: new("preserve_client_ip.enabled"), Value: new("true")})
}

func TestABalancersInterfacesOutlastIt(t *testing.T) {
	s := newScene(t)
	balancer, group, _ := s.newBalancer()
	assert.Equal(t, "ResourceInUse", code(s.elb.DeleteTargetGroup(s.ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: group})))

	for range 2 {
		must(s.elb.DeleteLoadBalancer(s.ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: balancer}))
		must(s.elb.DeleteTargetGroup(s.ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: group}))
	}

	cards := s.interfaces(by("group-id", *s.group))
	require.Len(t, cards, 1)
	assert.EqualValues(t, "network_load_balancer", cards[0].InterfaceType)
	assert.Contains(t, *cards[0].Description, "ELB net/api/")
	assert.NotEmpty(t, code(s.ec2.DeleteNetworkInterface(s.ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: cards[0].NetworkInterfaceId})))
	assert.Len(t, s.dismantle(), 5)

	s.wait()
	assert.Empty(t, s.dismantle())
}

func TestATargetTakesTimeToJoinAndToLeave(t *testing.T) {
	s := newScene(t)
	_, group, _ := s.newBalancer()
	id := s.launch(s.launchInput())
	targets := []types.TargetDescription{{Id: &id}}
	register := func() string {
		return code(s.elb.RegisterTargets(s.ctx, &elb.RegisterTargetsInput{TargetGroupArn: group, Targets: targets}))
	}
	health := func() (states string) {
		for _, target := range must(s.elb.DescribeTargetHealth(s.ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: group})).TargetHealthDescriptions {
			states += string(target.TargetHealth.State)
		}

		return states
	}

	assert.Equal(t, "InvalidTarget", register())
	s.wait()
	assert.Empty(t, register())
	assert.Equal(t, "initial", health())
	s.wait()
	assert.Equal(t, "healthy", health())
	s.Unhealthy(id)
	assert.Equal(t, "unhealthy", health())

	delay := []types.TargetGroupAttribute{{Key: new("deregistration_delay.timeout_seconds"), Value: new("90")}}
	must(s.elb.ModifyTargetGroupAttributes(s.ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: group, Attributes: delay}))
	must(s.elb.DeregisterTargets(s.ctx, &elb.DeregisterTargetsInput{TargetGroupArn: group, Targets: targets}))
	s.wait()
	assert.Equal(t, "draining", health())
	s.wait()
	assert.Empty(t, health())

	assert.Empty(t, register())
	assert.Empty(t, s.terminate(id))
	s.wait()
	assert.Empty(t, health())
}

func TestAClassicBalancerStandsInTheWay(t *testing.T) {
	s := newScene(t)
	client := s.ClassicELB()

	must(client.CreateLoadBalancer(s.ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new("service"), Subnets: []string{*s.subnet}, Tags: []classictypes.Tag{{Key: new("owner"), Value: new("us")}},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
	}))
	assert.Equal(t, s.vpc, must(client.DescribeLoadBalancers(s.ctx, &classic.DescribeLoadBalancersInput{})).LoadBalancerDescriptions[0].VPCId)
	assert.Len(t, must(client.DescribeTags(s.ctx, &classic.DescribeTagsInput{LoadBalancerNames: []string{"service"}})).TagDescriptions[0].Tags, 1)
	assert.Equal(t, "DependencyViolation", s.deleteSubnet())
	assert.Contains(t, s.Leftovers(), "classic-load-balancer service")

	must(client.DeleteLoadBalancer(s.ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: new("service")}))
	s.wait()
	assert.Empty(t, s.dismantle())
}
