package cloud

import (
	"maps"
	"net/netip"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// create has moto make a resource, whose ID it reports at a path, and enters that in the ledger.
func (q *request) create(made *resource, path string) (*etree.Element, error) {
	reply, err := q.forward()
	if err != nil {
		return nil, err
	}

	made.id = query.Text(reply, path)
	q.remember(reply, q.add(made))

	return reply, nil
}

// remove has moto delete the resource that a parameter names, unless something uses it.
func (q *request) remove(kind *kind, parameter string) (*etree.Element, error) {
	doomed, err := q.named(kind, parameter)
	if err != nil {
		return nil, err
	}

	if q.userOf(doomed.id) != nil {
		return nil, inUse(doomed)
	}

	reply, err := q.forward()
	if err == nil {
		delete(q.resources, doomed.id)
	}

	return reply, err
}

// inUse does not say by what. Neither does AWS.
func inUse(used *resource) error {
	return query.Refuse("DependencyViolation", "The "+used.kind.name+" '"+used.id+"' has dependencies and cannot be deleted.")
}

func (q *request) createVPC() (*etree.Element, error) {
	return q.create(&resource{kind: vpcs}, "vpc/vpcId")
}

func (q *request) deleteVPC() (*etree.Element, error) {
	reply, err := q.remove(vpcs, "VpcId")
	if err == nil {
		maps.DeleteFunc(q.resources, func(_ string, held *resource) bool { return held.given && held.vpc == q.Form["VpcId"] })
	}

	return reply, err
}

func (q *request) createSubnet() (*etree.Element, error) {
	vpc, zone := q.Form["VpcId"], q.Form["AvailabilityZone"]

	if block, err := netip.ParsePrefix(q.Form["CidrBlock"]); err == nil && (block.Bits() < 16 || block.Bits() > 28) {
		return nil, query.Refuse("InvalidSubnet.Range", "The CIDR '"+block.String()+"' is invalid.")
	}

	if zone != "" && !strings.HasPrefix(zone, q.Region) {
		return nil, query.Refuse("InvalidParameterValue", "Value ("+zone+") for parameter availabilityZone is invalid.")
	}

	subnet := &resource{kind: subnets, vpc: vpc, uses: []string{vpc}}

	reply, err := q.create(subnet, "subnet/subnetId")
	if err == nil {
		subnet.zone = query.Text(reply, "subnet/availabilityZone")
	}

	return reply, err
}

// deleteSubnet takes the subnet's association with it, which moto would leave to block the route table.
func (q *request) deleteSubnet() (*etree.Element, error) {
	association, err := q.association(q.Form["SubnetId"])
	if err != nil {
		return nil, err
	}

	reply, err := q.remove(subnets, "SubnetId")
	if err == nil && association != nil {
		_, err = q.moto.Ask(query.EC2, "DisassociateRouteTable", query.Form{"AssociationId": query.Text(association, "routeTableAssociationId")})
	}

	return reply, err
}

// association returns what ties a subnet to a route table, or nil.
func (r *region) association(subnet string) (*etree.Element, error) {
	tables, err := r.moto.Ask(query.EC2, routeTables.action, query.Form{})
	if err != nil {
		return nil, err
	}

	for _, association := range tables.FindElements("routeTableSet/item/associationSet/item[subnetId]") {
		if query.Text(association, "subnetId") == subnet {
			return association, nil
		}
	}

	return nil, nil
}

func (q *request) createRouteTable() (*etree.Element, error) {
	return q.create(&resource{kind: routeTables, vpc: q.Form["VpcId"], uses: []string{q.Form["VpcId"]}}, "routeTable/routeTableId")
}

func (q *request) deleteRouteTable() (*etree.Element, error) {
	if main := q.resources[q.Form["RouteTableId"]]; main != nil && main.given {
		return nil, inUse(main)
	}

	return q.remove(routeTables, "RouteTableId")
}

func (q *request) associateRouteTable() (*etree.Element, error) {
	if err := q.checkNetwork("InvalidParameterValue", q.Form["RouteTableId"], q.Form["SubnetId"]); err != nil {
		return nil, err
	}

	association, err := q.association(q.Form["SubnetId"])
	if err != nil {
		return nil, err
	}

	if association != nil && query.Text(association, "routeTableId") != q.Form["RouteTableId"] {
		return nil, query.Refuse("Resource.AlreadyAssociated",
			"the specified association for route table "+q.Form["RouteTableId"]+" conflicts with an existing association")
	}

	return q.forward()
}

func (q *request) route() (*etree.Element, error) {
	if gateway := q.resources[q.Form["NatGatewayId"]]; gateway != nil && gateway.ended() {
		return nil, q.notFound(natGateways, gateway.id)
	}

	if err := q.checkNetwork("InvalidParameterValue", q.Form["RouteTableId"], q.Form["GatewayId"], q.Form["NatGatewayId"]); err != nil {
		return nil, err
	}

	return q.forward()
}

// checkNetwork refuses resources that are not all in the VPC of the first.
func (q *request) checkNetwork(code, first string, others ...string) error {
	for _, id := range others {
		if one, other := q.resources[first], q.resources[id]; one != nil && other != nil && one.vpc != other.vpc {
			return query.Refuse(code, other.kind.name+" "+id+" and "+one.kind.name+" "+first+" belong to different networks.")
		}
	}

	return nil
}
