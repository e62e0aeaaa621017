package aws_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/sim/store"
)

// usersVPC makes a VPC as a user would: one subnet, a way to the internet, and a group.
func (r *rig) usersVPC() v1alpha1.EC2Network {
	ctx, api := r.t.Context(), r.aws.EC2()

	vpc := must(api.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.9.0.0/16")})).Vpc.VpcId
	subnet := must(api.CreateSubnet(ctx,
		&ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: new("10.9.1.0/24"), AvailabilityZone: new(zoneA)})).Subnet.SubnetId
	gateway := must(api.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	table := must(api.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
	group := must(api.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: new("theirs"), Description: new("x")})).GroupId

	must(api.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))
	must(api.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: subnet}))
	must(api.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: gateway}))

	return v1alpha1.EC2Network{VPCID: *vpc, SubnetIDs: []string{*subnet}, SecurityGroupIDs: []string{*group}}
}

// addService makes what controllers in a cluster do for Services: both kinds of balancer, a group that the nodes let in, and an interface.
func (r *rig) addService(name, owner, subnet string) {
	ctx, vpc, key := r.t.Context(), &r.site().Status.VPCID, cloud.KubernetesTag+owner
	tags := cloud.Tags{key: cloud.Owned}

	group := must(r.aws.EC2().CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: vpc, GroupName: &name, Description: &name, TagSpecifications: tags.On(types.ResourceTypeSecurityGroup),
	})).GroupId

	must(r.aws.EC2().AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId:       new(r.part("security-group/node")),
		IpPermissions: []types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: group}}}},
	}))
	must(r.aws.EC2().CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{
		SubnetId: &subnet, TagSpecifications: tags.On(types.ResourceTypeNetworkInterface),
	}))
	must(r.aws.ClassicELB().CreateLoadBalancer(ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: &name, Subnets: []string{subnet}, SecurityGroups: []string{*group},
		Tags:      []classictypes.Tag{{Key: &key, Value: new(cloud.Owned)}},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
	}))

	marks := []elbtypes.Tag{{Key: new("elbv2.k8s.aws/cluster"), Value: &owner}}

	must(r.aws.ELB().CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		Name: &name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Subnets: []string{subnet}, Tags: marks,
	}))
	must(r.aws.ELB().CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: &name, VpcId: vpc, Protocol: elbtypes.ProtocolEnumTcp, Port: new(int32(30080)), Tags: marks,
	}))
}

func TestWhatIsTaggedAsTheClustersGoesAndAStrangerIsNamedAndLeft(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()

	subnet := r.part("subnet/public-" + zoneA)
	r.addService("by-tag", r.site().Spec.Record.ClusterTag, subnet)
	r.addService("by-name", clusterName, subnet)

	stranger := must(r.aws.EC2().CreateNetworkInterface(t.Context(), &ec2.CreateNetworkInterfaceInput{
		SubnetId: &subnet, Description: new("a database"),
	})).NetworkInterface.NetworkInterfaceId

	r.api.Delete(r.cluster())
	r.pass(20 * time.Minute)

	assert.Equal(t, "Blocked", r.siteWait().Reason)
	assert.Contains(t, r.siteWait().Message, *stranger+": a database")
	assert.Len(t, r.aws.Leftovers(), 3, "the stranger, its subnet and the VPC: %v", r.aws.Leftovers())

	r.aws.ForgetCalls()
	r.pass(10 * time.Minute)
	assert.LessOrEqual(t, len(r.awsWrites()), 10, "one try a minute")

	must(r.aws.EC2().DeleteNetworkInterface(t.Context(), &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: stranger}))
	r.deleteAll()
}

