package cloud

import (
	"maps"
	"regexp"
	"slices"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// request is a call on its way through a region.
type request struct {
	*region
	query.Call
	Conditions
}

type handler func(*request) (*etree.Element, error)

// handlers holds the actions that need more than to be passed on to moto.
var handlers = map[query.Service]map[string]handler{
	query.EC2: {
		"DescribeVpcs":              describing(vpcs),
		"DescribeSubnets":           describing(subnets),
		"DescribeInternetGateways":  describing(internetGateways),
		"DescribeAddresses":         describing(addresses),
		"DescribeNatGateways":       describing(natGateways),
		"DescribeRouteTables":       describing(routeTables),
		"DescribeSecurityGroups":    describing(securityGroups),
		"DescribeNetworkInterfaces": describing(interfaces),
		"DescribeImages":            describing(images),
		"DescribeInstanceTypes":     describing(instanceTypes),
		"DescribeInstances":         (*request).describeInstances,

		"CreateVpc":              (*request).createVPC,
		"DeleteVpc":              (*request).deleteVPC,
		"CreateSubnet":           (*request).createSubnet,
		"DeleteSubnet":           (*request).deleteSubnet,
		"CreateRouteTable":       (*request).createRouteTable,
		"DeleteRouteTable":       (*request).deleteRouteTable,
		"AssociateRouteTable":    (*request).associateRouteTable,
		"CreateRoute":            (*request).route,
		"ReplaceRoute":           (*request).route,
		"CreateInternetGateway":  (*request).createInternetGateway,
		"AttachInternetGateway":  (*request).attachInternetGateway,
		"DetachInternetGateway":  (*request).detachInternetGateway,
		"DeleteInternetGateway":  (*request).deleteInternetGateway,
		"AllocateAddress":        (*request).allocateAddress,
		"ReleaseAddress":         (*request).releaseAddress,
		"CreateNatGateway":       (*request).createNATGateway,
		"DeleteNatGateway":       (*request).deleteNATGateway,
		"CreateNetworkInterface": (*request).createInterface,
		"DeleteNetworkInterface": (*request).deleteInterface,

		"CreateSecurityGroup":                        (*request).createGroup,
		"DeleteSecurityGroup":                        (*request).deleteGroup,
		"AuthorizeSecurityGroupIngress":              (*request).changeRules,
		"RevokeSecurityGroupIngress":                 (*request).changeRules,
		"UpdateSecurityGroupRuleDescriptionsIngress": (*request).changeRules,

		"RunInstances":       (*request).runInstances,
		"StartInstances":     (*request).changeInstances,
		"StopInstances":      (*request).changeInstances,
		"TerminateInstances": (*request).changeInstances,
		"CreateTags":         (*request).changeTags,
		"DeleteTags":         (*request).changeTags,
	},
	query.ELBv2: {
		"DescribeLoadBalancers":       describingELB(balancers),
		"DescribeTargetGroups":        describingELB(targetGroups),
		"DescribeListeners":           describingELB(listeners),
		"DescribeTags":                (*request).describeBalancerTags,
		"CreateLoadBalancer":          (*request).createBalancer,
		"DeleteLoadBalancer":          (*request).deleteBalancer,
		"CreateListener":              (*request).createListener,
		"DeleteListener":              (*request).deleteListener,
		"CreateTargetGroup":           (*request).createTargetGroup,
		"DeleteTargetGroup":           (*request).deleteTargetGroup,
		"ModifyTargetGroupAttributes": (*request).modifyTargetGroupAttributes,
		"RegisterTargets":             (*request).registerTargets,
		"DeregisterTargets":           (*request).deregisterTargets,
		"DescribeTargetHealth":        (*request).describeTargetHealth,
	},
	query.Classic: {
		"DescribeLoadBalancers": describingELB(classicBalancers),
		"DescribeTags":          (*request).describeBalancerTags,
		"CreateLoadBalancer":    (*request).createClassicBalancer,
		"DeleteLoadBalancer":    (*request).deleteClassicBalancer,
	},
}

func (q *request) answer() (*etree.Element, error) {
	// A repeat is answered even while what it names is not visible yet.
	if reply, err := q.replay(); reply != nil || err != nil {
		return reply, err
	}

	if err := q.checkNames(); err != nil {
		return nil, err
	}

	if handle := handlers[q.Service][q.Action]; handle != nil {
		return handle(q)
	}

	return q.forward()
}

func (q *request) forward() (*etree.Element, error) { return q.moto.Send(q.Call) }

func (q *request) done() (*etree.Element, error) {
	root, result := query.NewReply(q.Call)
	if q.Service == query.EC2 {
		query.Set(result, "return", "true")
	}

	return root, nil
}

var naming = regexp.MustCompile(`(Id|Arn|Arns\.member|Subnets\.member|SecurityGroups\.member)(\.\d+)?$`)

// checkNames refuses a call that names a resource which is not there. Handlers find all that it passes in the ledger.
func (q *request) checkNames() error {
	for _, key := range slices.Sorted(maps.Keys(q.Form)) {
		id := q.Form[key]

		kind := kindOf(id)
		if kind == nil || !naming.MatchString(key) {
			continue
		}

		found, err := q.find(kind, id)

		switch {
		case err != nil:
			return err
		case found == nil && q.Service == query.ELBv2 && slices.Contains(forgiving, q.Action) && kind != targetGroups:
		case found == nil && q.Action == "DeleteTargetGroup":
		case found == nil, q.lagging(found):
			return q.notFound(kind, id)
		}
	}

	return nil
}

// forgiving holds the actions that succeed when their balancer or target is gone.
var forgiving = []string{"DeleteLoadBalancer", "DeregisterTargets", "DescribeTargetHealth"}

// named returns the resource that a parameter must name.
func (q *request) named(kind *kind, parameter string) (*resource, error) {
	id := q.Form[parameter]
	if id == "" {
		return nil, query.Refuse("MissingParameter", "The request must contain the parameter "+parameter)
	}

	if found := q.resources[id]; found != nil && found.kind == kind {
		return found, nil
	}

	return nil, q.notFound(kind, id)
}

func (q *request) notFound(kind *kind, id string) error {
	code := kind.missing

	switch {
	case q.Service == query.EC2 && kind == natGateways && (q.Action == "CreateRoute" || q.Action == "ReplaceRoute"):
		code = "InvalidNatGatewayID.NotFound"
	case q.Service == query.EC2:
	case kind == subnets:
		code = "SubnetNotFound"
	case kind == securityGroups:
		code = "InvalidSecurityGroup"
	case kind == instances:
		code = "InvalidTarget"
	case kind == vpcs:
		code = "ValidationError"
	}

	return query.Refuse(code, "The "+kind.name+" '"+id+"' does not exist")
}

func (q *request) lagging(named *resource) bool {
	return !named.given && q.now.Before(named.created.Add(q.Lag))
}

// shows reports whether a description includes something that moto lists.
func (q *request) shows(kind *kind, id string) bool {
	if slices.Contains(q.Hidden, id) {
		return false
	}

	if found := q.resources[id]; found != nil {
		return !q.lagging(found)
	}

	// Moto lists NAT gateways for ever.
	return kind != natGateways
}
