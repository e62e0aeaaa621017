package admission

import (
	"context"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
)

// A VPC cannot be larger, and in a smaller one a public subnet would be too small for a load balancer.
const largestVPC, smallestVPC = 16, 21

var (
	// tagText is what load balancers take, which is less than EC2 does.
	tagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

	reservedTags = []string{"aws:", "hostler.dev/", "kubernetes.io/cluster/"}
)

func ec2Cluster(ctx context.Context, before, after *v1alpha1.EC2Cluster) field.ErrorList {
	faults := alone(func(site *v1alpha1.EC2Cluster) field.ErrorList { return ec2Site(site.Spec.EC2ClusterSettings, spec) })(ctx, before, after)

	if after.Spec.Record == nil && after.Spec.ControlPlaneEndpoint.IsValid() {
		faults = append(faults, field.Forbidden(spec.Child("controlPlaneEndpoint"), "is the load balancer's, and Hostler's to set"))
	}

	// Until something is made, a mistake can be mended in place.
	if before == nil || before.Spec.Record == nil {
		return faults
	}

	const why = "cannot change once the network is made; make another cluster"

	return slices.Concat(faults,
		unchanged(spec.Child("region"), before.Spec.Region, after.Spec.Region, why),
		unchanged(spec.Child("network"), before.Spec.Network, after.Spec.Network, why),
		unchanged(spec.Child("balancer", "internal"), before.Spec.Balancer.Internal, after.Spec.Balancer.Internal, why),
	)
}

func ec2ClusterTemplate(template *v1alpha1.EC2ClusterTemplate) field.ErrorList {
	return ec2Site(template.Spec.Template.Spec, templateSpec)
}

func ec2Site(settings v1alpha1.EC2ClusterSettings, path *field.Path) field.ErrorList {
	faults := slices.Concat(awsTags(settings.Tags, path.Child("tags")), networks(settings.Balancer.AllowedCIDRs, path.Child("balancer", "allowedCIDRs")))

	if cidr := settings.Network.CIDR; cidr != "" {
		faults = append(faults, invalid(path.Child("network", "cidr"), cidr, isVPCRange)...)
	}

	if settings.Bastion != nil {
		faults = append(faults, networks(settings.Bastion.AllowedCIDRs, path.Child("bastion", "allowedCIDRs"))...)
	}

	for i, rule := range settings.Ingress {
		faults = append(faults, ingressRule(rule, path.Child("ingress").Index(i))...)
	}

	if len(settings.Network.SecurityGroupIDs) > 0 && (len(settings.Ingress)+len(settings.Balancer.AllowedCIDRs) > 0 || settings.Bastion != nil) {
		faults = append(faults, field.Forbidden(path.Child("network", "securityGroupIDs"),
			"your groups are never changed, so they do not go with ingress, balancer.allowedCIDRs or a bastion"))
	}

	return faults
}

func ingressRule(rule v1alpha1.IngressRule, path *field.Path) field.ErrorList {
	faults := networks(rule.CIDRs, path.Child("cidrs"))
	number, _ := strconv.Atoi(rule.Protocol)

	switch hasPorts := rule.Protocol == "tcp" || rule.Protocol == "udp" || number == 6 || number == 17; {
	case number > 255:
		return append(faults, field.Invalid(path.Child("protocol"), rule.Protocol, "must be at most 255"))
	case hasPorts && rule.FromPort == nil:
		return append(faults, field.Required(path.Child("fromPort"), "for all ports, give 0 and a toPort of 65535"))
	case hasPorts && rule.ToPort != nil && *rule.ToPort < *rule.FromPort:
		return append(faults, field.Invalid(path.Child("toPort"), *rule.ToPort, "must not be below fromPort"))
	case !hasPorts && (rule.FromPort != nil || rule.ToPort != nil):
		return append(faults, field.Forbidden(path, "only tcp and udp have ports; AWS would let in all of this protocol"))
	default:
		return faults
	}
}

