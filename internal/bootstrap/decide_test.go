package bootstrap

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

type (
	change func(*Snapshot)

	// step is a change to a common snapshot, and what must follow.
	step struct {
		change change
		action Action
		reason string
	}
)

func installed(node fixture.Node, controlPlane *v1alpha1.ControlPlane) *Snapshot {
	node.At(v1alpha1.WorkInstalled)

	return &Snapshot{
		Bootstrap: node.Bootstrap, Machine: node.Machine, Host: node.Host,
		Cluster: fixture.Cluster(), ControlPlane: controlPlane, Bundle: fixture.Bundle(), Kubeconfig: &corev1.Secret{},
	}
}

func member() *Snapshot {
	node := fixture.Member("m").At(v1alpha1.WorkInstalled)

	return installed(node, fixture.Choosing(node.Machine))
}

// joiner returns a control plane machine whose turn it is to join.
func joiner() *Snapshot {
	node, controlPlane := fixture.Member("j").At(v1alpha1.WorkInstalled), fixture.StartedBy(fixture.Member("m").Machine)
	fixture.Enlist(controlPlane, node.Machine, v1alpha1.MemberJoining)

	return installed(node, controlPlane)
}

func worker() *Snapshot {
	return installed(fixture.Worker("w"), fixture.StartedBy(fixture.Member("m").Machine))
}

func at(phase v1alpha1.WorkPhase) change {
	return func(s *Snapshot) { fixture.Reach(s.Host, phase) }
}

func withheld(reason string, change change) step { return step{change, Withhold, reason} }

func check(t *testing.T, start func() *Snapshot, steps map[string]step) {
	t.Helper()

	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			snapshot := start()
			step.change(snapshot)

			decision := Decide(snapshot)
			assert.Equal(t, step.action, decision.Action)
			assert.Equal(t, step.reason, decision.Wait.Reason)
		})
	}
}

func TestNoNodeIsOfferedWhatItCannotOrNeedNotUse(t *testing.T) {
	steps := map[string]step{
		"paused":           {func(s *Snapshot) { s.Cluster.Spec.Paused = new(true) }, Leave, "Paused"},
		"no Machine":       {func(s *Snapshot) { s.Machine = nil }, Leave, "WaitingForMachine"},
		"no Cluster":       {func(s *Snapshot) { s.Cluster = nil }, Leave, "WaitingForMachine"},
		"done":             withheld("", at(v1alpha1.WorkBootstrapped)),
		"being deleted":    withheld("Deleting", func(s *Snapshot) { fixture.Delete(s.Machine) }),
		"no host":          withheld("WaitingForHost", func(s *Snapshot) { s.Host = nil }),
		"host released":    withheld("HostReleased", func(s *Snapshot) { s.Host.Spec.Claim.Release = true }),
		"host quarantined": withheld("HostQuarantined", func(s *Snapshot) { s.Host.Spec.Claim.Quarantine = true }),
		"no control plane": withheld("WaitingForControlPlane", func(s *Snapshot) { s.ControlPlane = nil }),
		"no bundle":        withheld("MissingBundle", func(s *Snapshot) { s.Bundle = nil }),
		"no address":       withheld("NoAddress", func(s *Snapshot) { s.Host.Status.Facts.Addresses = nil }),
	}

	t.Run("member", func(t *testing.T) { check(t, member, steps) })
	t.Run("worker", func(t *testing.T) { check(t, worker, steps) })
}

func TestInitIsOfferedOnlyToTheChosenMachineUntilItIsCommitted(t *testing.T) {
	check(t, member, map[string]step{
		"chosen":            {at(v1alpha1.WorkInstalling), OfferInit, ""},
		"under way":         {at(v1alpha1.WorkBootstrapping), OfferInit, ""},
		"none is chosen":    withheld("WaitingForControlPlane", func(s *Snapshot) { s.ControlPlane.Spec.Init = nil }),
		"another is chosen": withheld("WaitingForControlPlane", func(s *Snapshot) { s.ControlPlane.Spec.Init.MachineName = "other" }),
		"a namesake":        withheld("WaitingForControlPlane", func(s *Snapshot) { s.ControlPlane.Spec.Init.ProviderID = "other" }),
		"committed, and the host has forgotten": withheld("AlreadyInitialised", func(s *Snapshot) {
			s.ControlPlane.Spec.Init.Committed, s.Host.Status.Work = true, nil
		}),
	})
}

func TestAControlPlaneMachineJoinsOnlyInItsTurn(t *testing.T) {
	stage := func(stage v1alpha1.MemberStage) change {
		return func(s *Snapshot) { s.ControlPlane.Spec.Membership.Members[1].Stage = stage }
	}

	check(t, joiner, map[string]step{
		"its turn":   {stage(v1alpha1.MemberJoining), OfferJoin, ""},
		"waiting":    withheld("WaitingForControlPlane", stage(v1alpha1.MemberWaiting)),
		"given up":   withheld("WaitingForControlPlane", stage(v1alpha1.MemberLeaving)),
		"a namesake": withheld("WaitingForControlPlane", func(s *Snapshot) { s.Machine.Spec.ProviderID += "-other" }),
		"stuck":      withheld("JoinFailed", func(s *Snapshot) { s.Host.Status.Work.Stuck = true }),
	})
}

func TestAJoinIsOfferedOnlyWhenBothHostAndClusterAreReady(t *testing.T) {
	check(t, worker, map[string]step{
		"installed":          {at(v1alpha1.WorkInstalled), OfferJoin, ""},
		"still installing":   withheld("WaitingForHost", at(v1alpha1.WorkInstalling)),
		"an earlier claim":   withheld("WaitingForHost", func(s *Snapshot) { s.Host.Status.Work.ClaimID = "old" }),
		"lost":               withheld("WaitingForHost", func(s *Snapshot) { s.Host.Status.Connection = nil }),
		"init not committed": withheld("WaitingForControlPlane", func(s *Snapshot) { s.ControlPlane.Spec.Init.Committed = false }),
		"no kubeconfig":      withheld("WaitingForControlPlane", func(s *Snapshot) { s.Kubeconfig = nil }),
		"newer than what runs": withheld("VersionSkew", func(s *Snapshot) {
			s.ControlPlane.Status.Version = "v1.35.0"
		}),
		"lost in the middle of its join": {func(s *Snapshot) {
			s.Host.Status.Connection, s.Host.Status.Work.Phase = nil, v1alpha1.WorkBootstrapping
		}, OfferJoin, ""},
	})
}
