package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/api/v1alpha1"
)

// The accounts from which the makers publish, outside China and GovCloud.
const (
	canonical = "099720109477"
	debian    = "136693071363"
)

// stock has a %s for the architecture in each name.
var stock = map[v1alpha1.OperatingSystem]v1alpha1.EC2Image{
	v1alpha1.Ubuntu2404: {Owner: canonical, Name: "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-%s-server-*"},
	v1alpha1.Debian12:   {Owner: debian, Name: "debian-12-%s-2*"},
	v1alpha1.Debian13:   {Owner: debian, Name: "debian-13-%s-2*"},
}

// Image is what a launch needs to know of one.
type Image struct {
	ID, RootDevice string
	// SizeGiB is that of its root volume.
	SizeGiB int32
}

type imageKey struct {
	wanted       v1alpha1.EC2Image
	architecture string
}

// Image finds the image for instances of an architecture.
func (a *Account) Image(ctx context.Context, wanted v1alpha1.EC2Image, architecture string) (Image, error) {
	if wanted.ID == "" && wanted.Name == "" {
		wanted = stock[cmp.Or(wanted.OS, v1alpha1.Ubuntu2404)]
		wanted.Name = fmt.Sprintf(wanted.Name, architecture)
	}

	return a.images.get(a.clock, imageKey{wanted, architecture}, lookupLife, func() (Image, error) {
		found, err := a.findImages(ctx, wanted)
		if err != nil {
			return Image{}, err
		}

		described := cmp.Or(wanted.ID, fmt.Sprintf("%q of the owner %s", wanted.Name, wanted.Owner))
		if len(found) == 0 {
			return Image{}, Faultf("UnknownImage", "%s has no image %s that this account can launch.", a.Region, described)
		}

		found = slices.DeleteFunc(found, func(image types.Image) bool {
			return architectures[types.ArchitectureType(image.Architecture)] != architecture
		})
		if len(found) == 0 {
			return Image{}, Faultf("UnknownImage", "The image %s is not for %s, which an instance type needs.", described, architecture)
		}

		return imageOf(slices.MaxFunc(found, func(a, b types.Image) int {
			return cmp.Or(cmp.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate)), cmp.Compare(aws.ToString(a.Name), aws.ToString(b.Name)))
		})), nil
	})
}

func (a *Account) findImages(ctx context.Context, wanted v1alpha1.EC2Image) ([]types.Image, error) {
	found, err := Pages(ctx, a.DescribeImages, func(token *string) *ec2.DescribeImagesInput {
		if wanted.ID != "" {
			return &ec2.DescribeImagesInput{ImageIds: []string{wanted.ID}, NextToken: token}
		}

		return &ec2.DescribeImagesInput{
			Owners: []string{wanted.Owner}, Filters: []types.Filter{Where("name", wanted.Name)}, MaxResults: largePage, NextToken: token,
		}
	}, func(page *ec2.DescribeImagesOutput) ([]types.Image, *string) { return page.Images, page.NextToken })

	if wanted.ID != "" && Is(err, Invalid, Missing) {
		return nil, Faultf("UnknownImage", "%s has no image %s that this account can launch. %v", a.Region, wanted.ID, err)
	}

	return slices.DeleteFunc(found, func(image types.Image) bool { return image.State != types.ImageStateAvailable }), err
}

func imageOf(from types.Image) Image {
	image := Image{ID: aws.ToString(from.ImageId), RootDevice: aws.ToString(from.RootDeviceName)}

	for _, mapping := range from.BlockDeviceMappings {
		if aws.ToString(mapping.DeviceName) == image.RootDevice && mapping.Ebs != nil {
			image.SizeGiB = aws.ToInt32(mapping.Ebs.VolumeSize)
		}
	}

	return image
}

// Volume returns the mapping of an encrypted volume that goes with its instance. What is unset stays as the image has it.
func Volume(device string, volume v1alpha1.EC2Volume) types.BlockDeviceMapping {
	return types.BlockDeviceMapping{DeviceName: &device, Ebs: &types.EbsBlockDevice{
		Encrypted: aws.Bool(true), DeleteOnTermination: aws.Bool(true), KmsKeyId: Optional(volume.KMSKeyID),
		VolumeSize: Optional(volume.SizeGiB), VolumeType: types.VolumeType(volume.Type), Iops: Optional(volume.IOPS),
		Throughput: Optional(volume.Throughput),
	}}
}

// Request returns what every launch has: one instance of an image, whose metadata service wants a token and does not answer pods.
func (i Image) Request(clientToken, instanceType string, root v1alpha1.EC2Volume, tags Tags) *ec2.RunInstancesInput {
	return &ec2.RunInstancesInput{
		ClientToken: &clientToken, MinCount: aws.Int32(1), MaxCount: aws.Int32(1), ImageId: &i.ID, InstanceType: types.InstanceType(instanceType),
		BlockDeviceMappings: []types.BlockDeviceMapping{Volume(i.RootDevice, root)},
		MetadataOptions: &types.InstanceMetadataOptionsRequest{
			HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: types.HttpTokensStateRequired, HttpPutResponseHopLimit: aws.Int32(1),
		},
		TagSpecifications: tags.On(types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface),
	}
}

// Connect puts a request's instance into a subnet. Without a public address, it gets what the subnet gives.
func Connect(request *ec2.RunInstancesInput, subnet string, groups []string, public bool) {
	if !public {
		request.SubnetId, request.SecurityGroupIds = &subnet, groups

		return
	}

	request.NetworkInterfaces = []types.InstanceNetworkInterfaceSpecification{{
		DeviceIndex: aws.Int32(0), SubnetId: &subnet, Groups: groups, AssociatePublicIpAddress: &public, DeleteOnTermination: aws.Bool(true),
	}}
}
