package cloud

import (
	"cmp"
	"slices"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

const (
	maxNames    = 20
	maxPageSize = 400
)

var errTooManyNames = query.Refuse("ValidationError", "At most 20 resources can be described in one call")

// describingELB returns the handler that lists balancers, target groups or listeners.
func describingELB(kind *kind) handler {
	return func(q *request) (*etree.Element, error) {
		wanted := append(q.Form.List(kind.parameter+".member"), q.Form.List("Names.member")...)
		if len(wanted) > maxNames {
			return nil, errTooManyNames
		}

		size := q.Form.Number("PageSize", maxPageSize)
		if size < 1 || size > maxPageSize {
			return nil, query.Refuse("ValidationError", "PageSize must be between 1 and 400")
		}

		items, err := q.listELB(kind)
		if err != nil {
			return nil, err
		}

		if len(wanted) > 0 {
			if items, err = q.pick(kind, items, wanted); err != nil {
				return nil, err
			}

			size = 0
		}

		items, next, err := q.cut(kind, items, q.Form["Marker"], size)
		if err != nil {
			return nil, err
		}

		root, result := query.NewReply(q.Call)

		set := result.CreateElement(kind.set)
		for _, item := range items {
			set.AddChild(item)
		}

		if next != "" {
			query.Set(result, "NextMarker", next)
		}

		return root, nil
	}
}

func (q *request) listELB(kind *kind) ([]*etree.Element, error) {
	form := query.Form{"PageSize": "400"}
	if kind == listeners {
		form = q.Form.Without("Marker")
	}

	listing, err := q.moto.Ask(q.Service, kind.action, form)
	if err != nil {
		return nil, err
	}

	parent := q.Form["LoadBalancerArn"]

	return slices.DeleteFunc(listing.FindElements("*/"+kind.set+"/member"), func(item *etree.Element) bool {
		q.mendELB(kind, item)

		return !q.shows(kind, query.Text(item, kind.id)) ||
			(kind == targetGroups && parent != "" && query.Text(item, "LoadBalancerArns/member") != parent)
	}), nil
}

// pick returns the items with the wanted ARNs or names, all of which must be there.
func (q *request) pick(kind *kind, items []*etree.Element, wanted []string) ([]*etree.Element, error) {
	var picked []*etree.Element

	for _, name := range wanted {
		index := slices.IndexFunc(items, func(item *etree.Element) bool {
			return query.Text(item, kind.id) == name || cmp.Or(query.Text(item, "LoadBalancerName"), query.Text(item, "TargetGroupName")) == name
		})
		if index < 0 {
			return nil, q.notFound(kind, name)
		}

		picked = append(picked, items[index])
	}

	return picked, nil
}

func (r *region) mendELB(kind *kind, item *etree.Element) {
	id := query.Text(item, kind.id)

	switch kind {
	case balancers:
		balancer := r.balancers[id]
		query.Set(item, "DNSName", balancer.dnsName)
		query.Set(item, "CreatedTime", timestamp(balancer.created))
		query.Set(query.Reset(item, "State"), "Code", string(balancer.state))
	case classicBalancers:
		query.Set(item, "DNSName", id+".elb."+domain)
	case targetGroups:
		arns := query.Reset(item, "LoadBalancerArns")
		if balancer := r.balancerOf(r.targetGroups[id]); balancer != nil {
			query.Set(arns, "member", balancer.id)
		}
	}
}

func (q *request) describeBalancerTags() (*etree.Element, error) {
	names := q.Form.List("LoadBalancerNames.member")
	if len(names) > maxNames || len(q.Form.List("ResourceArns.member")) > maxNames {
		return nil, errTooManyNames
	}

	for _, name := range names {
		if found := q.resources[name]; found == nil || q.lagging(found) {
			return nil, q.notFound(classicBalancers, name)
		}
	}

	return q.forward()
}
