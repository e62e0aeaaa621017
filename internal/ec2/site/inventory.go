package site

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

// resource is something in AWS that is the cluster's.
type resource struct {
	kind kind
	id   string
	tags cloud.Tags
	// dead says that it will never work, and cause why. One that is ending has been deleted, and is still in the way of others.
	dead, ending bool
	cause        string
}

func (r resource) part() string { return r.tags[cloud.PartTag] }

// inventory is what AWS shows of a cluster. The maps are by ID.
type inventory struct {
	resources []resource

	gateways  map[string]types.InternetGateway
	addresses map[string]types.Address
	nats      map[string]types.NatGateway
	tables    map[string]types.RouteTable
	groups    map[string]types.SecurityGroup
	instances map[string]types.Instance
	balancer  elbtypes.LoadBalancer
}

func (i *inventory) resource(id string) *resource {
	if index := slices.IndexFunc(i.resources, func(found resource) bool { return found.id == id }); index >= 0 {
		return &i.resources[index]
	}

	return nil
}

func tagged(id *string, tags []types.Tag) resource {
	return resource{id: aws.ToString(id), tags: cloud.TagsOf(tags)}
}

// survey fills the inventory.
func (p *pass) survey(ctx context.Context) {
	if p.err != nil {
		return
	}

	if p.ownsVPC() {
		gather(ctx, p, vpcKind, "vpc-id", p.aws.FindVPCs, func(vpc types.Vpc) resource { return tagged(vpc.VpcId, vpc.Tags) })
		gather(ctx, p, subnetKind, "subnet-id", p.aws.FindSubnets, func(subnet types.Subnet) resource { return tagged(subnet.SubnetId, subnet.Tags) })

		p.gateways = gather(ctx, p, gatewayKind, "internet-gateway-id", p.aws.FindGateways, func(gateway types.InternetGateway) resource {
			return tagged(gateway.InternetGatewayId, gateway.Tags)
		})
		p.addresses = gather(ctx, p, addressKind, "allocation-id", p.aws.FindAddresses, func(address types.Address) resource {
			return tagged(address.AllocationId, address.Tags)
		})
		p.nats = gather(ctx, p, natKind, "nat-gateway-id", p.aws.FindNATs, natResource)
		p.tables = gather(ctx, p, routesKind, "route-table-id", p.aws.FindRouteTables, func(table types.RouteTable) resource {
			return tagged(table.RouteTableId, table.Tags)
		})
	}

	p.groups = gather(ctx, p, groupKind, "group-id", p.aws.FindGroups, func(group types.SecurityGroup) resource {
		return tagged(group.GroupId, group.Tags)
	})

	// The nodes carry the cluster's tag too. They are their machines' concern, until there are none.
	if reconcile.Deleting(p.site) {
		p.instances = gather(ctx, p, instanceKind, "instance-id", p.aws.FindInstances, instanceResource)
	} else if p.site.Spec.Bastion != nil || p.record().Part(bastionPart) != nil || p.record().DoubtedAt != nil {
		p.instances = gather(ctx, p, instanceKind, "instance-id", p.aws.FindInstances, instanceResource, cloud.Where("tag:"+cloud.PartTag, bastionPart))
	}

	p.surveyBalancer(ctx)
}

// gather finds a kind by the cluster's tag, and then by their IDs any recorded parts that lack it.
func gather[T any](
	ctx context.Context, p *pass, kind kind, byID string, find cloud.Finder[T], read func(T) resource, only ...types.Filter,
) map[string]T {
	all := map[string]T{}
	add := func(filters ...types.Filter) {
		if p.err != nil {
			return
		}

		found, err := find(ctx, filters...)
		p.err = err

		for _, one := range found {
			entry := read(one)
			entry.kind, all[entry.id] = kind, one
			p.resources = append(p.resources, entry)
		}
	}

	add(append(only, cloud.Where("tag:"+cloud.ClusterIDTag, p.record().ID))...)

	var missing []string

	for _, part := range p.record().Parts {
		if kindOf(part.Name) == kind && part.ID != "" && p.resource(part.ID) == nil && !p.mayLag(part) {
			missing = append(missing, part.ID)
		}
	}

	if len(missing) > 0 {
		add(cloud.Where(byID, missing...))
	}

	return all
}

func natResource(nat types.NatGateway) resource {
	entry := tagged(nat.NatGatewayId, nat.Tags)
	entry.dead = nat.State != types.NatGatewayStatePending && nat.State != types.NatGatewayStateAvailable
	entry.ending, entry.cause = nat.State == types.NatGatewayStateDeleting, aws.ToString(nat.FailureMessage)

	return entry
}

func instanceResource(from types.Instance) resource {
	instance := cloud.InstanceOf(from)

	return resource{
		id: instance.ID, tags: instance.Tags, dead: instance.Ended(), ending: instance.State == types.InstanceStateNameShuttingDown, cause: instance.Cause,
	}
}
