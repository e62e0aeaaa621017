package cloud

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/cloud/query"
)

var stateCodes = map[state]int{pending: 0, running: 16, shuttingDown: 32, terminated: 48, stopping: 64, stopped: 80}

type instance struct {
	*resource

	record      Instance
	reservation string
	// description is what moto said at the launch.
	description *etree.Element
	// host is the address that the site gave it, if it has a host.
	host netip.Addr
	// reason is the code for why it is not running.
	reason string
}

func (i *instance) hosted() bool { return i.host.IsValid() }

func (q *request) addInstance(launch *launch, item *etree.Element, reservation string) (*instance, error) {
	id, subnet := query.Text(item, "instanceId"), query.Text(item, "subnetId")
	added := &instance{
		resource: &resource{
			kind: instances, id: id, vpc: query.Text(item, "vpcId"), zone: query.Text(item, "placement/availabilityZone"),
			uses: append([]string{subnet}, launch.groups...), public: query.Text(item, "ipAddress") != "",
		},
		reservation: reservation,
		description: item.Copy(),
	}

	for _, card := range query.Texts(item, "networkInterfaceSet/item/networkInterfaceId") {
		q.add(&resource{kind: interfaces, id: card, vpc: added.vpc, owner: added.resource})

		if err := q.tagInterface(card); err != nil {
			return nil, err
		}
	}

	if q.Site != nil && launch.image.ID != moto.DeadImage && launch.image.Architecture == "x86_64" {
		var err error
		if added.host, err = q.Site.Launch(id, launch.userData); err != nil {
			q.releaseInterfaces(added.resource, 0)

			return nil, errors.Join(err, q.tellMoto("TerminateInstances", id))
		}
	}

	q.amendDescription(added)
	added.record = Instance{
		ID: id, Type: query.Text(item, "instanceType"), Image: launch.image.ID, Zone: added.zone, Subnet: subnet,
		Address: query.Text(added.description, "privateIpAddress"), Spot: q.spot(), Launched: q.now, Tags: q.Form.Tags("instance"),
		Account: q.account, Region: q.Region, ClientToken: q.Form["ClientToken"], UserData: launch.userData,
	}

	q.pass(q.add(added.resource), pending, q.Durations.Boot, running)
	q.instances[id], q.launched = added, append(q.launched, added)

	return added, nil
}

func (q *request) amendDescription(added *instance) {
	item := added.description
	query.Set(item, "launchTime", timestamp(q.now))
	query.Set(item, "clientToken", q.Form["ClientToken"])
	query.Remove(item, "stateReason")

	if name, arn := q.Form["IamInstanceProfile.Name"], q.Form["IamInstanceProfile.Arn"]; name != "" || arn != "" {
		query.Set(query.Reset(item, "iamInstanceProfile"), "arn", cmp.Or(arn, "arn:aws:iam::"+q.account+":instance-profile/"+name))
	}

	for _, attachment := range item.FindElements("networkInterfaceSet/item/attachment") {
		query.Set(attachment, "deleteOnTermination", "true")
	}

	if added.hosted() {
		query.Set(item, "privateDnsName", added.id+"."+domain)

		for _, address := range item.FindElements(".//privateIpAddress") {
			address.SetText(added.host.String())
		}
	}
}

func (i *instance) describe() *etree.Element {
	item := i.description.Copy()
	describeState(query.Reset(item, "instanceState"), i.state)
	describeTags(item, i.record.Tags)

	if i.reason != "" {
		reason := item.CreateElement("stateReason")
		query.Set(reason, "code", i.reason)
		query.Set(reason, "message", i.reason)
	}

	switch i.state {
	case terminated:
		query.Remove(item, "vpcId", "subnetId", "privateIpAddress", "ipAddress", "dnsName", "privateDnsName")
		query.Remove(item, "groupSet", "networkInterfaceSet", "blockDeviceMapping", "iamInstanceProfile")
	case stopped:
		query.Remove(item, "ipAddress", "dnsName")
	}

	return item
}

func describeState(element *etree.Element, current state) {
	query.Set(element, "code", strconv.Itoa(stateCodes[current]))
	query.Set(element, "name", string(current))
}

// fillReservation lists instances in a reply to RunInstances, as they are now.
func (r *region) fillReservation(reply *etree.Element, made []*resource) {
	set := query.Reset(reply, "instancesSet")

	for _, instance := range r.launched {
		if slices.Contains(made, instance.resource) {
			set.AddChild(instance.describe())
		}
	}
}

func (q *request) describeInstances() (*etree.Element, error) {
	filters, foreign := splitFilters(instances, q.Form)
	if len(foreign) > 0 {
		known := strings.Join(slices.Sorted(maps.Keys(instances.filters)), ", ")

		return nil, query.Refuse("InvalidParameterValue", "The filter '"+foreign[0]["Name"]+"' is invalid. Emulated are tags and: "+known)
	}

	items := make([]*etree.Element, 0, len(q.instances))
	for _, instance := range q.instances {
		items = append(items, instance.describe())
	}

	reply, err := q.page(instances, items, filters)
	if err != nil {
		return nil, err
	}

	page := reply.FindElements("reservationSet/item")
	reservations := query.Reset(reply, "reservationSet")

	for _, item := range page {
		reservation := reservations.CreateElement("item")
		query.Set(reservation, "reservationId", q.instances[query.Text(item, "instanceId")].reservation)
		query.Set(reservation, "ownerId", q.account)
		reservation.CreateElement("instancesSet").AddChild(item)
	}

	return reply, nil
}

// changeTags keeps the ledger's copy of instances' tags in step with moto.
func (q *request) changeTags() (*etree.Element, error) {
	reply, err := q.forward()
	if err != nil {
		return nil, err
	}

	for _, id := range q.Form.List("ResourceId") {
		if q.instances[id] == nil {
			continue
		}

		tags := q.instances[id].record.Tags

		for _, tag := range q.Form.Structures("Tag") {
			if value, exact := tag["Value"]; q.Action == "CreateTags" {
				tags[tag["Key"]] = value
			} else if !exact || tags[tag["Key"]] == value {
				delete(tags, tag["Key"])
			}
		}
	}

	return reply, nil
}
