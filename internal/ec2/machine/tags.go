package machine

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
)

// extraTags are the user's.
func (s *Snapshot) extraTags() cloud.Tags {
	if s.Site == nil {
		return cloud.Merge(s.Own.Spec.Tags)
	}

	return cloud.Merge(s.Site.Spec.Tags, s.Own.Spec.Tags)
}

func (s *Snapshot) wantedTags() cloud.Tags {
	return cloud.Merge(cloud.Tags{cloud.NameTag: s.Own.Name}, s.extraTags())
}

// retagging leaves the name to whoever has changed it in AWS's console.
func (s *Snapshot) retagging() cloud.Retagging {
	return s.Instance.Tags.Compare(cloud.Merge(s.extraTags(), s.Ownership), s.Own.Spec.Launch.TagKeys)
}

func (s *Snapshot) tagKeysDiffer() bool {
	return !slices.Equal(s.Own.Spec.Launch.TagKeys, s.extraTags().Keys())
}

// retag lists a key from before it is set until it is seen to be gone. A failure is left for the next listing, and holds up nothing else.
func (c *Controller) retag(ctx context.Context, s *Snapshot) error {
	change, keys := s.retagging(), s.extraTags().Keys()
	if !change.None() {
		keys = cloud.Union(keys, s.Own.Spec.Launch.TagKeys)
	}

	s.tagged = true

	err := c.edit(ctx, s, func(own *v1alpha1.EC2Machine) { own.Spec.Launch.TagKeys = keys })
	if err != nil || s.note.tagged.Equal(s.Listing.At) || s.account.Refusal(tagging) != nil {
		return err
	}

	s.note.tagged = s.Listing.At

	if err := s.account.Retag(ctx, change, s.Instance.ID); err != nil {
		s.account.NoteRefusal(cloud.Offer{}, tagging, err)
		log.FromContext(ctx).Error(err, "Cannot bring an instance's tags in line", "instance", s.Instance.ID)
	}

	return nil
}

// tagging stands for all changes of tags where refusals are noted.
const tagging = "tags"
