package cloud

import (
	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// createClassicBalancer makes what a cloud controller would for a Service. It carries no traffic, but stands in the way.
func (q *request) createClassicBalancer() (*etree.Element, error) {
	name, subnetIDs, groups := q.Form["LoadBalancerName"], q.Form.List("Subnets.member"), q.Form.List("SecurityGroups.member")

	added, err := q.placeBalancer(classicBalancers, name, subnetIDs, groups)
	if err != nil {
		return nil, err
	}

	form := q.Form.Without()

	// Moto would make a group for it, which nobody deletes.
	if len(groups) == 0 {
		listing, err := q.moto.Ask(query.EC2, securityGroups.action, query.Form{})
		if err != nil {
			return nil, err
		}

		groups = query.Texts(listing, "securityGroupInfo/item[groupName='default'][vpcId='"+added.vpc+"']/groupId")
		form.SetList("SecurityGroups.member", groups)
	}

	reply, err := q.moto.Ask(query.Classic, q.Action, form)
	if err != nil {
		return nil, err
	}

	query.Set(reply.SelectElement("CreateLoadBalancerResult"), "DNSName", name+".elb."+domain)

	added.id = name
	q.add(added.resource)

	return reply, q.plugIn(added.resource, "interface", "ELB "+name, subnetIDs, groups)
}

func (q *request) deleteClassicBalancer() (*etree.Element, error) {
	if doomed := q.resources[q.Form["LoadBalancerName"]]; doomed != nil && doomed.kind == classicBalancers {
		if q.lagging(doomed) {
			return nil, q.notFound(classicBalancers, doomed.id)
		}

		delete(q.resources, doomed.id)
		q.releaseInterfaces(doomed, q.Durations.Balancer)
	}

	return q.forward()
}
