package cloud

import (
	"time"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

func (q *request) createInterface() (*etree.Element, error) {
	subnet, err := q.named(subnets, "SubnetId")
	if err != nil {
		return nil, err
	}

	groups := q.Form.List("SecurityGroupId")
	if err := q.checkNetwork("InvalidParameter", subnet.id, groups...); err != nil {
		return nil, err
	}

	return q.create(&resource{kind: interfaces, vpc: subnet.vpc, uses: append(groups, subnet.id)}, "networkInterface/networkInterfaceId")
}

func (q *request) deleteInterface() (*etree.Element, error) {
	if found := q.resources[q.Form["NetworkInterfaceId"]]; found != nil && (found.owner != nil || q.managed[found.id] != "") {
		return nil, query.Refuse("InvalidNetworkInterface.InUse", "Interface "+found.id+" is currently in use.")
	}

	return q.remove(interfaces, "NetworkInterfaceId")
}

// plugIn gives a balancer an interface in each of its subnets, which moto does not.
func (r *region) plugIn(balancer *resource, role, description string, subnets, groups []string) error {
	for _, subnet := range subnets {
		form := query.Form{"SubnetId": subnet, "Description": description}
		form.SetList("SecurityGroupId", groups)

		reply, err := r.moto.Ask(query.EC2, "CreateNetworkInterface", form)
		if err != nil {
			return err
		}

		id := query.Text(reply, "networkInterface/networkInterfaceId")
		r.add(&resource{kind: interfaces, id: id, vpc: balancer.vpc, owner: balancer, public: balancer.public, uses: append([]string{subnet}, groups...)})
		r.managed[id] = role
	}

	return nil
}

// releaseInterfaces deletes the interfaces of something that has ended, after a delay.
func (r *region) releaseInterfaces(owner *resource, delay time.Duration) {
	for _, held := range r.resources {
		if held.owner != owner {
			continue
		}

		held.owner = nil

		r.after(delay, held, func() error {
			delete(r.resources, held.id)
			delete(r.managed, held.id)

			_, err := r.moto.Ask(query.EC2, "DeleteNetworkInterface", query.Form{"NetworkInterfaceId": held.id})

			return err
		})
	}
}
