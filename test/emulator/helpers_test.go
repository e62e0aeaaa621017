package emulator_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go"
	clocktesting "k8s.io/utils/clock/testing"

	"hostler.dev/hostler/test/emulator"
)

// scene is an account with a VPC that has a gateway, a subnet and a group. Its clients meet the faults.
type scene struct {
	*emulator.Emulator

	ctx   context.Context
	clock *clocktesting.FakeClock
	ec2   *ec2.Client
	elb   *elb.Client

	vpc, gateway, subnet, group *string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	t.Parallel()

	s := &scene{ctx: t.Context(), clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	s.Emulator = emulator.New(t, s.clock)
	s.ec2, s.elb = ec2.NewFromConfig(s.ProductConfig()), elb.NewFromConfig(s.ProductConfig())

	s.vpc = s.newVPC()
	s.gateway = must(s.ec2.CreateInternetGateway(s.ctx, &ec2.CreateInternetGatewayInput{TagSpecifications: tagged("internet-gateway")})).
		InternetGateway.InternetGatewayId
	must(s.ec2.AttachInternetGateway(s.ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: s.gateway, VpcId: s.vpc}))
	s.subnet, s.group = s.newSubnet("10.0.0.0/24", "us-east-1a"), s.newGroup(s.vpc, "nodes")

	s.ForgetCalls()

	return s
}

// wait lets any one change of state happen.
func (s *scene) wait() { s.clock.Step(time.Minute) }

func (s *scene) newVPC() *string {
	return must(s.ec2.CreateVpc(s.ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: tagged("vpc")})).Vpc.VpcId
}

func (s *scene) newSubnet(block, zone string) *string {
	input := &ec2.CreateSubnetInput{VpcId: s.vpc, CidrBlock: &block, AvailabilityZone: &zone, TagSpecifications: tagged("subnet")}

	return must(s.ec2.CreateSubnet(s.ctx, input)).Subnet.SubnetId
}

func (s *scene) newGroup(vpc *string, name string) *string {
	input := &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: &name, Description: &name, TagSpecifications: tagged("security-group")}

	return must(s.ec2.CreateSecurityGroup(s.ctx, input)).GroupId
}

func (s *scene) launchInput() *ec2.RunInstancesInput {
	return &ec2.RunInstancesInput{
		ImageId: new(emulator.UbuntuImage), InstanceType: "t3.large", MinCount: new(int32(1)), MaxCount: new(int32(1)),
		SubnetId: s.subnet, SecurityGroupIds: []string{*s.group}, TagSpecifications: tagged("instance", "volume", "network-interface"),
	}
}

func (s *scene) launch(input *ec2.RunInstancesInput) string {
	return *must(s.ec2.RunInstances(s.ctx, input)).Instances[0].InstanceId
}

func (s *scene) terminate(ids ...string) string {
	return code(s.ec2.TerminateInstances(s.ctx, &ec2.TerminateInstancesInput{InstanceIds: ids}))
}

func (s *scene) instances(filters []types.Filter) []types.Instance {
	var found []types.Instance

	pages := ec2.NewDescribeInstancesPaginator(s.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: new(int32(5))})
	for pages.HasMorePages() {
		for _, reservation := range must(pages.NextPage(s.ctx)).Reservations {
			found = append(found, reservation.Instances...)
		}
	}

	return found
}

func (s *scene) stateOf(id string) string {
	return string(s.instances(by("instance-id", id))[0].State.Name)
}

func (s *scene) interfaces(filters []types.Filter) []types.NetworkInterface {
	return must(s.ec2.DescribeNetworkInterfaces(s.ctx, &ec2.DescribeNetworkInterfacesInput{Filters: filters})).NetworkInterfaces
}

func (s *scene) deleteSubnet() string {
	return code(s.ec2.DeleteSubnet(s.ctx, &ec2.DeleteSubnetInput{SubnetId: s.subnet}))
}

func (s *scene) deleteGroup(id *string) string {
	return code(s.ec2.DeleteSecurityGroup(s.ctx, &ec2.DeleteSecurityGroupInput{GroupId: id}))
}

func (s *scene) detachGateway() string {
	return code(s.ec2.DetachInternetGateway(s.ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: s.gateway, VpcId: s.vpc}))
}

// dismantle deletes what the scene began with, and returns what is left then.
func (s *scene) dismantle() []string {
	s.deleteGroup(s.group)
	s.deleteSubnet()
	s.detachGateway()
	code(s.ec2.DeleteInternetGateway(s.ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: s.gateway}))
	code(s.ec2.DeleteVpc(s.ctx, &ec2.DeleteVpcInput{VpcId: s.vpc}))

	return s.Leftovers()
}

func tagged(resourceTypes ...types.ResourceType) []types.TagSpecification {
	var specifications []types.TagSpecification

	for _, resourceType := range resourceTypes {
		tags := []types.Tag{{Key: new("example.com/owner"), Value: new("us & <them>")}}
		specifications = append(specifications, types.TagSpecification{ResourceType: resourceType, Tags: tags})
	}

	return specifications
}

func by(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func ours() []types.Filter { return by("tag:example.com/owner", "us & <them>") }

func must[Output any](output Output, err error) Output {
	if err != nil {
		panic(err)
	}

	return output
}

// code returns the code of a call's error, or "" if it succeeded.
func code[Output any](_ Output, err error) string {
	if refusal, found := errors.AsType[smithy.APIError](err); found {
		return refusal.ErrorCode()
	} else if err != nil {
		return err.Error()
	}

	return ""
}
