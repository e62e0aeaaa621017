package cloud

import (
	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

func (q *request) createInternetGateway() (*etree.Element, error) {
	return q.create(&resource{kind: internetGateways}, "internetGateway/internetGatewayId")
}

func (q *request) deleteInternetGateway() (*etree.Element, error) {
	return q.remove(internetGateways, "InternetGatewayId")
}

func (r *region) gatewayOf(vpc string) *resource {
	return r.first(internetGateways, func(gateway *resource) bool { return gateway.vpc == vpc })
}

// reachesInternet counts the default VPC in, although moto does not give it the gateway that AWS does.
func (r *region) reachesInternet(vpc string) bool {
	return r.resources[vpc] == nil || r.resources[vpc].given || r.gatewayOf(vpc) != nil
}

func (q *request) attachInternetGateway() (*etree.Element, error) {
	gateway, err := q.named(internetGateways, "InternetGatewayId")
	if err != nil {
		return nil, err
	}

	vpc := q.Form["VpcId"]
	if gateway.vpc == "" && vpc != "" && q.gatewayOf(vpc) != nil {
		return nil, query.Refuse("InvalidParameterValue", "Network "+vpc+" already has an internet gateway attached")
	}

	reply, err := q.forward()
	if err == nil {
		gateway.vpc, gateway.uses = vpc, []string{vpc}
	}

	return reply, err
}

func (q *request) detachInternetGateway() (*etree.Element, error) {
	gateway, err := q.named(internetGateways, "InternetGatewayId")
	if err != nil {
		return nil, err
	}

	mapped := q.first(nil, func(held *resource) bool { return held.public && held.state != stopped && held.vpc == gateway.vpc })
	if mapped != nil && gateway.vpc == q.Form["VpcId"] {
		return nil, query.Refuse("DependencyViolation",
			"Network "+gateway.vpc+" has some mapped public address(es). Please unmap those public address(es) before detaching the gateway.")
	}

	reply, err := q.forward()
	if err == nil {
		gateway.vpc, gateway.uses = "", nil
	}

	return reply, err
}

func (q *request) allocateAddress() (*etree.Element, error) {
	return q.create(&resource{kind: addresses}, "allocationId")
}

func (q *request) releaseAddress() (*etree.Element, error) {
	if id := q.Form["AllocationId"]; q.userOf(id) != nil {
		return nil, query.Refuse("InvalidIPAddress.InUse", "Address "+id+" is in use.")
	}

	return q.remove(addresses, "AllocationId")
}

// createNATGateway accepts one that cannot work, as AWS does: it turns from pending to failed.
func (q *request) createNATGateway() (*etree.Element, error) {
	subnet, err := q.named(subnets, "SubnetId")
	if err != nil {
		return nil, err
	}

	address, form := q.Form["AllocationId"], q.Form
	gateway := &resource{kind: natGateways, vpc: subnet.vpc, uses: []string{subnet.id}}

	failure := q.natFailure(subnet.vpc, address)
	if failure != nil {
		form = form.Without("AllocationId")
	} else if address != "" {
		gateway.public, gateway.uses = true, append(gateway.uses, address)
	}

	reply, err := q.moto.Ask(query.EC2, q.Action, form)
	if err != nil {
		return nil, err
	}

	item := reply.SelectElement("natGateway")
	gateway.id = query.Text(item, "natGatewayId")
	q.pass(q.add(gateway), pending, q.Durations.NATGateway, available)

	if failure != nil {
		q.natFailures[gateway.id] = failure
		q.after(q.Durations.NATGateway, gateway, func() error {
			q.end(gateway, failed)

			return nil
		})
	}

	id := query.Text(item, "natGatewayAddressSet/item/networkInterfaceId")
	q.add(&resource{kind: interfaces, id: id, vpc: subnet.vpc, owner: gateway})
	q.managed[id] = "nat_gateway"

	q.mendNATGateway(item, gateway)
	q.remember(reply, gateway)

	return reply, nil
}

func (r *region) natFailure(vpc, address string) *query.Error {
	switch {
	case address == "":
		return nil
	case r.userOf(address) != nil:
		return &query.Error{Code: "Resource.AlreadyAssociated", Message: "Elastic IP address [" + address + "] is already associated"}
	case !r.reachesInternet(vpc):
		return &query.Error{Code: "Gateway.NotAttached", Message: "Network " + vpc + " has no Internet gateway attached"}
	}

	return nil
}

func (q *request) deleteNATGateway() (*etree.Element, error) {
	gateway, err := q.named(natGateways, "NatGatewayId")
	if err != nil {
		return nil, err
	}

	if gateway.state != deleting && !gateway.ended() {
		gateway.state = deleting

		q.after(q.Durations.NATGateway, gateway, func() error {
			q.end(gateway, deleted)

			return q.disassociateAddress(gateway)
		})
	}

	return q.forward()
}

func (r *region) disassociateAddress(gateway *resource) error {
	if !gateway.public {
		return nil
	}

	listing, err := r.moto.Ask(query.EC2, addresses.action, query.Form{"AllocationId.1": gateway.uses[1]})
	if err == nil {
		_, err = r.moto.Ask(query.EC2, "DisassociateAddress", query.Form{"AssociationId": query.Text(listing, "addressesSet/item/associationId")})
	}

	return err
}
