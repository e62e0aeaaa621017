package emulator_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/test/emulator"
)

func TestAClientTokenLaunchesOnceInEachZone(t *testing.T) {
	s := newScene(t)
	input := s.launchInput()
	input.ClientToken = new("once")

	id := s.launch(input)
	s.wait()

	again := must(s.ec2.RunInstances(s.ctx, input)).Instances[0]
	assert.Equal(t, id, *again.InstanceId)
	assert.EqualValues(t, "running", again.State.Name)
	assert.Len(t, s.instances(by("client-token", "once")), 1)

	input.SubnetId = s.newSubnet("10.0.1.0/24", "us-east-1a")
	assert.Equal(t, "IdempotentParameterMismatch", code(s.ec2.RunInstances(s.ctx, input)))

	input.SubnetId = s.newSubnet("10.0.2.0/24", "us-east-1b")
	assert.NotEqual(t, id, s.launch(input))
	assert.Len(t, s.Launched(), 2)
}

func TestAnInstanceTakesTimeToComeAndGo(t *testing.T) {
	s := newScene(t)
	id := s.launch(s.launchInput())
	assert.Equal(t, "pending", s.stateOf(id))
	s.wait()

	must(s.ec2.StopInstances(s.ctx, &ec2.StopInstancesInput{InstanceIds: []string{id}}))
	assert.Equal(t, "stopping", s.stateOf(id))
	s.wait()
	assert.Equal(t, "stopped", s.stateOf(id))

	must(s.ec2.StartInstances(s.ctx, &ec2.StartInstancesInput{InstanceIds: []string{id}}))
	s.wait()
	assert.Equal(t, "InvalidInstanceID.NotFound", s.terminate(id, "i-0123456789abcdef0"))
	assert.Equal(t, "running", s.stateOf(id))

	assert.Empty(t, s.terminate(id))
	assert.Equal(t, "shutting-down", s.stateOf(id))
	assert.Equal(t, "DependencyViolation", s.deleteSubnet())
	assert.Equal(t, "DependencyViolation", s.deleteGroup(s.group))
	assert.Len(t, s.interfaces(ours()), 1)

	s.wait()
	assert.Empty(t, s.terminate(id))
	assert.Equal(t, "terminated", s.stateOf(id))
	assert.Empty(t, s.interfaces(nil))
	assert.Empty(t, s.dismantle())

	s.clock.Step(time.Hour)
	assert.Empty(t, s.instances(nil))
	assert.Equal(t, "terminated", s.Launched()[0].State)
}

func TestALaunchIsDescribedAsItWasAskedFor(t *testing.T) {
	s := newScene(t)
	must(s.ec2.CreateKeyPair(s.ctx, &ec2.CreateKeyPairInput{KeyName: new("admin"), KeyType: "ed25519"}))

	input := s.launchInput()
	input.SubnetId, input.SecurityGroupIds = nil, nil
	input.NetworkInterfaces = []types.InstanceNetworkInterfaceSpecification{{
		DeviceIndex: new(int32(0)), SubnetId: s.subnet, Groups: []string{*s.group}, AssociatePublicIpAddress: new(true), DeleteOnTermination: new(true),
	}}
	input.KeyName, input.IamInstanceProfile = new("admin"), &types.IamInstanceProfileSpecification{Name: new("node")}
	input.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: "spot"}
	input.MetadataOptions = &types.InstanceMetadataOptionsRequest{HttpTokens: "required"}
	input.BlockDeviceMappings = []types.BlockDeviceMapping{
		{DeviceName: new("/dev/sda1"), Ebs: &types.EbsBlockDevice{Encrypted: new(true)}},
		{DeviceName: new("/dev/sdf"), Ebs: &types.EbsBlockDevice{VolumeSize: new(int32(20)), VolumeType: "gp3"}},
	}
	id := s.launch(input)

	must(s.ec2.CreateTags(s.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("added"), Value: new("")}}}))
	must(s.ec2.DeleteTags(s.ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("example.com/owner")}}}))
	assert.Empty(t, s.instances(ours()))

	instance := s.instances(by("tag-key", "added"))[0]
	assert.Equal(t, s.subnet, instance.SubnetId)
	assert.Equal(t, s.group, instance.SecurityGroups[0].GroupId)
	assert.NotEmpty(t, instance.PublicIpAddress)
	assert.EqualValues(t, "spot", instance.InstanceLifecycle)
	assert.EqualValues(t, "required", instance.MetadataOptions.HttpTokens)
	assert.Equal(t, "admin", *instance.KeyName)
	assert.Equal(t, "arn:aws:iam::123456789012:instance-profile/node", *instance.IamInstanceProfile.Arn)
	assert.Equal(t, s.clock.Now(), *instance.LaunchTime)
	assert.Len(t, instance.BlockDeviceMappings, 2)

	assert.Equal(t, "DependencyViolation", s.detachGateway())
	assert.Empty(t, s.terminate(id))
	s.wait()
	assert.Empty(t, s.dismantle())
}

