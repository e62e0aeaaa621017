package cloud

import (
	"slices"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

func (q *request) createGroup() (*etree.Element, error) {
	if strings.HasPrefix(q.Form["GroupName"], "sg-") {
		return nil, query.Refuse("InvalidParameterValue", "Group names may not be in the format sg-*")
	}

	vpc := q.Form["VpcId"]
	group := &resource{kind: securityGroups, vpc: vpc, uses: []string{vpc}}

	if vpc == "" {
		listing, err := q.moto.Ask(query.EC2, vpcs.action, query.Form{})
		if err != nil {
			return nil, err
		}

		group.vpc = query.Text(listing, "vpcSet/item[isDefault='true']/vpcId")
		group.uses[0] = group.vpc
	}

	return q.create(group, "groupId")
}

func (q *request) deleteGroup() (*etree.Element, error) {
	group, err := q.named(securityGroups, "GroupId")
	if err != nil {
		return nil, err
	}

	if group.given {
		return nil, query.Refuse("CannotDelete", "The default group "+group.id+" cannot be deleted by a user")
	}

	for holder, rules := range q.rules {
		if holder != group.id && slices.ContainsFunc(rules, func(rule rule) bool { return rule.source == group.id }) {
			return nil, inUse(group)
		}
	}

	reply, err := q.remove(securityGroups, "GroupId")
	if err == nil {
		delete(q.rules, group.id)
	}

	return reply, err
}
