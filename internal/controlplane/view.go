package controlplane

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
)

// View is etcd as the members' agents see it.
type View struct {
	// Etcd is nil while no agent reports a quorum.
	Etcd *v1alpha1.EtcdStatus
	// Settled says that the agents agree. Nothing is concluded from a view that is not settled.
	Settled bool
	// Cut are the members whose own agent says that they are not part of a quorum.
	Cut Members
}

// viewOf puts the agents' reports together. A host that has just died still seems connected, with a
// report in which all is well, so a witness that no other can reach is not heard.
func viewOf(members Members) View {
	view := View{Cut: members.seated().where(func(member *Member) bool { return member.report().Etcd == nil && member.report().EtcdFailure != "" })}

	// One whose kubeadm has finished may be the only witness left.
	all := members.admitted().where(func(member *Member) bool {
		return member.report().Etcd != nil && (member.Stage != v1alpha1.MemberJoining || member.work().Phase == v1alpha1.WorkBootstrapped)
	})
	witnesses := all.where(func(witness *Member) bool {
		return len(all) == 1 || all.find(func(other *Member) bool { return other != witness && View{Etcd: other.report().Etcd}.healthy(witness) }) != nil
	})

	if len(witnesses) == 0 {
		return view
	}

	view.Etcd, view.Settled = witnesses[0].report().Etcd.DeepCopy(), true

	for _, witness := range witnesses[1:] {
		other := witness.report().Etcd

		view.Settled = view.Settled && slices.Equal(view.Etcd.Members, other.Members)
		view.Etcd.Alarms = slices.Compact(slices.Sorted(slices.Values(slices.Concat(view.Etcd.Alarms, other.Alarms))))

		if other.DatabaseSize.Cmp(view.Etcd.DatabaseSize) > 0 {
			view.Etcd.DatabaseSize = other.DatabaseSize
		}
	}

	// A member's own word that it is cut off outweighs too few witnesses, who may be the dead ones.
	if voters, _ := view.tally(""); len(witnesses) < quorum(voters) && view.Cut.find(view.healthy) != nil {
		view.Settled = false
	}

	return view
}

// quorumLost reports whether every member that can be asked says that there is no quorum.
func (v View) quorumLost() bool { return v.Etcd == nil && len(v.Cut) > 0 }

// entry returns etcd's entry for a member, or nil. The ID decides, and else the peer URL.
func (v View) entry(member *Member) *v1alpha1.EtcdMember {
	return cmp.Or(
		v.find(func(entry v1alpha1.EtcdMember) bool { return entry.ID == member.EtcdID }),
		v.find(func(entry v1alpha1.EtcdMember) bool { return member.PeerURL != "" && entry.PeerURL == member.PeerURL }),
	)
}

func (v View) find(matches func(v1alpha1.EtcdMember) bool) *v1alpha1.EtcdMember {
	if v.Etcd == nil {
		return nil
	}

	if index := slices.IndexFunc(v.Etcd.Members, matches); index >= 0 {
		return &v.Etcd.Members[index]
	}

	return nil
}

// healthy reports whether the member is a voter that the others reach.
func (v View) healthy(member *Member) bool {
	entry := v.entry(member)

	return entry != nil && entry.Healthy && !entry.Learner
}

// strangers returns the entries that belong to none of the members.
func (v View) strangers(members Members) []v1alpha1.EtcdMember {
	if v.Etcd == nil {
		return nil
	}

	return slices.DeleteFunc(slices.Clone(v.Etcd.Members), func(entry v1alpha1.EtcdMember) bool {
		return members.admitted().find(func(member *Member) bool {
			own := v.entry(member)

			return own != nil && own.ID == entry.ID
		}) != nil
	})
}

// nameOf names an entry for people.
func nameOf(entry *v1alpha1.EtcdMember) string { return cmp.Or(entry.Name, entry.PeerURL) }
