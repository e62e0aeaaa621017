package work

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// rememberedReleases bounds the journal. An order for a claim older than these also has an older position.
const rememberedReleases = 256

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

	if claimID := assignment.GetRelease().GetClaimId(); claimID != "" {
		acceptRelease(record, claimID)
	}
}

func acceptNode(record *journal.Journal, node *wire.Node) {
	if record.Claim == nil && !slices.Contains(record.Released, node.GetClaimId()) {
		record.Claim = &journal.Claim{ID: node.GetClaimId(), Phase: journal.Installing}
	}

	claim := record.Claim
	if claim == nil || claim.ID != node.GetClaimId() || claim.Phase != journal.Installing {
		return
	}

	if claim.Install == nil && node.GetInstall() != nil {
		claim.Install, claim.ControlPlane = journal.NewInstall(node.GetInstall()), node.GetControlPlane()
	}
}

// revise lets a claim that is not installed yet follow its order: the bundle may have been built again,
// and the first one's files be gone for good. It must not be called while an action runs.
func revise(claim *journal.Claim, node *wire.Node) {
	if claim != nil && claim.ID == node.GetClaimId() && claim.Phase == journal.Installing && node.GetInstall() != nil {
		claim.Install = journal.NewInstall(node.GetInstall())
	}
}

func acceptRelease(record *journal.Journal, claimID string) {
	if record.Claim != nil && record.Claim.ID == claimID {
		advance(record.Claim, journal.Releasing)
	} else {
		confirmRelease(record, claimID)
	}
}

func confirmRelease(record *journal.Journal, claimID string) {
	record.Released = slices.DeleteFunc(record.Released, func(id string) bool { return id == claimID })
	record.Released = append(record.Released, claimID)
	record.Released = record.Released[max(0, len(record.Released)-rememberedReleases):]
}

// advance starts a phase with no failures. Work that ends just after a release was accepted cannot cancel it.
func advance(claim *journal.Claim, phase journal.Phase) {
	if claim.Phase != phase && claim.Phase != journal.Releasing {
		claim.Phase, claim.Failure = phase, journal.Failure{}
	}
}
