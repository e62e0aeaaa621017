package controlplane

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// recovering is the reason of every wait of a recovery.
const recovering = "Recovering"

// rememberedSuperseded is the schema's limit on Superseded.
const rememberedSuperseded = 64

// decideRebuild takes a recovery through its stages. What the agents say of etcd changes no membership meanwhile.
func decideRebuild(snapshot *Snapshot) Decision {
	rebuild, seed := snapshot.ControlPlane.Rebuilding(), snapshot.seed()

	switch running := snapshot.Members.find(func(member *Member) bool { return snapshot.superseded(member) && member.connected() }); {
	case rebuild.Stage == v1alpha1.RebuildFencing && running != nil:
		return waitFor(recovering, "%s is being stopped. %s", running, running.work().Failure)
	case rebuild.Stage == v1alpha1.RebuildFencing && seed != nil && seed.Stage == v1alpha1.MemberVoting && !seed.connected():
		// Only its agent can tell whether the others have stopped.
		return followSeed(snapshot)
	case rebuild.Stage == v1alpha1.RebuildFencing && snapshot.formerQuorum():
		return waitFor(recovering, "The members from before still seem to have a quorum. If that lasts, bring their agents back, "+
			"or switch their hosts off.")
	case rebuild.Seed == "":
		return first(snapshot, tidy, discard, pickSeed)
	case rebuild.Stage == v1alpha1.RebuildFencing:
		return Decision{Action: Seed}
	case rebuild.Stage == v1alpha1.RebuildSeeding && seed.Stage == v1alpha1.MemberVoting && rebuild.Snapshot == "":
		// Until the seed's data has proved whole, no Machine goes, and so no instance with other data.
		return followSeed(snapshot)
	case rebuild.Stage == v1alpha1.RebuildSeeding:
		return first(snapshot, followSeed, tidy, grow)
	case !meta.IsStatusConditionTrue(snapshot.ControlPlane.Status.Conditions, v1alpha1.AvailableCondition):
		return cmp.Or(actionOf(tidy(snapshot)), waitFor(recovering, "etcd is rebuilt, and the server has yet to reach the cluster's API."))
	default:
		return Decision{Action: Reconcile}
	}
}

// seed is nil until one is chosen.
func (s *Snapshot) seed() *Member {
	return s.Members.find(func(member *Member) bool { return member.MachineName == s.ControlPlane.Rebuilding().Seed })
}

// formerQuorum reports whether superseded members seem to run on, as those do whose agents went away before they were told.
func (s *Snapshot) formerQuorum() bool {
	seed := s.seed()
	if seed == nil {
		return meta.IsStatusConditionTrue(s.ControlPlane.Status.Conditions, v1alpha1.AvailableCondition)
	}

	return View{Etcd: seed.report().Etcd}.find(func(entry v1alpha1.EtcdMember) bool {
		return entry.Healthy && !entry.Learner && entry.PeerURL != seed.peerURL()
	}) != nil
}

func actionOf(decision Decision) Decision {
	if decision.Action == None {
		return Decision{}
	}

	return decision
}

func (s *Snapshot) superseded(member *Member) bool {
	return s.ControlPlane.Supersedes(member.ProviderID)
}

// unmarked reports whether the deletion of a member's Machine would wipe data that a recovery is to keep.
func (s *Snapshot) unmarked(member *Member) bool {
	return s.superseded(member) && member.Machine != nil && !member.hooked(v1alpha1.SupersededAnnotation)
}

func pickSeed(snapshot *Snapshot) Decision {
	address := snapshot.ControlPlane.Spec.Init.Endpoint.Host

	if len(snapshot.Members.staying()) < snapshot.replicas() {
		return Decision{Action: Plan}
	}

	for _, member := range snapshot.Members.at(v1alpha1.MemberWaiting) {
		switch {
		case !member.connected() || member.Host.Address() == "":
		case snapshot.direct() && member.Host.Address() != address:
			return waitFor(recovering, "The cluster is reached at %s, which is not the address of %s. Have the control plane's template select "+
				"a host that has it.", address, member)
		case member.work().Phase == v1alpha1.WorkInstalled:
			return Decision{Action: PickSeed, Member: member}
		}
	}

	return waitFor(recovering, "The snapshot is restored on the first new control plane machine that is installed. "+
		"That takes a free host: enrol one, or release one that is quarantined.")
}

