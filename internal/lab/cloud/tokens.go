package cloud

import (
	"maps"
	"unicode"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

const maxTokenLength = 64

// tokenKey is what makes a call the repeat of another: a client token, or the name of a balancer or one of its parts.
type tokenKey struct{ action, scope, token string }

// tokenUse is the call that first used a token.
type tokenUse struct {
	parameters query.Form
	reply      *etree.Element
	made       []*resource
}

// token returns the call's key, the parameters that a repeat must match, and the code for a mismatch, which is ""
// if the call cannot be repeated.
func (q *request) token() (key tokenKey, parameters query.Form, mismatch string) {
	switch string(q.Service) + ":" + q.Action {
	case "ec2:RunInstances", "ec2:CreateNatGateway", "ec2:CreateRouteTable":
		if q.Form["ClientToken"] == "" {
			return key, nil, ""
		}

		return tokenKey{q.Action, q.tokenZone(), q.Form["ClientToken"]}, q.Form.Without(), "IdempotentParameterMismatch"
	case "elbv2:CreateLoadBalancer":
		return tokenKey{q.Action, "", q.Form["Name"]}, q.settings(), "DuplicateLoadBalancerName"
	case "elbv2:CreateTargetGroup":
		return tokenKey{q.Action, "", q.Form["Name"]}, q.settings(), "DuplicateTargetGroupName"
	case "elbv2:CreateListener":
		return tokenKey{q.Action, q.Form["LoadBalancerArn"], q.Form["Port"]}, q.settings(), "DuplicateListener"
	}

	return key, nil, ""
}

// tokenZone is the zone that a launch asks for. The same token in another zone launches again.
func (q *request) tokenZone() string {
	if q.Action != "RunInstances" {
		return ""
	}

	// A subnet that cannot be found is reported when the call goes ahead.
	if subnet, _ := q.find(subnets, q.launchSubnet()); subnet != nil {
		return subnet.zone
	}

	return q.Form["Placement.AvailabilityZone"]
}

// settings leaves out the tags, which a repeat neither compares nor applies, and the order of what are sets.
func (q *request) settings() query.Form {
	settings := q.Form.Without("Tags", "Subnets", "SecurityGroups")
	for _, id := range append(q.Form.List("Subnets.member"), q.Form.List("SecurityGroups.member")...) {
		settings[id] = ""
	}

	return settings
}

// remember records what the call made, for its repeats.
func (q *request) remember(reply *etree.Element, made ...*resource) {
	if key, parameters, mismatch := q.token(); mismatch != "" {
		q.tokens[key] = &tokenUse{parameters: parameters, reply: reply.Copy(), made: made}
	}
}

// replay answers a call that repeats an earlier one, and returns nothing for any other.
func (q *request) replay() (*etree.Element, error) {
	key, parameters, mismatch := q.token()
	if mismatch == "" {
		return nil, nil
	}

	if q.Service == query.EC2 && !validToken(key.token) {
		return nil, query.Refuse("InvalidParameterValue", "A client token must have at most 64 ASCII characters")
	}

	// A name is free again once its resource is deleted. A client token is not.
	use := q.tokens[key]
	if use == nil || (q.Service == query.ELBv2 && q.resources[use.made[0].id] == nil) {
		return nil, nil
	}

	if !maps.Equal(use.parameters, parameters) {
		return nil, query.Refuse(mismatch, "'"+key.token+"' has been used before, with other parameters")
	}

	reply := use.reply.Copy()

	switch kind := use.made[0].kind; kind {
	case instances:
		q.fillReservation(reply, use.made)
	case natGateways:
		q.mendNATGateway(reply.SelectElement("natGateway"), use.made[0])
	case balancers, targetGroups:
		q.mendELB(kind, reply.FindElement("*/"+kind.set+"/member"))
	}

	return reply, nil
}

func validToken(token string) bool {
	for _, character := range token {
		if character > unicode.MaxASCII {
			return false
		}
	}

	return len(token) <= maxTokenLength
}
