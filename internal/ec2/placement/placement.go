// Package placement works out where, and as what, a machine's settings let it launch, and says why if they do not.
package placement

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
)

// Request is a machine's or a template's settings, and what they fall back on.
type Request struct {
	Namespace    string
	Settings     v1alpha1.EC2MachineSettings
	ControlPlane bool
	// Cluster and Site are nil where there is none.
	Cluster *clusterv1.Cluster
	Site    *v1alpha1.EC2Cluster
}

// Placement is what AWS has for a Request.
type Placement struct {
	// Types are in the order of the settings, and Images are by architecture.
	Types  []v1alpha1.InstanceType
	Images map[string]cloud.Image
	// Subnets are empty until the EC2Cluster has made its own.
	Subnets  []Subnet
	GroupIDs []string
}

// Subnet is one that instances may go into.
type Subnet struct{ ID, Zone string }

// Resolve looks up all that the request names.
func (r Request) Resolve(ctx context.Context, account *cloud.Account, options cloud.Options) (*Placement, error) {
	placement := &Placement{Images: map[string]cloud.Image{}}

	if err := r.resolveTypes(ctx, account, placement); err != nil {
		return nil, err
	}

	if r.Site != nil && !r.Site.Status.Initialization.Provisioned {
		return placement, nil
	}

	subnets, err := r.resolveNetwork(ctx, account, placement)

	// An EC2Cluster has checked its own subnets.
	if err != nil || len(r.Settings.SubnetIDs) == 0 {
		return placement, err
	}

	targets := []Target{ServerAt(options.Gateway.URL)}
	if r.Cluster != nil {
		targets = append(targets, Target{What: "the cluster's endpoint", Host: r.Cluster.Spec.ControlPlaneEndpoint.Host})
	}

	if err := CheckRanges(r.Cluster, subnets); err != nil || options.SkipRouteCheck {
		return placement, err
	}

	return placement, CheckRoutes(ctx, account, subnets, r.Settings.PublicIP, targets...)
}

func (r Request) resolveTypes(ctx context.Context, account *cloud.Account, placement *Placement) error {
	shapes, err := account.InstanceTypes(ctx, r.Settings.InstanceTypes)
	if err != nil {
		return err
	}

	for _, shape := range shapes {
		image, err := account.Image(ctx, r.Settings.Image, shape.Architecture)
		if err != nil {
			return err
		}

		size := cmp.Or(r.Settings.RootVolume.SizeGiB, image.SizeGiB)
		if size < image.SizeGiB {
			return cloud.Faultf("VolumeTooSmall", "The image %s needs a root volume of at least %d GiB.", image.ID, image.SizeGiB)
		}

		if r.ControlPlane && (shape.CPUs < 2 || shape.Memory.Value() < 1700<<20) {
			return cloud.Faultf("InstanceTooSmall", "kubeadm needs 2 CPUs and 1700 MiB for a control plane, which a %s does not have.", shape.Name)
		}

		shape.Disk = *resource.NewQuantity(int64(size)<<30, resource.BinarySI)
		placement.Types, placement.Images[shape.Architecture] = append(placement.Types, shape), image
	}

	return nil
}

func (r Request) resolveNetwork(ctx context.Context, account *cloud.Account, placement *Placement) ([]types.Subnet, error) {
	var (
		layout v1alpha1.EC2Layout
		ids    []string = r.Settings.SubnetIDs
	)

	if r.Site != nil {
		layout = r.Site.Status.EC2Layout
	}

	if len(ids) == 0 {
		ids = layout.SubnetIDs
	}

	subnets, err := account.Subnets(ctx, ids)
	if err != nil {
		return nil, err
	}

	groups, err := account.Groups(ctx, r.Settings.SecurityGroupIDs)
	if err != nil {
		return nil, err
	}

	for _, subnet := range subnets {
		placement.Subnets = append(placement.Subnets, Subnet{ID: aws.ToString(subnet.SubnetId), Zone: aws.ToString(subnet.AvailabilityZone)})
		layout.VPCID = cmp.Or(layout.VPCID, aws.ToString(subnet.VpcId))
	}

	if placement.GroupIDs = cloud.Union(layout.NodeGroupIDs, r.Settings.SecurityGroupIDs); r.ControlPlane {
		placement.GroupIDs = cloud.Union(placement.GroupIDs, layout.ControlPlaneGroupIDs)
	}

	return subnets, CheckVPC(layout.VPCID, subnets, groups)
}

// Zones returns those of the subnets, in order.
func (p *Placement) Zones() (zones []string) {
	for _, subnet := range p.Subnets {
		zones = append(zones, subnet.Zone)
	}

	return slices.Compact(slices.Sorted(slices.Values(zones)))
}

// CheckVPC refuses a subnet or a group of another VPC.
func CheckVPC(vpc string, subnets []types.Subnet, groups []types.SecurityGroup) error {
	for _, subnet := range subnets {
		if other := aws.ToString(subnet.VpcId); other != vpc {
			return cloud.Faultf("WrongVPC", "The subnet %s is in %s, and not in %s.", aws.ToString(subnet.SubnetId), other, vpc)
		}
	}

	for _, group := range groups {
		if other := aws.ToString(group.VpcId); other != vpc {
			return cloud.Faultf("WrongVPC", "The security group %s is in %s, and not in %s.", aws.ToString(group.GroupId), other, vpc)
		}
	}

	return nil
}
