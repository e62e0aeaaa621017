package revision

import (
	"cmp"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
)

// UseOf says why a revision has to be kept, in words that follow its name. It is empty if nothing uses it.
func UseOf(name string, settings *v1alpha1.NodeConfigPool, hosts []v1alpha1.Host) string {
	rollout := settings.Spec.Rollout
	ordered := func(update v1alpha1.NodeUpdate) bool { return update.Order.Revision == name || update.Previous == name }

	switch {
	case name == settings.Spec.PinnedRevision:
		return "is pinned"
	case name == settings.Status.LatestRevision:
		return "is the pool's latest"
	case name == rollout.Revision || slices.ContainsFunc(rollout.Updates, ordered):
		return "is being rolled out"
	case name == rollout.Stable:
		return "is the last that reached the whole pool"
	}

	for i := range hosts {
		if host := &hosts[i]; name == host.ConfigOrder().Revision || name == host.ConfigReport().Current {
			return "is in use on " + host.Name
		}
	}

	return ""
}

// ByAge sorts revisions from the oldest on.
func ByAge(a, b v1alpha1.NodeConfigRevision) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
}
