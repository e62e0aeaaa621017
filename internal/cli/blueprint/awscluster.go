package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/subnets"
)

// Network is what only `cluster create` is told.
type Network struct {
	VPC, CIDR            string
	Zones, PublicSubnets []string
	Allowed, Bastion     []string
	SingleNAT, Internal  bool
	ControlPlaneTypes    []string
}

func (n *Network) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&n.ControlPlaneTypes, "control-plane-instance-types", nil,
		"EC2 instance types for the control plane (default: --instance-types, or "+defaultInstanceType+")")
	flags.StringVar(&n.CIDR, "aws-cidr", "", "the range of the new VPC (default "+v1alpha1.DefaultVPCCIDR+")")
	flags.StringSliceVar(&n.Zones, "aws-zones", nil, "the zones of the new VPC (default: the region's first three)")
	flags.BoolVar(&n.SingleNAT, "aws-single-nat", false, "make one NAT gateway for all zones")
	flags.StringVar(&n.VPC, "aws-vpc", "", "a VPC of yours, in place of a new one; needs --aws-subnet")
	flags.StringSliceVar(&n.PublicSubnets, "aws-public-subnet", nil, "a public subnet of yours for the load balancer (repeatable)")
	flags.BoolVar(&n.Internal, "aws-internal", false, "keep the API's load balancer off the internet")
	flags.StringSliceVar(&n.Allowed, "aws-allow", nil,
		"a network that may reach the API; include the server's, and NAT gateways of your own (default: all)")
	flags.StringSliceVar(&n.Bastion, "aws-bastion", nil, "make a bastion that this network may reach by SSH; needs --aws-key-pair")
}

// OnAWS reports whether the cluster is to be made there.
func (c Cluster) OnAWS() bool { return c.Instances.Region != "" }

// workerInstances leaves the place to the EC2Cluster.
func (c Cluster) workerInstances() Instances {
	instances := c.Instances
	if instances.Place = (Place{}); c.OnAWS() && len(instances.Types) == 0 {
		instances.Types = []string{defaultInstanceType}
	}

	return instances
}

func (c Cluster) controlPlaneInstances() Instances {
	instances := c.workerInstances()
	if instances.Spot = false; len(c.Network.ControlPlaneTypes) > 0 {
		instances.Types = c.Network.ControlPlaneTypes
	}

	return instances
}

// checkVPC leaves a range that cannot be read to the server, which refuses it.
func (c Cluster) checkVPC(ranges subnets.Subnets) error {
	vpc, _ := netip.ParsePrefix(cmp.Or(c.Network.CIDR, v1alpha1.DefaultVPCCIDR))
	if c.OnAWS() && c.Network.VPC == "" && slices.ContainsFunc(slices.Concat(ranges.Pods, ranges.Services), vpc.Overlaps) {
		return fmt.Errorf("the VPC's range %s overlaps the cluster's pods or Services; move one with --aws-cidr, --pod-cidr or --service-cidr", vpc)
	}

	return nil
}

func (c Cluster) checkAWS() error {
	network := c.Network

	switch {
	case !c.OnAWS() && (c.Instances.Given() || !reflect.ValueOf(network).IsZero()):
		return errors.New("the flags for AWS need --aws-region; for EC2 workers in a cluster of your own hosts, use `hostler pool add --instance-types`")
	case !c.OnAWS():
		return nil
	case c.VirtualIP+c.Endpoint+c.Hosts+c.ControlPlaneHosts != "":
		return errors.New("--aws-region makes instances and a load balancer, so it does not go with --virtual-ip, --endpoint or selectors of hosts")
	case (network.VPC == "") != (len(c.Instances.Subnets) == 0):
		return errors.New("--aws-vpc and --aws-subnet go together")
	case len(network.Bastion) > 0 && c.Instances.KeyPair == "":
		return errors.New("--aws-bastion needs --aws-key-pair")
	default:
		return nil
	}
}

func (c Cluster) ec2Cluster(meta metav1.ObjectMeta) (*v1alpha1.EC2Cluster, error) {
	place, network := c.Instances.Place, c.Network
	tags, err := place.tags()

	settings := v1alpha1.EC2ClusterSettings{
		Region: v1alpha1.AWSRegion(place.Region), Credentials: place.credentials(), Tags: tags,
		Balancer: v1alpha1.EC2Balancer{Internal: network.Internal, AllowedCIDRs: tidy(network.Allowed)},
		Network: v1alpha1.EC2Network{
			CIDR: network.CIDR, Zones: tidy(network.Zones), SingleNATGateway: network.SingleNAT,
			VPCID: network.VPC, SubnetIDs: tidy(place.Subnets), PublicSubnetIDs: tidy(network.PublicSubnets), SecurityGroupIDs: tidy(place.Groups),
		},
	}

	if len(network.Bastion) > 0 {
		settings.Bastion = &v1alpha1.EC2Bastion{KeyPair: c.Instances.KeyPair, AllowedCIDRs: tidy(network.Bastion)}
	}

	return &v1alpha1.EC2Cluster{ObjectMeta: meta, Spec: v1alpha1.EC2ClusterSpec{EC2ClusterSettings: settings}}, err
}