func ec2Machine(ctx context.Context, before, after *v1alpha1.EC2Machine) field.ErrorList {
	faults := alone(func(own *v1alpha1.EC2Machine) field.ErrorList {
		return instanceSettings(own.Spec.EC2MachineSettings, spec)
	})(ctx, before, after)
	if before == nil {
		return faults
	}

	const why = "cannot change; change the pool's template, and replace the machine"

	was, is := before.Spec, after.Spec

	return slices.Concat(faults,
		unchanged(spec.Child("region"), was.Region, is.Region, why),
		unchanged(spec.Child("subnetIDs"), was.SubnetIDs, is.SubnetIDs, why),
		unchanged(spec.Child("securityGroupIDs"), was.SecurityGroupIDs, is.SecurityGroupIDs, why),
		unchanged(spec.Child("publicIP"), was.PublicIP, is.PublicIP, why),
		unchanged(spec.Child("instanceTypes"), was.InstanceTypes, is.InstanceTypes, why),
		unchanged(spec.Child("market"), was.Market, is.Market, why),
		unchanged(spec.Child("image"), was.Image, is.Image, why),
		unchanged(spec.Child("rootVolume"), was.RootVolume, is.RootVolume, why),
		unchanged(spec.Child("volumes"), was.Volumes, is.Volumes, why),
		unchanged(spec.Child("instanceProfile"), was.InstanceProfile, is.InstanceProfile, why),
		unchanged(spec.Child("keyPair"), was.KeyPair, is.KeyPair, why),
	)
}

func ec2MachineTemplate(template *v1alpha1.EC2MachineTemplate) field.ErrorList {
	return instanceSettings(template.Spec.Template.Spec, templateSpec)
}

func instanceSettings(settings v1alpha1.EC2MachineSettings, path *field.Path) field.ErrorList {
	return awsTags(settings.Tags, path.Child("tags"))
}

func unchanged[T any](path *field.Path, before, after T, why string) field.ErrorList {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}

	return field.ErrorList{field.Forbidden(path, why)}
}

func awsTags(tags v1alpha1.AWSTags, path *field.Path) (faults field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		reserved := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(key), prefix) }

		switch length := utf8.RuneCountInString(key); {
		case slices.ContainsFunc(reservedTags, reserved):
			faults = append(faults, field.Forbidden(path.Key(key), "keys that begin with "+strings.Join(reservedTags, " or ")+" are reserved"))
		case length == 0 || length > 128 || utf8.RuneCountInString(tags[key]) > 256:
			faults = append(faults, field.Invalid(path, field.OmitValueType{}, "a key has from 1 to 128 characters, and a value at most 256"))
		case !tagText.MatchString(key + tags[key]):
			faults = append(faults, field.Invalid(path.Key(key), tags[key], "AWS takes only letters, digits, spaces and _ . : / = + - @"))
		}
	}

	return faults
}

func networks(cidrs v1alpha1.CIDRs, path *field.Path) (faults field.ErrorList) {
	for i, cidr := range cidrs {
		faults = append(faults, invalid(path.Index(i), cidr, isNetwork)...)
	}

	return faults
}

func isNetwork(text string) []string {
	switch prefix, err := netip.ParsePrefix(text); {
	case err != nil || !prefix.Addr().Is4():
		return []string{"must be an IPv4 network such as 192.0.2.0/24, or 192.0.2.7/32 for one address"}
	case prefix != prefix.Masked():
		return []string{"does not begin at the start of its range; write " + prefix.Masked().String()}
	default:
		return nil
	}
}

func isVPCRange(text string) []string {
	if prefix, err := netip.ParsePrefix(text); err != nil || !prefix.Addr().Is4() || prefix.Bits() < largestVPC || prefix.Bits() > smallestVPC {
		return []string{"must be an IPv4 network from /16 to /21, such as " + v1alpha1.DefaultVPCCIDR}
	}

	return isNetwork(text)
}