func TestABadLaunchIsRefusedWithAWSsCode(t *testing.T) {
	s := newScene(t)
	foreign := s.newGroup(s.newVPC(), "foreign")
	oversized := base64.StdEncoding.EncodeToString(make([]byte, 16385))
	small := []types.BlockDeviceMapping{{DeviceName: new("/dev/sda1"), Ebs: &types.EbsBlockDevice{VolumeSize: new(int32(4))}}}

	for index, launch := range []struct {
		code  string
		spoil func(*ec2.RunInstancesInput)
	}{
		{"InvalidAMIID.NotFound", func(input *ec2.RunInstancesInput) { input.ImageId = new("ami-0123456789abcdef0") }},
		{"InvalidParameterValue", func(input *ec2.RunInstancesInput) { input.ImageId = new(emulator.ArmDebianImage) }},
		{"InvalidParameterValue", func(input *ec2.RunInstancesInput) { input.InstanceType = "z9.huge" }},
		{"InvalidParameterValue", func(input *ec2.RunInstancesInput) { input.UserData = &oversized }},
		{"InvalidParameterValue", func(input *ec2.RunInstancesInput) { input.ClientToken = new(strings.Repeat("x", 65)) }},
		{"InvalidKeyPair.NotFound", func(input *ec2.RunInstancesInput) { input.KeyName = new("nobody") }},
		{"InvalidParameter", func(input *ec2.RunInstancesInput) { input.SecurityGroupIds = []string{*foreign} }},
		{"InvalidGroup.NotFound", func(input *ec2.RunInstancesInput) { input.SecurityGroupIds = []string{"sg-0123456789abcdef0"} }},
		{"InvalidSubnetID.NotFound", func(input *ec2.RunInstancesInput) { input.SubnetId = new("subnet-0123456789abcdef0") }},
		{"InvalidBlockDeviceMapping", func(input *ec2.RunInstancesInput) { input.BlockDeviceMappings = small }},
	} {
		input := s.launchInput()
		launch.spoil(input)
		assert.Equal(t, launch.code, code(s.ec2.RunInstances(s.ctx, input)), "launch %d", index)
	}

	assert.Empty(t, s.Launched())
}

func TestImagesAndInstanceTypesCanBeLookedUp(t *testing.T) {
	s := newScene(t)

	images := must(s.ec2.DescribeImages(s.ctx, &ec2.DescribeImagesInput{
		Owners:     []string{"099720109477"},
		MaxResults: new(int32(100)),
		Filters:    append(by("name", "ubuntu/images/hvm-ssd*/ubuntu-*-24.04-*-server-*"), by("architecture", "x86_64")[0], by("state", "available")[0]),
	})).Images
	require.Len(t, images, 2)
	assert.Less(t, *images[0].CreationDate, *images[1].CreationDate)
	assert.EqualValues(t, 8, *images[0].BlockDeviceMappings[0].Ebs.VolumeSize)

	images = must(s.ec2.DescribeImages(s.ctx, &ec2.DescribeImagesInput{Filters: by("image-id", emulator.DebianImage)})).Images
	assert.Equal(t, "/dev/xvda", *images[0].RootDeviceName)
	assert.Empty(t, must(s.ec2.DescribeImages(s.ctx, &ec2.DescribeImagesInput{Filters: by("image-id", "ami-0123456789abcdef0")})).Images)
	assert.Equal(t, "InvalidAMIID.NotFound", code(s.ec2.DescribeImages(s.ctx, &ec2.DescribeImagesInput{ImageIds: []string{"ami-0123456789abcdef0"}})))

	input := &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{"g4dn.xlarge", "t4g.small"}}
	described := must(s.ec2.DescribeInstanceTypes(s.ctx, input)).InstanceTypes
	assert.EqualValues(t, 16384, *described[0].MemoryInfo.SizeInMiB)
	assert.EqualValues(t, 1, *described[0].GpuInfo.Gpus[0].Count)
	assert.EqualValues(t, "arm64", described[1].ProcessorInfo.SupportedArchitectures[0])

	input.InstanceTypes[0] = "z9.huge"
	assert.Equal(t, "InvalidInstanceType", code(s.ec2.DescribeInstanceTypes(s.ctx, input)))
}

func TestDescriptionsComeInPages(t *testing.T) {
	s := newScene(t)
	five := new(int32(5))

	for range 7 {
		s.launch(s.launchInput())
	}

	s.ForgetCalls()
	found := s.instances(ours())
	assert.Len(t, found, 7)
	assert.Len(t, s.Calls(), 2)

	byID := &ec2.DescribeInstancesInput{InstanceIds: []string{*found[0].InstanceId}, MaxResults: five}
	assert.Equal(t, "InvalidParameterCombination", code(s.ec2.DescribeInstances(s.ctx, byID)))

	first := must(s.ec2.DescribeSubnets(s.ctx, &ec2.DescribeSubnetsInput{MaxResults: five}))
	assert.Len(t, first.Subnets, 5)
	assert.Len(t, must(s.ec2.DescribeSubnets(s.ctx, &ec2.DescribeSubnetsInput{MaxResults: five, NextToken: first.NextToken})).Subnets, 2)

	s.EmptyFirstPage(true)
	assert.Empty(t, must(s.ec2.DescribeInstances(s.ctx, &ec2.DescribeInstancesInput{})).Reservations)
	assert.Len(t, s.instances(ours()), 7)
}
