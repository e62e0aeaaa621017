package site

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/workload"
)

const sshPort = 22

// The roles of the security groups.
const (
	nodeRole         = "node"
	controlPlaneRole = "control-plane"
	balancerRole     = "balancer"
	bastionRole      = "bastion"
)

// groups are the security groups of each sort of thing. An ID is empty until its group exists.
type groups struct{ node, controlPlane, balancer, bastion []string }

func (p *pass) buildGroups(ctx context.Context, places subnets) groups {
	spec := p.site.Spec
	if given := spec.Network.SecurityGroupIDs; len(given) > 0 {
		return groups{node: given, balancer: given}
	}

	node, controlPlane := p.buildGroup(ctx, nodeRole, places.vpc), p.buildGroup(ctx, controlPlaneRole, places.vpc)
	balancer, bastion, port := p.buildGroup(ctx, balancerRole, places.vpc), "", workload.Port(p.cluster)

	if spec.Bastion != nil {
		bastion = p.buildGroup(ctx, bastionRole, places.vpc)
		p.setRules(ctx, bastion, Allow("tcp", sshPort, sshPort, "SSH", spec.Bastion.AllowedCIDRs...))
	}

	// All traffic between nodes is allowed, so that any pod network works.
	toNodes := slices.Concat(Allow(allProtocols, -1, -1, "Other nodes", node), Allow("tcp", sshPort, sshPort, "SSH from the bastion", bastion))
	toControlPlane := Allow("tcp", port, port, "The load balancer", balancer)
	toBalancer := Allow("tcp", port, port, "The Kubernetes API", anywhere)

	for _, rule := range spec.Ingress {
		if rule.ControlPlaneOnly {
			toControlPlane = append(toControlPlane, rulesOfUser(rule)...)
		} else {
			toNodes = append(toNodes, rulesOfUser(rule)...)
		}
	}

	if allowed := spec.Balancer.AllowedCIDRs; len(allowed) > 0 {
		toBalancer = slices.Concat(Allow("tcp", port, port, "The Kubernetes API", allowed...), Allow("tcp", port, port, "The nodes", places.ranges...))
	}

	p.setRules(ctx, node, toNodes)
	p.setRules(ctx, controlPlane, toControlPlane)
	p.setRules(ctx, balancer, toBalancer)

	return groups{node: []string{node}, controlPlane: []string{controlPlane}, balancer: []string{balancer}, bastion: []string{bastion}}
}

func (p *pass) buildGroup(ctx context.Context, role, vpc string) string {
	return p.ensure(ctx, groupKind.part(role), func(_ string, tags cloud.Tags) (*string, error) {
		made, err := p.aws.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			VpcId: &vpc, GroupName: aws.String(p.awsName() + "-" + role), Description: aws.String("Hostler: " + role + " of " + p.record().Object),
			TagSpecifications: tags.On(types.ResourceTypeSecurityGroup),
		})
		if err != nil {
			return nil, err
		}

		return made.GroupId, nil
	}, vpc)
}

// setRules revokes only when all parts are in sight: a rule may be missing from the wanted ones just because its source is.
func (p *pass) setRules(ctx context.Context, group string, wanted []Rule) {
	if group == "" || p.err != nil {
		return
	}

	has := RulesOf(p.groups[group].IpPermissions)
	missing := Without(wanted, has)
	grant := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissionsOf(missing)}

	var surplus []Rule
	if len(p.pending) == 0 {
		surplus = slices.DeleteFunc(Without(has, wanted), p.ofCloudController)
	}

	if len(missing) == 0 {
		p.revoke(ctx, group, surplus)

		return
	}

	// The new rules come first, so that traffic which both allow is never cut, unless the group cannot hold both.
	// One rule that exists already fails the whole request, so the next pass has to look.
	switch _, err := p.aws.AuthorizeSecurityGroupIngress(ctx, grant); {
	case cloud.Is(err, cloud.Exists), cloud.HasCode(err, "RulesPerSecurityGroupLimitExceeded") && len(surplus) > 0:
		p.pending = append(p.pending, "the rules of "+group)
	case p.fail(err):
		return
	}

	p.revoke(ctx, group, surplus)
}

func (p *pass) revoke(ctx context.Context, group string, rules []Rule) {
	if len(rules) > 0 && p.err == nil {
		_, err := p.aws.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissionsOf(rules)})
		p.fail(cloud.Ignore(err, cloud.Missing))
	}
}

// ofCloudController reports whether a rule is one by which a controller in the cluster lets a Service's load balancer in.
func (p *pass) ofCloudController(rule Rule) bool {
	_, ours := p.groups[rule.Source]

	return rule.fromGroup() && !ours || strings.HasPrefix(rule.Description, "kubernetes.io/rule/") ||
		strings.HasPrefix(rule.Description, "elbv2.k8s.aws/")
}

// awsName is for what AWS knows by a name of up to 32 characters.
func (p *pass) awsName() string { return "hostler-" + p.record().ID }
