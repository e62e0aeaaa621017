package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/api/resource"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	// lookupLife is for what changes seldom. Routes are read more often, since a user who is told of a missing one adds it.
	lookupLife = 30 * time.Minute
	routeLife  = faultLife

	// usableMemory is the share of an instance type's memory that is taken to be left after firmware and kernel.
	usableMemory = 0.925
)

var architectures = map[types.ArchitectureType]string{types.ArchitectureTypeX8664: "amd64", types.ArchitectureTypeArm64: "arm64"}

// Zones returns the region's ordinary zones, in order.
func (a *Account) Zones(ctx context.Context) ([]string, error) {
	return a.zones.get(a.clock, "", lookupLife, func() (names []string, err error) {
		found, err := a.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
		if err != nil {
			return nil, err
		}

		for _, zone := range found.AvailabilityZones {
			if aws.ToString(zone.ZoneType) == "availability-zone" && zone.State == types.AvailabilityZoneStateAvailable {
				names = append(names, aws.ToString(zone.ZoneName))
			}
		}

		return slices.Sorted(slices.Values(names)), nil
	})
}

// Subnets returns the subnets with these IDs, in their order.
func (a *Account) Subnets(ctx context.Context, ids []string) ([]types.Subnet, error) {
	return a.subnets.get(a.clock, strings.Join(ids, ","), lookupLife, func() ([]types.Subnet, error) {
		return named(ctx, a, "subnet", ids, a.FindSubnets, func(subnet types.Subnet) *string { return subnet.SubnetId })
	})
}

// Groups returns the security groups with these IDs, in their order.
func (a *Account) Groups(ctx context.Context, ids []string) ([]types.SecurityGroup, error) {
	return a.groups.get(a.clock, strings.Join(ids, ","), lookupLife, func() ([]types.SecurityGroup, error) {
		return named(ctx, a, "group", ids, a.FindGroups, func(group types.SecurityGroup) *string { return group.GroupId })
	})
}

// Finder is a paged search of one kind.
type Finder[T any] func(context.Context, ...types.Filter) ([]T, error)

func named[T any](ctx context.Context, a *Account, kind string, ids []string, find Finder[T], idOf func(T) *string) (ordered []T, err error) {
	if len(ids) == 0 {
		return nil, nil
	}

	found, err := find(ctx, Where(kind+"-id", ids...))
	if err != nil {
		return nil, err
	}

	for _, id := range ids {
		index := slices.IndexFunc(found, func(one T) bool { return aws.ToString(idOf(one)) == id })
		if index < 0 {
			return nil, Faultf("NotFound", "The account %s has no %s %s in %s.", a.ID, kind, id, a.Region)
		}

		ordered = append(ordered, found[index])
	}

	return ordered, nil
}

// RouteTables returns those of a VPC.
func (a *Account) RouteTables(ctx context.Context, vpc string) ([]types.RouteTable, error) {
	return a.routes.get(a.clock, vpc, routeLife, func() ([]types.RouteTable, error) { return a.FindRouteTables(ctx, Where("vpc-id", vpc)) })
}

// InstanceTypes returns the types with these names, in their order. The slice is shared.
func (a *Account) InstanceTypes(ctx context.Context, names []string) ([]v1alpha1.InstanceType, error) {
	return a.shapes.get(a.clock, strings.Join(names, ","), lookupLife, func() (shapes []v1alpha1.InstanceType, err error) {
		var wanted []types.InstanceType
		for _, name := range names {
			wanted = append(wanted, types.InstanceType(name))
		}

		found, err := Pages(ctx, a.DescribeInstanceTypes, func(token *string) *ec2.DescribeInstanceTypesInput {
			return &ec2.DescribeInstanceTypesInput{InstanceTypes: wanted, NextToken: token}
		}, func(page *ec2.DescribeInstanceTypesOutput) ([]types.InstanceTypeInfo, *string) {
			return page.InstanceTypes, page.NextToken
		})
		if Is(err, Invalid, Missing) {
			return nil, Faultf("UnknownInstanceType", "%s does not have all of the instance types %s. %v", a.Region, strings.Join(names, ", "), err)
		} else if err != nil {
			return nil, err
		}

		for _, name := range wanted {
			index := slices.IndexFunc(found, func(info types.InstanceTypeInfo) bool { return info.InstanceType == name })
			if index < 0 {
				return nil, Faultf("UnknownInstanceType", "%s has no instance type %s.", a.Region, name)
			}

			if shapes = append(shapes, shapeOf(found[index])); shapes[len(shapes)-1].Architecture == "" {
				return nil, Faultf("UnknownInstanceType", "The instance type %s does not run Linux on amd64 or arm64.", name)
			}
		}

		return shapes, nil
	})
}

func shapeOf(info types.InstanceTypeInfo) v1alpha1.InstanceType {
	shape := v1alpha1.InstanceType{Name: string(info.InstanceType)}
	if info.ProcessorInfo == nil || info.VCpuInfo == nil || info.MemoryInfo == nil {
		return shape
	}

	for _, architecture := range info.ProcessorInfo.SupportedArchitectures {
		if name, known := architectures[architecture]; known {
			shape.Architecture = name
		}
	}

	shape.CPUs = int64(aws.ToInt32(info.VCpuInfo.DefaultVCpus))
	shape.Memory = *resource.NewQuantity(int64(float64(aws.ToInt64(info.MemoryInfo.SizeInMiB))*usableMemory)<<20, resource.BinarySI)

	if info.GpuInfo != nil {
		for _, gpu := range info.GpuInfo.Gpus {
			if aws.ToString(gpu.Manufacturer) == "NVIDIA" {
				shape.GPUs += int64(aws.ToInt32(gpu.Count))
			}
		}
	}

	return shape
}
