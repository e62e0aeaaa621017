package site

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
)

// stages are the order of removal. What is paid for comes before all that a stranger can block.
var stages = [][]kind{
	{instanceKind, balancerKind, classicKind, natKind},
	{addressKind, targetsKind, interfaceKind, routesKind},
	{groupKind, subnetKind, gatewayKind},
	{vpcKind},
}

// leftover is something that was to go, and is still there or may be.
type leftover struct {
	name string
	// refusal is AWS's, if something is in the way.
	refusal error
}

// remove deletes the resources and the parts that are doomed, and returns what is left.
func (p *pass) remove(ctx context.Context, doomed func(resource) bool) (left []leftover) {
	candidates := slices.Clone(p.resources)

	for _, part := range p.record().Parts {
		if part.ID != "" && p.resource(part.ID) == nil {
			candidates = append(candidates, resource{kind: kindOf(part.Name), id: part.ID, tags: cloud.Tags{cloud.PartTag: part.Name}})
		}
	}

	candidates = slices.DeleteFunc(candidates, func(one resource) bool { return !doomed(one) })

	for _, stage := range stages {
		if len(left) > 0 || p.err != nil {
			break
		}

		batch := slices.DeleteFunc(slices.Clone(candidates), func(one resource) bool { return !slices.Contains(stage, one.kind) })

		// Groups that name each other cannot go.
		for _, one := range batch {
			p.revoke(ctx, one.id, slices.DeleteFunc(RulesOf(p.groups[one.id].IpPermissions), func(rule Rule) bool {
				return !rule.fromGroup() || rule.Source == one.id
			}))
		}

		for _, one := range batch {
			if gone, refusal := p.removeOne(ctx, one); !gone {
				left = append(left, leftover{string(one.kind) + " " + one.id, refusal})
			}
		}
	}

	return left
}

func (p *pass) removeOne(ctx context.Context, one resource) (gone bool, refusal error) {
	index := slices.IndexFunc(p.record().Parts, func(part v1alpha1.EC2Part) bool { return part.ID == one.id })
	shown := p.resource(one.id) != nil

	// AWS answers the deletion of a balancer that it does not know yet as if it had been done.
	if young := index >= 0 && p.mayLag(p.record().Parts[index]); p.err != nil || one.ending || !shown && young {
		return false, nil //nolint:nilerr // The pass reports its own error, which is no refusal of this resource.
	}

	if !one.dead {
		switch err := p.delete(ctx, one); {
		// AWS's users report AuthFailure for an address that a NAT gateway has only just given up.
		case cloud.Is(err, cloud.InUse), one.kind == addressKind && cloud.Is(err, cloud.Unauthenticated):
			return false, err
		case cloud.Is(err, cloud.Missing):
		case p.fail(err):
			return false, nil
		case one.kind == instanceKind || one.kind == natKind:
			return false, nil
		default:
			log.FromContext(ctx).Info("Deleted", "kind", one.kind, "id", one.id)
		}
	}

	return index < 0 || p.forget(ctx, p.record().Parts[index].Name), nil
}

func (p *pass) delete(ctx context.Context, one resource) (err error) {
	id := &one.id

	switch one.kind {
	case instanceKind:
		_, err = p.aws.Terminate(ctx, one.id)
	case balancerKind:
		_, err = p.aws.ELB.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: id})
	case classicKind:
		_, err = p.aws.Classic.DeleteLoadBalancer(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: id})
	case targetsKind:
		_, err = p.aws.ELB.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: id})
	case natKind:
		_, err = p.aws.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: id})
	case addressKind:
		_, err = p.aws.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: id})
	case interfaceKind:
		_, err = p.aws.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: id})
	case routesKind:
		err = p.deleteRoutes(ctx, p.tables[one.id].Associations, id)
	case groupKind:
		_, err = p.aws.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: id})
	case subnetKind:
		_, err = p.aws.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: id})
	case gatewayKind:
		err = p.deleteGateway(ctx, p.gateways[one.id].Attachments, id)
	case vpcKind:
		_, err = p.aws.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: id})
	}

	return err
}

func (p *pass) deleteRoutes(ctx context.Context, associations []types.RouteTableAssociation, id *string) error {
	for _, association := range associations {
		// One that somebody has made the VPC's main table goes with the VPC.
		if aws.ToBool(association.Main) {
			return nil
		}

		_, err := p.aws.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId})
		if cloud.Ignore(err, cloud.Missing) != nil {
			return err
		}
	}

	_, err := p.aws.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: id})

	return err
}

func (p *pass) deleteGateway(ctx context.Context, attachments []types.InternetGatewayAttachment, id *string) error {
	for _, attachment := range attachments {
		_, err := p.aws.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: id, VpcId: attachment.VpcId})
		if cloud.Ignore(err, cloud.Missing) != nil {
			return err
		}
	}

	_, err := p.aws.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: id})

	return err
}

// removeSurplus deletes a bastion that is no longer wanted, and duplicates of parts that are there.
func (p *pass) removeSurplus(ctx context.Context) {
	if p.err != nil {
		return
	}

	unwanted := func(part string) bool {
		return p.site.Spec.Bastion == nil && (part == bastionPart || part == groupKind.part(bastionRole))
	}

	left := p.remove(ctx, func(one resource) bool {
		part := p.record().Part(one.part())
		if unwanted(one.part()) || part == nil || part.ID == one.id {
			return unwanted(one.part())
		}

		counted := p.resource(part.ID)

		return counted != nil && !counted.dead
	})

	p.lingering = len(left) > 0 || !p.dropDoubts(ctx, unwanted)
}

// dropDoubts forgets the requests of which nothing can show up any more, and reports whether that was all of them.
func (p *pass) dropDoubts(ctx context.Context, unwanted func(part string) bool) bool {
	if p.err != nil {
		return false
	}

	all := true

	for _, part := range slices.Clone(p.record().Parts) {
		if part.ID == "" && unwanted(part.Name) {
			all = !p.mayLag(part) && p.forget(ctx, part.Name) && all
		}
	}

	if doubted := p.record().DoubtedAt; doubted != nil {
		all = p.now.Sub(doubted.Time) > cloud.Lag && p.amend(ctx, func(record *v1alpha1.EC2Record) { record.DoubtedAt = nil }) && all
	}

	return all
}
