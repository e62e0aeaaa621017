package cloud

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

// mend brings moto's description of an EC2 resource in line with the ledger, and with AWS.
func (r *region) mend(kind *kind, item *etree.Element) {
	id := query.Text(item, kind.id)

	switch kind {
	case images:
		for _, volume := range item.FindElements("blockDeviceMapping/item/ebs") {
			query.Set(volume, "volumeSize", strconv.Itoa(moto.ImageSize))
			query.Set(volume, "volumeType", "gp3")
			query.Set(volume, "deleteOnTermination", "true")
		}
	case addresses:
		removeEmpty(item, "instanceId", "networkInterfaceId", "associationId")
	case natGateways:
		if gateway := r.resources[id]; gateway != nil {
			r.mendNATGateway(item, gateway)
		}
	case routeTables:
		r.markBlackholes(item)
	case securityGroups:
		describeRules(query.Reset(item, "ipPermissions"), r.rules[id], r.account)
	case interfaces:
		if role := r.managed[id]; role != "" {
			query.Set(item, "interfaceType", role)
			query.Set(item, "requesterManaged", "true")
			query.Set(item, "status", "in-use")
		}
	}
}

func (r *region) mendNATGateway(item *etree.Element, gateway *resource) {
	query.Set(item, "state", string(gateway.state))
	query.Set(item, "createTime", timestamp(gateway.created))

	if failure := r.natFailures[gateway.id]; failure != nil && gateway.state == failed {
		query.Set(item, "failureCode", failure.Code)
		query.Set(item, "failureMessage", failure.Message)
	}
}

// markBlackholes marks the routes whose gateway has been deleted or detached.
func (r *region) markBlackholes(table *etree.Element) {
	for _, route := range table.FindElements("routeSet/item") {
		for _, id := range []string{query.Text(route, "gatewayId"), query.Text(route, "natGatewayId")} {
			if gateway := r.resources[id]; kindOf(id) != nil && (gateway == nil || gateway.ended() || gateway.vpc == "") {
				query.Set(route, "state", "blackhole")
			}
		}
	}
}

// removeEmpty takes out elements that AWS would have left out.
func removeEmpty(item *etree.Element, names ...string) {
	for _, name := range names {
		if query.Text(item, name) == "" {
			query.Remove(item, name)
		}
	}
}

func describeTags(item *etree.Element, tags map[string]string) {
	set := query.Reset(item, "tagSet")

	for _, key := range slices.Sorted(maps.Keys(tags)) {
		tag := set.CreateElement("item")
		query.Set(tag, "key", key)
		query.Set(tag, "value", tags[key])
	}
}

func timestamp(moment time.Time) string { return moment.UTC().Format("2006-01-02T15:04:05.000Z") }