func followSeed(snapshot *Snapshot) Decision {
	rebuild, seed := snapshot.ControlPlane.Rebuilding(), snapshot.seed()

	switch report := seed.report(); {
	case seed.Stage == v1alpha1.MemberJoining && snapshot.spent(seed):
		return Decision{Action: DropSeed, Member: seed}
	case seed.Stage == v1alpha1.MemberJoining && seed.work().Phase == v1alpha1.WorkBootstrapped && seed.connected(),
		report.Rebuilt == rebuild.ID && report.APIReady && report.Etcd != nil && len(report.Etcd.Members) == 1:
		return Decision{Action: Sprout, Member: seed}
	case !seed.connected():
		return waitFor(recovering, "etcd is being rebuilt on %s, whose agent is not connected. If the host is gone for good, run "+
			"`hostler etcd restore %s`.", seed, snapshot.Cluster.Name)
	case seed.work().Failure != "":
		return waitFor(recovering, "%s", reconcile.Failing(seed.Host).Message)
	default:
		return waitFor(recovering, "etcd is being rebuilt on %s.", seed)
	}
}

// spent reports whether a new machine that was to restore the snapshot has to make way for another.
func (s *Snapshot) spent(seed *Member) bool {
	others := s.Members.at(v1alpha1.MemberWaiting).find((*Member).connected) != nil

	return seed.doomed() || seed.hostTaken() || s.outdated(seed) || others && (seed.lost(s.Now) || s.failing(seed))
}

func (l ledger) enterRebuild(decision Decision) {
	membership, member := &l.Membership, decision.Member

	switch rebuild := membership.Rebuild; decision.Action {
	case Refuse:
		if l.snapshot.ControlPlane.Rebuilding() == nil {
			membership.Rebuild = &v1alpha1.Rebuild{Stage: v1alpha1.RebuildRefused}
		}

		membership.Rebuild.Number, membership.Rebuild.Refusal = l.Recovery.Number, decision.Cause
	case Supersede:
		l.beginRebuild()
	case PickSeed:
		rebuild.Seed = l.move(member, v1alpha1.MemberJoining).MachineName
	case DropSeed:
		rebuild.Seed, rebuild.Stage = "", v1alpha1.RebuildFencing
		l.supersede(member)
	case Seed:
		rebuild.Stage = v1alpha1.RebuildSeeding
	case Sprout:
		rebuild.Stage = v1alpha1.RebuildTidying
		l.move(member, v1alpha1.MemberVoting).EtcdID = ""
	case Reconcile:
		rebuild.Stage = v1alpha1.RebuildDone

		// The add-ons are those of the snapshot again.
		if version := l.snapshot.version(); l.Upgrade == nil && versions.Less(rebuild.Written, version) {
			l.Upgrade = &v1alpha1.UpgradeRecord{ID: l.newID(), From: rebuild.Written, To: version, Started: true}
		}
	default:
	}
}

func (l ledger) beginRebuild() {
	plan := l.snapshot.Recovery
	rebuild := &v1alpha1.Rebuild{Number: l.Recovery.Number, ID: l.newID(), Stage: v1alpha1.RebuildFencing}

	if plan.Seed != nil {
		rebuild.Seed = plan.Seed.MachineName
	}

	if plan.Snapshot != nil {
		rebuild.Snapshot, rebuild.Written = plan.Snapshot.Name, plan.Snapshot.Spec.Attempt.Version
	}

	// One that is Removed may have yet to hear of that.
	for _, member := range l.snapshot.Members {
		if member.ProviderID != "" && member.MachineName != rebuild.Seed {
			l.supersede(member)
		}
	}

	l.Membership.Rebuild, l.Membership.Removal, l.Membership.FailedJoin = rebuild, nil, nil
}

func (l ledger) supersede(member *Member) {
	all := l.Membership.Superseded
	if !slices.Contains(all, member.ProviderID) {
		all = append(all, member.ProviderID)
	}

	l.Membership.Superseded = all[max(len(all)-rememberedSuperseded, 0):]
	l.move(member, v1alpha1.MemberRemoved)
}
