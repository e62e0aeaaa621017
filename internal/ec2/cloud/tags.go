package cloud

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// The reserved tags.
const (
	// InstallationTag is on all that Hostler makes.
	InstallationTag = "hostler.dev/installation"
	// ClusterTag holds the Cluster's namespace and name, and ClusterIDTag the ID of its EC2Cluster's record.
	ClusterTag   = "hostler.dev/cluster"
	ClusterIDTag = "hostler.dev/cluster-id"
	// PartTag says which part of an EC2Cluster a resource was made as.
	PartTag = "hostler.dev/part"
	// MachineIDTag and LaunchTag hold the IDs of an instance's EC2Machine and of its launch. EpochTag is the installation's at that time.
	MachineIDTag = "hostler.dev/machine-id"
	LaunchTag    = "hostler.dev/launch"
	EpochTag     = "hostler.dev/epoch"

	// KubernetesTag, followed by a cluster's name, is how Kubernetes' own controllers mark what is the cluster's.
	KubernetesTag = "kubernetes.io/cluster/"
	Owned         = "owned"

	// NameTag is what AWS's console shows. Users may set their own.
	NameTag = "Name"
)

// Tags are a resource's.
type Tags map[string]string

// TagsOf reads the SDK's form.
func TagsOf(list []types.Tag) Tags {
	tags := make(Tags, len(list))
	for _, tag := range list {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}

	return tags
}

// Merge returns all of the tags. The later win.
func Merge(sets ...map[string]string) Tags {
	merged := Tags{}
	for _, set := range sets {
		maps.Copy(merged, set)
	}

	return merged
}

// Keys returns them in order.
func (t Tags) Keys() []string { return slices.Sorted(maps.Keys(t)) }

// List returns the SDK's form, in order.
func (t Tags) List() (list []types.Tag) {
	for _, key := range t.Keys() {
		list = append(list, types.Tag{Key: aws.String(key), Value: aws.String(t[key])})
	}

	return list
}

// On returns the tags for the resources of these kinds that one request creates.
func (t Tags) On(kinds ...types.ResourceType) (specifications []types.TagSpecification) {
	for _, kind := range kinds {
		specifications = append(specifications, types.TagSpecification{ResourceType: kind, Tags: t.List()})
	}

	return specifications
}

// Retagging is what has to change.
type Retagging struct {
	Set    Tags
	Remove []string
}

// Compare returns what makes the tags as wanted. It removes only keys that were Hostler's to set, so that others' tags stay.
func (t Tags) Compare(wanted Tags, removable []string) (change Retagging) {
	change.Set = maps.Clone(wanted)
	maps.DeleteFunc(change.Set, func(key, value string) bool {
		has, found := t[key]

		return found && has == value
	})

	for _, key := range removable {
		_, has := t[key]
		if _, stays := wanted[key]; has && !stays {
			change.Remove = append(change.Remove, key)
		}
	}

	return change
}

// None reports whether there is nothing to change.
func (r Retagging) None() bool { return len(r.Set)+len(r.Remove) == 0 }

// Retag makes one change to some of EC2's resources.
func (a *API) Retag(ctx context.Context, change Retagging, ids ...string) (err error) {
	if len(change.Set) > 0 {
		_, err = a.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: change.Set.List()})
	}

	if err != nil || len(change.Remove) == 0 {
		return err
	}

	removal := &ec2.DeleteTagsInput{Resources: ids}
	for _, key := range change.Remove {
		removal.Tags = append(removal.Tags, types.Tag{Key: aws.String(key)})
	}

	_, err = a.DeleteTags(ctx, removal)

	return err
}

// Union returns the keys of both, in order.
func Union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
