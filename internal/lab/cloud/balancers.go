package cloud

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
	"hostler.dev/hostler/internal/lab/network"
)

// domain is reserved for tests, so a name that the emulation gives out can never lead to a real balancer.
const domain = network.Domain

var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)

type balancer struct {
	*resource

	network   bool
	dnsName   string
	zones     []string
	listeners []*listener
}

type listener struct {
	*resource

	port  uint16
	group *targetGroup
}

func (b *balancer) reaches(target *target) bool {
	return slices.Contains(b.zones, target.instance.zone)
}

func checkBalancerName(name string) error {
	if !namePattern.MatchString(name) || strings.HasPrefix(name, "internal-") {
		return query.Refuse("ValidationError",
			"The name '"+name+"' must have up to 32 letters, digits and inner hyphens, and cannot begin with 'internal-'")
	}

	return nil
}

// placeBalancer checks where a balancer of either kind is to go.
func (q *request) placeBalancer(kind *kind, name string, subnetIDs, groups []string) (*balancer, error) {
	if err := checkBalancerName(name); err != nil {
		return nil, err
	}

	if len(subnetIDs) == 0 {
		return nil, query.Refuse("ValidationError", "At least one subnet must be specified")
	}

	placed := &balancer{resource: &resource{kind: kind, name: name, public: q.Form["Scheme"] != "internal"}}

	for _, id := range subnetIDs {
		subnet := q.resources[id]
		if subnet == nil {
			return nil, q.notFound(subnets, id)
		}

		if slices.Contains(placed.zones, subnet.zone) {
			return nil, query.Refuse("InvalidConfigurationRequest", "A load balancer cannot be attached to multiple subnets in the same Availability Zone")
		}

		placed.vpc, placed.zones = subnet.vpc, append(placed.zones, subnet.zone)
	}

	if placed.public && !q.reachesInternet(placed.vpc) {
		return nil, query.Refuse("InvalidSubnet", "VPC "+placed.vpc+" has no internet gateway")
	}

	return placed, q.checkNetwork("InvalidConfigurationRequest", subnetIDs[0], slices.Concat(subnetIDs, groups)...)
}

func (q *request) createBalancer() (*etree.Element, error) {
	subnetIDs, groups := q.Form.List("Subnets.member"), q.Form.List("SecurityGroups.member")
	for _, mapping := range q.Form.Structures("SubnetMappings.member") {
		subnetIDs = append(subnetIDs, mapping["SubnetId"])
	}

	added, err := q.placeBalancer(balancers, q.Form["Name"], subnetIDs, groups)
	if err != nil {
		return nil, err
	}

	added.network = q.Form["Type"] == "network"
	if added.network && q.Site != nil && !q.Site.HasRoomForBalancer() {
		return nil, query.Refuse("TooManyLoadBalancers", "The maximum number of load balancers has been reached")
	}

	form := q.Form.Without()
	form["Scheme"] = cmp.Or(form["Scheme"], "internet-facing")

	reply, err := q.moto.Ask(query.ELBv2, q.Action, form)
	if err != nil {
		return nil, err
	}

	item, role := reply.FindElement("*/LoadBalancers/member"), "interface"
	prefix, short, _ := strings.Cut(query.Text(item, "LoadBalancerArn"), balancers.mark)

	// Moto gives every type the ARN of an application load balancer.
	if added.network {
		inside := short
		short, role = "net/"+strings.TrimPrefix(short, "app/"), "network_load_balancer"
		q.moto.Alias(short, inside)
	}

	added.id, added.dnsName = prefix+balancers.mark+short, added.name+"-"+path.Base(short)+".elb."+domain
	q.pass(q.add(added.resource), provisioning, q.Durations.Balancer, active)
	q.balancers[added.id] = added

	query.Set(item, "LoadBalancerArn", added.id)
	q.mendELB(balancers, item)
	q.remember(reply, added.resource)

	return reply, q.plugIn(added.resource, role, "ELB "+short, subnetIDs, groups)
}

func (q *request) deleteBalancer() (*etree.Element, error) {
	doomed := q.balancers[q.Form["LoadBalancerArn"]]
	if doomed == nil {
		return q.done()
	}

	attributes, err := q.moto.Ask(query.ELBv2, "DescribeLoadBalancerAttributes", q.Form)
	if err != nil {
		return nil, err
	}

	if query.Text(attributes, "*/Attributes/member[Key='deletion_protection.enabled']/Value") == "true" {
		return nil, query.Refuse("OperationNotPermitted", "Load balancer '"+doomed.id+"' cannot be deleted because deletion protection is enabled")
	}

	for _, listener := range doomed.listeners {
		delete(q.resources, listener.id)
	}

	delete(q.balancers, doomed.id)
	delete(q.resources, doomed.id)
	q.releaseInterfaces(doomed.resource, q.Durations.Balancer)

	return q.forward()
}

func (q *request) createListener() (*etree.Element, error) {
	parent := q.balancers[q.Form["LoadBalancerArn"]]
	if parent == nil {
		return nil, q.notFound(balancers, q.Form["LoadBalancerArn"])
	}

	const action = "DefaultActions.member.1."

	arn := cmp.Or(q.Form[action+"TargetGroupArn"], q.Form[action+"ForwardConfig.TargetGroups.member.1.TargetGroupArn"])
	if err := q.checkNetwork("InvalidConfigurationRequest", parent.id, arn); err != nil {
		return nil, err
	}

	added := &listener{resource: &resource{kind: listeners, uses: []string{arn}}, port: uint16(q.Form.Number("Port", 0)), group: q.targetGroups[arn]}

	if other := q.balancerOf(added.group); other != nil && other != parent {
		return nil, query.Refuse("TargetGroupAssociationLimit", "The target group '"+arn+"' cannot be associated with more than one load balancer")
	}

	reply, err := q.create(added.resource, "*/Listeners/member/ListenerArn")
	if err == nil {
		parent.listeners = append(parent.listeners, added)
	}

	return reply, err
}

func (q *request) deleteListener() (*etree.Element, error) {
	reply, err := q.remove(listeners, "ListenerArn")

	for _, parent := range q.balancers {
		parent.listeners = slices.DeleteFunc(parent.listeners, func(listener *listener) bool { return q.resources[listener.id] == nil })
	}

	return reply, err
}

// balancerOf returns the balancer that leads to a group, or nil.
func (r *region) balancerOf(group *targetGroup) *balancer {
	for _, candidate := range r.balancers {
		if group != nil && slices.ContainsFunc(candidate.listeners, func(listener *listener) bool { return listener.group == group }) {
			return candidate
		}
	}

	return nil
}
