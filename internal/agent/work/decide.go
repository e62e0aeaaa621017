package work

import (
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const (
	firstBackOff = time.Second
	maxBackOff   = time.Minute
)

// Snapshot is what one decision knows.
type Snapshot struct {
	// Claim is the journal's, with Assignment accepted.
	Claim *journal.Claim
	// Assignment is the newest that this process received, if any.
	Assignment *wire.Assignment
	BootID     string
}

// Action is something to do to the host.
type Action string

// The actions.
const (
	Wait Action = ""
	// Install puts everything in place, or checks and repairs it.
	Install   Action = "install"
	Bootstrap Action = "bootstrap"
	// Configure is a step that the Configurer took.
	Configure Action = "configure"
	// Abandon counts as failed an attempt during which the agent stopped.
	Abandon    Action = "abandon"
	CleanUp    Action = "clean-up"
	Quarantine Action = "quarantine"
	Release    Action = "release"
	// Fetch brings a node the images that it lacks, and the bundle of an upgrade.
	Fetch   Action = "fetch"
	Upgrade Action = "upgrade"
	Rebuild Action = "rebuild"
)

// Decision is an action, or the reason to wait.
type Decision struct {
	Action Action
	// Reason is empty when nothing is left to do.
	Reason string
	// After is how long to wait. Zero means until something changes.
	After time.Duration
	// Configurable says that the wait is the Configurer's to use, and Idle that it only looks for drift.
	Configurable, Idle bool
}

// Decide chooses what to do next.
func Decide(snapshot Snapshot, now time.Time) Decision {
	claim := snapshot.Claim

	switch {
	case claim == nil || claim.Phase == journal.Quarantined:
		return Decision{}
	case claim.Phase == journal.Bootstrapped:
		return decideService(snapshot, now)
	case claim.Phase == journal.Releasing:
		return afterBackOff(Release, claim.Failure, now)
	case claim.Phase == journal.Quarantining:
		return afterBackOff(Quarantine, claim.Failure, now)
	case claim.KubeadmMayRun():
		return Decision{Action: Abandon}
	case claim.Stuck() || claim.Member.Leaving:
		return Decision{Reason: "waiting to be taken out of the control plane"}
	case claim.Attempt != nil && claim.Attempt.CleanUpFailed:
		return afterBackOff(CleanUp, claim.Failure, now)
	case claim.Attempt != nil:
		return Decision{Action: CleanUp}
	case claim.Install == nil:
		return Decision{Reason: "waiting to be told what to install"}
	case claim.PreparedBoot != snapshot.BootID:
		return afterBackOff(Install, claim.Failure, now)
	case !claim.Config.ReadyToJoin(configFor(claim, snapshot.Assignment).GetId()):
		return Decision{Reason: "applying the node configuration", Configurable: true}
	case bootstrapFor(claim, snapshot.Assignment) == nil:
		return Decision{Reason: "waiting for the cluster to be ready for this node"}
	default:
		return afterBackOff(Bootstrap, claim.Failure, now)
	}
}

// overtaken reports whether the claim has been told something since, for which the action has to stop.
func overtaken(action Action, claim *journal.Claim) bool {
	switch {
	case claim == nil:
		return false
	case claim.Phase == journal.Releasing:
		return action != Release
	case claim.Ending():
		return action != Quarantine
	case claim.Member.Rebuild.Pending():
		return action == Fetch || action == Upgrade
	default:
		return claim.Member.Leaving && action == Bootstrap
	}
}

func bootstrapFor(claim *journal.Claim, assignment *wire.Assignment) *wire.Bootstrap {
	node := assignment.GetNode()
	if node.GetClaimId() != claim.ID || node.GetBootstrap().GetClaimId() != claim.ID {
		return nil
	}

	return node.GetBootstrap()
}

func configFor(claim *journal.Claim, assignment *wire.Assignment) *wire.ConfigOrder {
	if node := assignment.GetNode(); node.GetClaimId() == claim.ID {
		return node.GetConfig()
	}

	return nil
}

func afterBackOff(action Action, failure journal.Failure, now time.Time) Decision {
	// A failure in the future means that the clock was set back, and must not hold work up for that long.
	if failure.Attempts == 0 || now.Before(failure.At) {
		return Decision{Action: action}
	}

	backOff := min(firstBackOff<<min(failure.Attempts-1, 16), maxBackOff)
	if left := backOff - now.Sub(failure.At); left > 0 {
		return Decision{Reason: "waiting to try again", After: left}
	}

	return Decision{Action: action}
}
