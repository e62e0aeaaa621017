package work

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// rememberedReleases bounds the journal. An order for a claim older than these also has an older position.
const rememberedReleases = 256

var phaseOrder = []journal.Phase{
	journal.Installing, journal.Installed, journal.Bootstrapping, journal.Bootstrapped,
	journal.Quarantining, journal.Quarantined, journal.Releasing,
}

// Outdated reports whether the journal has accepted a later assignment for the same Host.
func Outdated(record journal.Journal, hostID string, assignment *wire.Assignment) bool {
	held := record.Assignment

	return held.HostID == hostID &&
		cmp.Or(cmp.Compare(assignment.GetEpoch(), held.Epoch), cmp.Compare(assignment.GetCounter(), held.Counter)) < 0
}

// Accept writes into the journal what an assignment commits the host to. Repeating it changes nothing.
func Accept(record *journal.Journal, hostID string, assignment *wire.Assignment) {
	if assignment == nil || Outdated(*record, hostID, assignment) {
		return
	}

	record.Assignment = journal.Position{HostID: hostID, Epoch: assignment.GetEpoch(), Counter: assignment.GetCounter()}

	if node := assignment.GetNode(); node.GetClaimId() != "" {
		acceptNode(record, node)
	}

	if claimID := assignment.GetQuarantine().GetClaimId(); claimID != "" {
		acceptQuarantine(record, claimID, assignment.GetQuarantine().GetSuperseded())
	}

	if release := assignment.GetRelease(); release.GetClaimId() != "" {
		acceptRelease(record, release)
	}
}

// openClaim returns the claim with this ID, and begins it if the host is free. It is nil for one that has ended or is ending.
func openClaim(record *journal.Journal, claimID string) *journal.Claim {
	if record.Claim == nil && !slices.Contains(record.Released, claimID) {
		record.Claim = &journal.Claim{ID: claimID, Phase: journal.Installing}
	}

	if claim := record.Claim; claim != nil && claim.ID == claimID && !claim.Ending() {
		return claim
	}

	return nil
}

func acceptNode(record *journal.Journal, node *wire.Node) {
	claim := openClaim(record, node.GetClaimId())
	if claim == nil {
		return
	}

	if claim.Install == nil && node.GetInstall() != nil {
		claim.Install, claim.ControlPlane = journal.NewInstall(node.GetInstall()), node.GetControlPlane()
	}

	member, order := &claim.Member, node.GetMember()
	member.APIPort = cmp.Or(order.GetApiPort(), member.APIPort)
	member.VirtualIP = cmp.Or(member.VirtualIP, order.GetVirtualIp())
	member.Leaving = member.Leaving || order.GetLeaving()
	member.Endpoint, member.ProviderID = cmp.Or(member.Endpoint, order.GetEndpoint()), cmp.Or(member.ProviderID, order.GetProviderId())

	if rebuild := order.GetRebuild(); rebuild != nil && rebuild.GetId() != member.Rebuild.ID {
		member.Rebuild, claim.Failure = journal.Rebuild{ID: rebuild.GetId(), Restore: rebuild.GetRestore()}, journal.Failure{}
	}
}

// acceptQuarantine also takes a claim that never reached this host. Nothing is stopped for it, and the server gets its answer.
func acceptQuarantine(record *journal.Journal, claimID string, superseded bool) {
	if claim := openClaim(record, claimID); claim != nil {
		claim.Reached = claim.Phase
		advance(claim, journal.Quarantining)
	}

	if claim := record.Claim; superseded && claim != nil && claim.ID == claimID {
		claim.Member.ClusterEnds = true
	}
}

// revise lets a claim that is not installed yet follow its order: the bundle may have been built again,
// and the first one's files be gone for good. It must not be called while an action runs.
func revise(claim *journal.Claim, node *wire.Node) {
	if claim != nil && claim.ID == node.GetClaimId() && claim.Phase == journal.Installing && node.GetInstall() != nil {
		claim.Install = journal.NewInstall(node.GetInstall())
	}
}

func acceptRelease(record *journal.Journal, release *wire.Release) {
	if claim := record.Claim; claim != nil && claim.ID == release.GetClaimId() {
		claim.Member.ClusterEnds = claim.Member.ClusterEnds || release.GetClusterEnds()
		advance(claim, journal.Releasing)
	} else {
		confirmRelease(record, release.GetClaimId())
	}
}

func confirmRelease(record *journal.Journal, claimID string) {
	record.Released = slices.DeleteFunc(record.Released, func(id string) bool { return id == claimID })
	record.Released = append(record.Released, claimID)
	record.Released = record.Released[max(0, len(record.Released)-rememberedReleases):]
}

// advance starts a later phase with no failures. Work that ends just after a quarantine or release was accepted cannot cancel it.
func advance(claim *journal.Claim, phase journal.Phase) {
	if slices.Index(phaseOrder, phase) > slices.Index(phaseOrder, claim.Phase) {
		claim.Phase, claim.Failure = phase, journal.Failure{}
	}
}
