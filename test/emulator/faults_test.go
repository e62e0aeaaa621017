package emulator_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/test/emulator"
)

func TestUnderLagOnlyARepeatFindsWhatIsNew(t *testing.T) {
	s := newScene(t)
	s.wait()
	s.Lag(time.Minute)

	input := s.launchInput()
	input.ClientToken = new("once")
	id := s.launch(input)
	balancer := must(s.elb.CreateLoadBalancer(s.ctx, s.balancerInput("api"))).LoadBalancers[0].LoadBalancerArn

	assert.Empty(t, s.instances(ours()))
	assert.Equal(t, "InvalidInstanceID.NotFound", s.terminate(id))
	assert.Equal(t, "LoadBalancerNotFound", code(s.elb.DescribeLoadBalancers(s.ctx, &elb.DescribeLoadBalancersInput{Names: []string{"api"}})))
	assert.Equal(t, id, s.launch(input))
	assert.Equal(t, balancer, must(s.elb.CreateLoadBalancer(s.ctx, s.balancerInput("api"))).LoadBalancers[0].LoadBalancerArn)

	s.wait()
	assert.Len(t, s.instances(ours()), 1)
	s.Hide(id)
	assert.Empty(t, s.instances(ours()))
	s.Unhide(id)
	assert.Len(t, s.instances(ours()), 1)
}

func TestALostReplyLeavesTheCallDone(t *testing.T) {
	s := newScene(t)
	input := s.launchInput()
	input.ClientToken = new("once")

	s.Intercept(func(emulator.Call) emulator.Fate { return emulator.Fail("VcpuLimitExceeded") })
	assert.Equal(t, "VcpuLimitExceeded", code(s.ec2.RunInstances(s.ctx, input)))
	assert.Empty(t, s.Launched())

	s.Intercept(func(emulator.Call) emulator.Fate { return emulator.LoseReply })
	assert.NotEmpty(t, code(s.ec2.RunInstances(s.ctx, input)))
	s.Intercept(nil)

	s.NoCapacity(func(instanceType, zone string, spot bool) bool {
		return instanceType == "t3.large" && zone == "us-east-1a" && !spot
	})
	assert.Equal(t, s.Launched()[0].ID, s.launch(input))
	assert.Equal(t, "InsufficientInstanceCapacity", code(s.ec2.RunInstances(s.ctx, s.launchInput())))

	calls := s.Calls()
	require.Len(t, calls, 4)
	assert.True(t, calls[1].Lost && calls[1].Writes())
	assert.Equal(t, "once", calls[2].Form["ClientToken"])
	assert.Equal(t, "InsufficientInstanceCapacity", calls[3].Code)
}

func TestEachServiceRefusesInItsOwnWords(t *testing.T) {
	s := newScene(t)
	outcomes := func() []string {
		return []string{code(s.ec2.DescribeVpcs(s.ctx, nil)), code(s.elb.DescribeLoadBalancers(s.ctx, nil))}
	}

	s.Throttle(func(emulator.Call) bool { return true })
	assert.Equal(t, []string{"RequestLimitExceeded", "Throttling"}, outcomes())
	assert.Empty(t, code(s.EC2().DescribeVpcs(s.ctx, nil)))
	s.Throttle(nil)

	s.Deny("DescribeVpcs")
	assert.Equal(t, []string{"UnauthorizedOperation", ""}, outcomes())
	s.Deny()

	s.AllowOnly("ec2:Describe*", "ec2:RunInstances")
	assert.Equal(t, []string{"", "AccessDenied"}, outcomes())

	_, err := s.ec2.RunInstances(s.ctx, s.launchInput())
	assert.ErrorContains(t, err, "ec2:CreateTags")
}

func TestAnAssumedRoleActsInItsOwnAccount(t *testing.T) {
	s := newScene(t)
	config := s.ProductConfig()
	assert.Equal(t, emulator.Account, *must(sts.NewFromConfig(config).GetCallerIdentity(s.ctx, nil)).Account)

	config.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), "arn:aws:iam::222222222222:role/hostler")
	identity := must(sts.NewFromConfig(config).GetCallerIdentity(s.ctx, nil))
	assert.Equal(t, "222222222222", *identity.Account)
	assert.Contains(t, *identity.Arn, "222222222222:assumed-role/hostler/")

	vpcs := must(ec2.NewFromConfig(config).DescribeVpcs(s.ctx, nil)).Vpcs
	require.Len(t, vpcs, 1)
	assert.Equal(t, "222222222222", *vpcs[0].OwnerId)
}

func TestRegionsAreApartAndAnUnknownOneIsRefused(t *testing.T) {
	s := newScene(t)
	config := s.Config()

	config.Region = "eu-west-1"
	assert.Len(t, must(ec2.NewFromConfig(config).DescribeVpcs(s.ctx, nil)).Vpcs, 1)

	config.Region = "us-middle-9"
	assert.Equal(t, "AuthFailure", code(ec2.NewFromConfig(config).DescribeVpcs(s.ctx, nil)))
	assert.Equal(t, "SignatureDoesNotMatch", code(sts.NewFromConfig(config).GetCallerIdentity(s.ctx, nil)))
}

func TestTheDefaultVPCIsReadyForUseAndIsNoLeftover(t *testing.T) {
	s := newScene(t)
	assert.Empty(t, s.dismantle())

	input := s.launchInput()
	input.SubnetId, input.SecurityGroupIds = new(s.DefaultSubnet()), nil
	assert.Equal(t, []string{"instance " + s.launch(input) + " pending"}, s.Leftovers())
}
