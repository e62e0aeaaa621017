package aws_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/ec2/site"
	"hostler.dev/hostler/test/emulator"
)

// aLook is longer than it takes for a change in AWS to be noticed.
const aLook = 11 * time.Minute

func (r *rig) withBastion(settings *v1alpha1.EC2ClusterSettings) {
	must(r.aws.EC2().CreateKeyPair(r.t.Context(), &ec2.CreateKeyPairInput{KeyName: new("ops")}))
	settings.Bastion = &v1alpha1.EC2Bastion{KeyPair: "ops", AllowedCIDRs: []string{"198.51.100.0/24"}}
}

func (r *rig) leftovers(kind string) []string {
	return slices.DeleteFunc(r.aws.Leftovers(), func(left string) bool { return !strings.HasPrefix(left, kind+" ") })
}

func (r *rig) rulesOf(role string) (meanings []site.Meaning) {
	group := must(r.aws.EC2().DescribeSecurityGroups(r.t.Context(),
		&ec2.DescribeSecurityGroupsInput{GroupIds: []string{r.part("security-group/" + role)}}))
	for _, rule := range site.RulesOf(group.SecurityGroups[0].IpPermissions) {
		meanings = append(meanings, rule.Meaning)
	}

	return meanings
}

func (r *rig) wayOut(subnet string) types.Route {
	tables := must(r.aws.EC2().DescribeRouteTables(r.t.Context(), &ec2.DescribeRouteTablesInput{})).RouteTables

	routes := placement.TableOf(r.part("subnet/"+subnet), tables).Routes
	index := slices.IndexFunc(routes, func(route types.Route) bool { return aws.ToString(route.DestinationCidrBlock) == "0.0.0.0/0" })
	require.GreaterOrEqual(r.t, index, 0, "%s has a default route", subnet)

	return routes[index]
}

func (r *rig) tagsOf(id string) cloud.Tags {
	tags := cloud.Tags{}

	if strings.HasPrefix(id, "arn:") {
		for _, tag := range must(r.aws.ELB().DescribeTags(r.t.Context(), &elb.DescribeTagsInput{ResourceArns: []string{id}})).TagDescriptions[0].Tags {
			tags[*tag.Key] = aws.ToString(tag.Value)
		}

		return tags
	}

	for _, tag := range must(r.aws.EC2().DescribeTags(r.t.Context(),
		&ec2.DescribeTagsInput{Filters: []types.Filter{cloud.Where("resource-id", id)}})).Tags {
		tags[*tag.Key] = aws.ToString(tag.Value)
	}

	return tags
}

func TestANewVPCHasAWayOutOfEachZoneAndSettlesWithoutWrites(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.aws.EmptyFirstPage(true)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Network.Zones = []string{zoneA, zoneB} })

	for _, zone := range []string{zoneA, zoneB} {
		assert.Equal(t, r.part("nat-gateway/"+zone), aws.ToString(r.wayOut("private-"+zone).NatGatewayId))
		assert.Equal(t, r.part("internet-gateway/cluster"), aws.ToString(r.wayOut("public-"+zone).GatewayId))
	}

	assert.Equal(t, []string{r.part("subnet/private-" + zoneA), r.part("subnet/private-" + zoneB)}, r.site().Status.SubnetIDs)
	assert.Equal(t, []site.Meaning{{Protocol: "tcp", From: 6443, To: 6443, Source: r.part("security-group/balancer")}}, r.rulesOf("control-plane"))
	assert.EqualValues(t, 6443, r.site().Spec.ControlPlaneEndpoint.Port)

	r.pass(time.Minute)
	r.aws.ForgetCalls()
	r.writes = 0
	r.pass(time.Hour)

	assert.Empty(t, r.awsWrites())
	assert.Zero(t, r.writes)

	r.deleteAll()
	assert.Empty(t, r.calls("TerminateInstances"), "there never was a bastion")
}

func TestRulesAreComparedByMeaning(t *testing.T) {
	t.Parallel()

	const office = "192.0.2.0/24"

	r := newRig(t)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) {
		settings.Ingress = []v1alpha1.IngressRule{
			{Protocol: "all", CIDRs: []string{office}}, {Protocol: "4", CIDRs: []string{office}}, {Protocol: "icmp", CIDRs: []string{office}},
			{Protocol: "6", FromPort: new(int32(443)), CIDRs: []string{office}, Description: "HTTPS"},
			{Protocol: "tcp", FromPort: new(int32(443)), ToPort: new(int32(443)), CIDRs: []string{office}, Description: "The same again"},
		}
	})

	node := r.part("security-group/node")
	https := func(description string) []types.IpPermission {
		return []types.IpPermission{{
			IpProtocol: new("tcp"), FromPort: new(int32(443)), ToPort: new(int32(443)),
			IpRanges: []types.IpRange{{CidrIp: new(office), Description: &description}},
		}}
	}

	must(r.aws.EC2().RevokeSecurityGroupIngress(t.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &node, IpPermissions: https("HTTPS")}))
	must(r.aws.EC2().AuthorizeSecurityGroupIngress(t.Context(),
		&ec2.AuthorizeSecurityGroupIngressInput{GroupId: &node, IpPermissions: https("Reworded")}))

	before := r.rulesOf("node")
	assert.Len(t, before, 5)

	r.aws.ForgetCalls()
	r.pass(aLook)
	assert.Empty(t, r.awsWrites())
	assert.True(t, r.siteWait().Done(), r.siteWait().Message)

	// A stranger's opening is closed, and that of a Service's balancer is not.
	service := must(r.aws.EC2().CreateSecurityGroup(t.Context(), &ec2.CreateSecurityGroupInput{
		GroupName: new("k8s-elb"), Description: new("x"), VpcId: &r.site().Status.VPCID,
	})).GroupId

	must(r.aws.EC2().AuthorizeSecurityGroupIngress(t.Context(),
		&ec2.AuthorizeSecurityGroupIngressInput{GroupId: &node, IpPermissions: []types.IpPermission{
			{IpProtocol: new("-1"), IpRanges: []types.IpRange{{CidrIp: new("0.0.0.0/0")}}},
			{IpProtocol: new("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: service}}},
		}}))

	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) { settings.Ingress = settings.Ingress[1:2] })
	r.pass(time.Second)

	assert.ElementsMatch(t, []site.Meaning{
		{Protocol: "-1", From: -1, To: -1, Source: node}, {Protocol: "-1", From: -1, To: -1, Source: *service},
		{Protocol: "4", From: -1, To: -1, Source: office},
	}, r.rulesOf("node"))
}

