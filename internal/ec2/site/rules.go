package site

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
)

const allProtocols = "-1"

// protocolNames are the spellings that AWS answers with.
var protocolNames = map[string]string{"all": allProtocols, "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}

// Meaning is what a rule lets in, however it is spelt.
type Meaning struct {
	Protocol string
	// From and To are ports, or ICMP's type and code. They are -1 for any, and where the protocol has none.
	From, To int32
	// Source is a network, or the ID of a security group or of a prefix list.
	Source string
}

// Rule is one source of one permission.
type Rule struct {
	Meaning

	Description string
}

// Allow returns rules in their one spelling. An empty source has none.
func Allow(protocol string, from, to int32, description string, sources ...string) (rules []Rule) {
	if number, err := strconv.Atoi(protocol); err == nil {
		protocol = strconv.Itoa(number)
	}

	protocol = cmp.Or(protocolNames[strings.ToLower(protocol)], strings.ToLower(protocol))
	if !hasPorts(protocol) {
		from, to = -1, -1
	}

	for _, source := range sources {
		if prefix, err := netip.ParsePrefix(source); err == nil {
			source = prefix.Masked().String()
		}

		if source != "" {
			rules = append(rules, Rule{Meaning{protocol, from, to, source}, description})
		}
	}

	return rules
}

func hasPorts(protocol string) bool {
	return slices.Contains([]string{"tcp", "udp", "icmp", "icmpv6"}, protocol)
}

func rulesOfUser(rule v1alpha1.IngressRule) []Rule {
	from := ptr.Deref(rule.FromPort, -1)

	return Allow(rule.Protocol, from, ptr.Deref(rule.ToPort, from), rule.Description, rule.CIDRs...)
}

// RulesOf takes AWS's permissions apart.
func RulesOf(permissions []types.IpPermission) (rules []Rule) {
	for _, permission := range permissions {
		add := func(source, description *string) {
			from, to := ptr.Deref(permission.FromPort, -1), ptr.Deref(permission.ToPort, -1)
			rules = append(rules, Allow(aws.ToString(permission.IpProtocol), from, to, aws.ToString(description), aws.ToString(source))...)
		}

		for _, source := range permission.IpRanges {
			add(source.CidrIp, source.Description)
		}

		for _, source := range permission.Ipv6Ranges {
			add(source.CidrIpv6, source.Description)
		}

		for _, source := range permission.UserIdGroupPairs {
			add(source.GroupId, source.Description)
		}

		for _, source := range permission.PrefixListIds {
			add(source.PrefixListId, source.Description)
		}
	}

	return rules
}

// Without returns those of the rules whose meaning none of the others has, each once.
func Without(rules, others []Rule) (rest []Rule) {
	for _, rule := range rules {
		same := func(other Rule) bool { return other.Meaning == rule.Meaning }
		if !slices.ContainsFunc(others, same) && !slices.ContainsFunc(rest, same) {
			rest = append(rest, rule)
		}
	}

	return rest
}

func (r Rule) fromGroup() bool { return strings.HasPrefix(r.Source, "sg-") }

// permissionsOf returns the SDK's form.
func permissionsOf(rules []Rule) (permissions []types.IpPermission) {
	for _, rule := range rules {
		permission, source, description := types.IpPermission{IpProtocol: &rule.Protocol}, &rule.Source, cloud.Optional(rule.Description)
		if hasPorts(rule.Protocol) {
			permission.FromPort, permission.ToPort = &rule.From, &rule.To
		}

		switch {
		case rule.fromGroup():
			permission.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: source, Description: description}}
		case strings.HasPrefix(rule.Source, "pl-"):
			permission.PrefixListIds = []types.PrefixListId{{PrefixListId: source, Description: description}}
		case strings.Contains(rule.Source, ":"):
			permission.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: source, Description: description}}
		default:
			permission.IpRanges = []types.IpRange{{CidrIp: source, Description: description}}
		}

		permissions = append(permissions, permission)
	}

	return permissions
}
