package region

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/test/sim/fleet"
)

// The instance types. They differ only in processors.
const (
	Small = "m6i.large"
	Large = "m6i.xlarge"
)

// CPUs returns how many an instance type has.
func CPUs(instanceType string) int64 { return map[string]int64{Small: 2, Large: 4}[instanceType] }

// VPC holds a subnet in each zone.
const VPC = "vpc-0"

// Zones returns the region's.
func Zones() []string { return []string{Name + "a", Name + "b"} }

// Subnets returns their IDs, which end as their zones do.
func Subnets() []string { return []string{"subnet-a", "subnet-b"} }

func zoneOf(subnet string) string { return Name + strings.TrimPrefix(subnet, "subnet-") }

func images(*ec2.DescribeImagesInput) (*ec2.DescribeImagesOutput, error) {
	return &ec2.DescribeImagesOutput{Images: []types.Image{{
		ImageId: new("ami-0"), Architecture: types.ArchitectureValuesX8664, State: types.ImageStateAvailable, RootDeviceName: new("/dev/sda1"),
	}}}, nil
}

func instanceTypes(request *ec2.DescribeInstanceTypesInput) (*ec2.DescribeInstanceTypesOutput, error) {
	var found ec2.DescribeInstanceTypesOutput

	for _, name := range request.InstanceTypes {
		found.InstanceTypes = append(found.InstanceTypes, types.InstanceTypeInfo{
			InstanceType: name, VCpuInfo: &types.VCpuInfo{DefaultVCpus: new(int32(CPUs(string(name))))},
			MemoryInfo:    &types.MemoryInfo{SizeInMiB: new(int64(fleet.Memory >> 20))},
			ProcessorInfo: &types.ProcessorInfo{SupportedArchitectures: []types.ArchitectureType{types.ArchitectureTypeX8664}},
		})
	}

	return &found, nil
}

func subnets(*ec2.DescribeSubnetsInput) (*ec2.DescribeSubnetsOutput, error) {
	var found ec2.DescribeSubnetsOutput

	for _, id := range Subnets() {
		found.Subnets = append(found.Subnets, types.Subnet{
			SubnetId: &id, VpcId: new(VPC), AvailabilityZone: new(zoneOf(id)), CidrBlock: new(fleet.Network),
		})
	}

	return &found, nil
}

func routeTables(*ec2.DescribeRouteTablesInput) (*ec2.DescribeRouteTablesOutput, error) {
	return &ec2.DescribeRouteTablesOutput{RouteTables: []types.RouteTable{{
		Associations: []types.RouteTableAssociation{{Main: new(true)}},
		Routes:       []types.Route{{DestinationCidrBlock: new(fleet.Network), TransitGatewayId: new("tgw-0")}},
	}}}, nil
}