func TestTheNodesStillReachABalancerThatIsOpenToFew(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) {
		settings.Balancer.AllowedCIDRs = []string{"198.51.100.7/32"}
	})

	var sources []string
	for _, rule := range r.rulesOf("balancer") {
		sources = append(sources, rule.Source)
	}

	nat := must(r.aws.EC2().DescribeAddresses(t.Context(), &ec2.DescribeAddressesInput{AllocationIds: []string{r.part("address/" + zoneA)}}))
	assert.ElementsMatch(t, []string{"198.51.100.7/32", v1alpha1.DefaultVPCCIDR, *nat.Addresses[0].PublicIp + "/32"}, sources)
}

func TestExtraTagsAreKeptInLineAndOthersTagsStay(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Tags = v1alpha1.AWSTags{"team": "a", "old": ""} })
	r.addMachine("m", onSite())
	r.running("m")

	ids := []string{r.machine("m").Spec.InstanceID, r.part("vpc/cluster")}
	must(r.aws.EC2().CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: ids, Tags: cloud.Tags{"theirs": "1", "Name": "Renamed"}.List()}))

	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) {
		settings.Tags = v1alpha1.AWSTags{"team": "b", "new": "é"}
	})
	r.pass(time.Minute)

	for _, id := range ids {
		assert.Subset(t, r.tagsOf(id), cloud.Tags{"theirs": "1", "Name": "Renamed"})
	}

	for _, part := range r.site().Spec.Record.Parts {
		ids = append(ids, part.ID)
	}

	for _, id := range ids {
		tags := r.tagsOf(id)
		assert.Subset(t, tags, cloud.Tags{"team": "b", "new": "é", cloud.InstallationTag: ourInstallation}, id)
		assert.NotContains(t, tags, "old", id)
	}

	r.aws.ForgetCalls()
	r.pass(aLook)
	assert.Empty(t, r.awsWrites())
}

func TestABastionComesAndGoesWithItsSetting(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	without := r.aws.Leftovers()

	r.editSite(r.withBastion)
	r.until("it has an address", 5*time.Minute, func() bool { return r.site().Status.BastionAddress != "" })
	assert.Contains(t, r.rulesOf("node"), site.Meaning{Protocol: "tcp", From: 22, To: 22, Source: r.part("security-group/bastion")})

	r.pass(aLook)
	assert.Len(t, r.living(), 1, "the sweep leaves it")

	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) { settings.Bastion = nil })
	r.pass(5 * time.Minute)
	assert.ElementsMatch(t, without, r.aws.Leftovers())
	assert.Empty(t, r.site().Status.BastionAddress)
}

func TestANATGatewayThatSomebodyDeletesIsMadeAgain(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	r.pass(aLook)

	old := r.part("nat-gateway/" + zoneA)
	must(r.aws.EC2().DeleteNatGateway(t.Context(), &ec2.DeleteNatGatewayInput{NatGatewayId: &old}))
	r.pass(2 * aLook)

	assert.NotEqual(t, old, r.part("nat-gateway/"+zoneA))
	assert.Equal(t, r.part("nat-gateway/"+zoneA), aws.ToString(r.wayOut("private-"+zoneA).NatGatewayId))
	r.deleteAll()
}

func TestAPartThatAWSFailsToShowOnceIsNotMadeAgain(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()
	r.pass(aLook)
	r.aws.ForgetCalls()

	r.aws.Hide(r.part("address/" + zoneA))
	r.until("it is missed", aLook, func() bool { return !r.siteWait().Done() })
	r.pass(cloud.Lag - time.Minute)
	r.aws.Unhide(r.part("address/" + zoneA))
	r.pass(aLook)

	assert.Empty(t, r.awsWrites())
	assert.True(t, r.siteWait().Done())
}

func TestRulesAreSwappedThoughTheGroupCannotHoldTheOldAndTheNew(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned(func(settings *v1alpha1.EC2ClusterSettings) { settings.Balancer.AllowedCIDRs = []string{"192.0.2.0/24"} })
	r.aws.ForgetCalls()

	r.aws.Intercept(func(call emulator.Call) emulator.Fate {
		full := call.Action == "AuthorizeSecurityGroupIngress" && len(r.calls("RevokeSecurityGroupIngress")) == 0

		return map[bool]emulator.Fate{true: emulator.Fail("RulesPerSecurityGroupLimitExceeded")}[full]
	})
	r.editSite(func(settings *v1alpha1.EC2ClusterSettings) {
		settings.Balancer.AllowedCIDRs = []string{"198.51.100.0/24"}
	})
	r.pass(time.Minute)

	assert.Contains(t, r.rulesOf("balancer"), site.Meaning{Protocol: "tcp", From: 6443, To: 6443, Source: "198.51.100.0/24"})
	assert.Len(t, r.rulesOf("balancer"), 3)
}
