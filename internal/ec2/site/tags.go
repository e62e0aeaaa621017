package site

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
)

// tagsOf returns all that a new part gets.
func (p *pass) tagsOf(part string) cloud.Tags {
	_, role, _ := strings.Cut(part, "/")

	return cloud.Merge(cloud.Tags{cloud.NameTag: p.cluster.Name + "-" + role}, p.keptTags(part))
}

// keptTags leave the name to whoever has changed it in AWS's console.
func (p *pass) keptTags(part string) cloud.Tags {
	tags := cloud.Merge(p.site.Spec.Tags, cloud.Tags{
		cloud.InstallationTag: p.Accounts.Installation, cloud.ClusterTag: p.cluster.Namespace + "/" + p.cluster.Name,
		cloud.ClusterIDTag: p.record().ID, cloud.PartTag: part,
	})

	// By these a cloud controller finds where Services' balancers go. It wants exactly one such group on a node.
	switch owned := cloud.KubernetesTag + p.record().ClusterTag; {
	case strings.HasPrefix(part, subnetKind.part(publicRole)):
		tags[owned], tags["kubernetes.io/role/elb"] = cloud.Owned, "1"
	case strings.HasPrefix(part, subnetKind.part(privateRole)):
		tags[owned], tags["kubernetes.io/role/internal-elb"] = cloud.Owned, "1"
	case part == groupKind.part(nodeRole):
		tags[owned] = cloud.Owned
	}

	return tags
}

// listTagKeys records the extra tags before any is set, so that each can be removed later.
func (p *pass) listTagKeys(ctx context.Context) bool {
	keys := cloud.Union(p.record().TagKeys, cloud.Tags(p.site.Spec.Tags).Keys())

	return slices.Equal(keys, p.record().TagKeys) || p.amend(ctx, func(record *v1alpha1.EC2Record) { record.TagKeys = keys })
}

// retag makes one call for all resources that need the same change.
func (p *pass) retag(ctx context.Context) {
	if p.err != nil || !p.listTagKeys(ctx) {
		return
	}

	changes, ids := map[string]cloud.Retagging{}, map[string][]string{}

	for _, part := range p.record().Parts {
		found := p.resource(part.ID)
		if found == nil || found.dead {
			continue
		}

		switch change := found.tags.Compare(p.keptTags(part.Name), p.record().TagKeys); {
		case change.None():
		case found.kind == balancerKind || found.kind == targetsKind:
			p.retagBalancer(ctx, found.id, change)
		default:
			key := fmt.Sprintf("%q", change)
			changes[key], ids[key] = change, append(ids[key], found.id)
		}
	}

	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if p.err == nil {
			p.fail(p.aws.Retag(ctx, changes[key], ids[key]...))
		}
	}

	if keys := cloud.Tags(p.site.Spec.Tags).Keys(); p.err == nil && len(p.pending) == 0 && !slices.Equal(keys, p.record().TagKeys) {
		p.amend(ctx, func(record *v1alpha1.EC2Record) { record.TagKeys = keys })
	}
}

func (p *pass) retagBalancer(ctx context.Context, arn string, change cloud.Retagging) {
	if len(change.Set) > 0 {
		call(ctx, p, p.aws.ELB.AddTags, &elb.AddTagsInput{ResourceArns: []string{arn}, Tags: balancerTags(change.Set)})
	}

	if len(change.Remove) > 0 {
		call(ctx, p, p.aws.ELB.RemoveTags, &elb.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: change.Remove})
	}
}
