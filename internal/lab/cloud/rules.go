package cloud

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// sourceKind says how one kind of source is spelled in calls and in descriptions.
type sourceKind struct{ list, field, set, element string }

var sourceKinds = []sourceKind{
	{"IpRanges", "CidrIp", "ipRanges", "cidrIp"},
	{"Ipv6Ranges", "CidrIpv6", "ipv6Ranges", "cidrIpv6"},
	{"Groups", "GroupId", "groups", "groupId"},
	{"PrefixListIds", "PrefixListId", "prefixListIds", "prefixListId"},
}

// traffic is a protocol, with ports if it has any.
type traffic struct{ protocol, from, to string }

// rule lets traffic in from one source. Its description is no part of its identity.
type rule struct {
	traffic

	sourceKind          sourceKind
	source, description string
}

func (r rule) same(other rule) bool { return r.traffic == other.traffic && r.source == other.source }

// changeRules does all of a call or none of it.
func (q *request) changeRules() (*etree.Element, error) {
	group, err := q.named(securityGroups, "GroupId")
	if err != nil {
		return nil, err
	}

	named, err := readRules(q.Form)
	if err != nil {
		return nil, err
	}

	rules, adding := slices.Clone(q.rules[group.id]), q.Action == "AuthorizeSecurityGroupIngress"

	for _, rule := range named {
		if err := q.checkNetwork("InvalidGroup.NotFound", group.id, rule.source); err != nil {
			return nil, err
		}

		switch index := slices.IndexFunc(rules, rule.same); {
		case adding && index >= 0:
			return nil, query.Refuse("InvalidPermission.Duplicate", "the specified rule for "+rule.source+" already exists")
		case adding:
			rules = append(rules, rule)
		case index < 0:
			return nil, query.Refuse("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		case q.Action == "RevokeSecurityGroupIngress":
			rules = slices.Delete(rules, index, index+1)
		default:
			rules[index] = rule
		}
	}

	q.rules[group.id] = rules

	return q.done()
}

func readRules(form query.Form) ([]rule, error) {
	var rules []rule

	for _, permission := range form.Structures("IpPermissions") {
		traffic, err := readTraffic(permission)
		if err != nil {
			return nil, err
		}

		for _, kind := range sourceKinds {
			for _, entry := range permission.Structures(kind.list) {
				source := entry[kind.field]

				if strings.HasPrefix(kind.field, "Cidr") {
					block, err := netip.ParsePrefix(source)
					if err != nil || block.Addr().Is4() != (kind.field == "CidrIp") {
						return nil, query.Refuse("InvalidParameterValue", "CIDR block "+source+" is malformed")
					}

					source = block.Masked().String()
				}

				rules = append(rules, rule{traffic: traffic, sourceKind: kind, source: source, description: entry["Description"]})
			}
		}
	}

	if len(rules) == 0 {
		return nil, query.Refuse("MissingParameter", "The request must contain IpPermissions, each with a source")
	}

	return rules, nil
}

var protocolNames = map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}

// readTraffic spells a protocol as AWS will, and drops the ports of one that has none.
func readTraffic(permission query.Form) (traffic, error) {
	protocol := cmp.Or(protocolNames[permission["IpProtocol"]], strings.ToLower(permission["IpProtocol"]))
	from, to := permission.Number("FromPort", -1), permission.Number("ToPort", -1)

	switch protocol {
	case "tcp", "udp":
		if from < 0 || to < from || to > 65535 {
			return traffic{}, query.Refuse("InvalidParameterValue", "Invalid value for portRange. Must specify both from and to ports with TCP/UDP.")
		}

		fallthrough
	case "icmp", "icmpv6":
		return traffic{protocol, strconv.Itoa(from), strconv.Itoa(to)}, nil
	}

	if number, err := strconv.Atoi(protocol); err != nil || number < -1 || number > 255 {
		return traffic{}, query.Refuse("InvalidParameterValue", "Invalid value '"+protocol+"' for IP protocol. Unknown protocol.")
	}

	return traffic{protocol: protocol}, nil
}

// describeRules gathers the sources of the same traffic in one permission.
func describeRules(set *etree.Element, rules []rule, account string) {
	permissions := map[traffic]*etree.Element{}

	for _, rule := range rules {
		permission := permissions[rule.traffic]
		if permission == nil {
			permission = set.CreateElement("item")
			permissions[rule.traffic] = permission

			query.Set(permission, "ipProtocol", rule.protocol)
			query.Set(permission, "fromPort", rule.from)
			query.Set(permission, "toPort", rule.to)
			removeEmpty(permission, "fromPort", "toPort")

			for _, kind := range sourceKinds {
				permission.CreateElement(kind.set)
			}
		}

		source := permission.SelectElement(rule.sourceKind.set).CreateElement("item")
		query.Set(source, rule.sourceKind.element, rule.source)
		query.Set(source, "description", rule.description)
		removeEmpty(source, "description")

		if kindOf(rule.source) == securityGroups {
			query.Set(source, "userId", account)
		}
	}
}