func TestAUsersVPCIsNeverChangedOrDeleted(t *testing.T) {
	t.Parallel()

	for _, ownGroups := range []bool{true, false} {
		r := newRig(t)
		network := r.usersVPC()
		theirs, before := slices.Concat[[]string]([]string{network.VPCID}, network.SubnetIDs, network.SecurityGroupIDs), r.aws.Leftovers()

		if !ownGroups {
			network.SecurityGroupIDs = nil
		}

		r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) {
			settings.Network, settings.Tags = network, v1alpha1.AWSTags{"team": "a"}
		})
		r.addMachine("m", onSite())
		r.running("m")

		assert.Equal(t, r.site().Status.NodeGroupIDs, r.calls("RunInstances")[0].Form.List("SecurityGroupId"))
		assert.Equal(t, ownGroups, len(r.calls("CreateSecurityGroup", "AuthorizeSecurityGroupIngress")) == 0)

		// AWS takes a deleted balancer's interfaces away in its own time.
		r.api.Delete(r.cluster())
		r.pass(5 * time.Minute)
		assert.Nil(t, r.cluster())
		assert.ElementsMatch(t, before, r.aws.Leftovers())

		for _, id := range theirs {
			assert.Empty(t, r.tagsOf(id))
		}
	}
}

func TestInAUsersVPCAnotherClusterOfTheSameNameKeepsItsServices(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	network := r.usersVPC()
	network.SecurityGroupIDs = nil

	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Network = network })
	r.addService("ours", r.site().Spec.Record.ClusterTag, network.SubnetIDs[0])
	r.addService("other", clusterName, network.SubnetIDs[0])

	r.api.Delete(r.cluster())
	r.until("the cluster is gone", time.Hour, func() bool { return r.cluster() == nil })

	balancers := must(r.aws.ELB().DescribeLoadBalancers(t.Context(), &elb.DescribeLoadBalancersInput{})).LoadBalancers
	classics := must(r.aws.ClassicELB().DescribeLoadBalancers(t.Context(), &classic.DescribeLoadBalancersInput{})).LoadBalancerDescriptions

	if assert.Len(t, balancers, 1) && assert.Len(t, classics, 1) {
		assert.Equal(t, []string{"other", "other"}, []string{*balancers[0].LoadBalancerName, *classics[0].LoadBalancerName})
	}
}

func TestTheNetworkStaysForAsLongAsItsCluster(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	r.aws.ForgetCalls()

	r.api.Delete(r.site())
	r.pass(time.Hour)
	assert.Equal(t, "ClusterRemains", r.siteWait().Reason)
	assert.Empty(t, r.awsWrites())

	r.deleteAll()
}

func TestACopyOfAClustersYAMLTouchesNothing(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	r.aws.ForgetCalls()

	copied := &v1alpha1.EC2Cluster{ObjectMeta: named("copy"), Spec: r.site().Spec}
	copied.Finalizers, copied.Labels = r.site().Finalizers, nil

	r.api.Delete(store.Create(r.api, copied))
	r.until("it is gone", time.Minute, func() bool { return store.Get[v1alpha1.EC2Cluster](r.api.Store, "copy") == nil })
	assert.Empty(t, r.awsWrites())
}

func TestTheKeysOutlastAllThatWasMadeWithThem(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	r.addMachine("m", onSite())
	r.running("m")

	// As the deletion of a namespace does.
	for _, secret := range slices.Clone(store.All[corev1.Secret](r.api.Store)) {
		r.api.Delete(secret)
	}

	r.pass(time.Minute)
	r.api.Delete(r.cluster())
	r.until("all is gone", time.Hour, func() bool { return r.cluster() == nil && len(store.All[corev1.Secret](r.api.Store)) == 0 })
	assert.Empty(t, r.aws.Leftovers())
}

func TestAServicesGroupThatOutlastsTheLastPartIsStillRemoved(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	network := r.usersVPC()
	before := r.aws.Leftovers()

	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Network = network })
	must(r.aws.EC2().CreateSecurityGroup(t.Context(), &ec2.CreateSecurityGroupInput{
		VpcId: &network.VPCID, GroupName: new("service"), Description: new("x"),
		TagSpecifications: cloud.Tags{cloud.KubernetesTag + r.site().Spec.Record.ClusterTag: cloud.Owned}.On(types.ResourceTypeSecurityGroup),
	}))

	first := once("DeleteSecurityGroup")

	r.aws.Intercept(func(call emulator.Call) emulator.Fate {
		return map[bool]emulator.Fate{true: emulator.Fail("DependencyViolation")}[first(call)]
	})
	r.api.Delete(r.cluster())
	r.pass(aLook)

	assert.Nil(t, r.cluster())
	assert.ElementsMatch(t, before, r.aws.Leftovers())
}
