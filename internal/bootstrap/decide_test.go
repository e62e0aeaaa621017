package bootstrap_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bootstrap"
	"hostler.dev/hostler/test/fixture"
)

type (
	change func(*bootstrap.Snapshot)

	// step is a change to a common snapshot, and what must follow.
	step struct {
		change change
		action bootstrap.Action
		reason string
	}
)

func installed(node fixture.Node, controlPlane *v1alpha1.ControlPlane) *bootstrap.Snapshot {
	node.At(v1alpha1.WorkInstalled)

	return &bootstrap.Snapshot{
		Bootstrap: node.Bootstrap, Machine: node.Machine, Host: node.Host,
		Cluster: fixture.Cluster(), ControlPlane: controlPlane, Bundle: fixture.Bundle(), Kubeconfig: &corev1.Secret{},
	}
}

func member() *bootstrap.Snapshot {
	node := fixture.Member("m")

	return installed(node, fixture.Choosing(node.Machine))
}

func worker() *bootstrap.Snapshot {
	return installed(fixture.Worker("w"), fixture.StartedBy(fixture.Member("m").Machine))
}

func at(phase v1alpha1.WorkPhase) change {
	return func(s *bootstrap.Snapshot) { fixture.Reach(s.Host, phase) }
}

func withheld(reason string, change change) step { return step{change, bootstrap.Withhold, reason} }

func check(t *testing.T, start func() *bootstrap.Snapshot, steps map[string]step) {
	t.Helper()

	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			snapshot := start()
			step.change(snapshot)

			decision := bootstrap.Decide(snapshot)
			assert.Equal(t, step.action, decision.Action)
			assert.Equal(t, step.reason, decision.Wait.Reason)
		})
	}
}

func TestNoNodeIsOfferedWhatItCannotOrNeedNotUse(t *testing.T) {
	steps := map[string]step{
		"paused":           {func(s *bootstrap.Snapshot) { s.Cluster.Spec.Paused = new(true) }, bootstrap.Leave, "Paused"},
		"no Machine":       {func(s *bootstrap.Snapshot) { s.Machine = nil }, bootstrap.Leave, "WaitingForMachine"},
		"no Cluster":       {func(s *bootstrap.Snapshot) { s.Cluster = nil }, bootstrap.Leave, "WaitingForMachine"},
		"done":             withheld("", at(v1alpha1.WorkBootstrapped)),
		"being deleted":    withheld("Deleting", func(s *bootstrap.Snapshot) { fixture.Delete(s.Machine) }),
		"no host":          withheld("WaitingForHost", func(s *bootstrap.Snapshot) { s.Host = nil }),
		"host released":    withheld("HostReleased", func(s *bootstrap.Snapshot) { s.Host.Spec.Claim.Release = true }),
		"no control plane": withheld("WaitingForControlPlane", func(s *bootstrap.Snapshot) { s.ControlPlane = nil }),
		"no bundle":        withheld("MissingBundle", func(s *bootstrap.Snapshot) { s.Bundle = nil }),
		"no address":       withheld("NoAddress", func(s *bootstrap.Snapshot) { s.Host.Status.Facts.Addresses = nil }),
	}

	t.Run("member", func(t *testing.T) { check(t, member, steps) })
	t.Run("worker", func(t *testing.T) { check(t, worker, steps) })
}

func TestInitIsOfferedOnlyToTheChosenMachineUntilItIsCommitted(t *testing.T) {
	check(t, member, map[string]step{
		"chosen":            {at(v1alpha1.WorkInstalling), bootstrap.OfferInit, ""},
		"under way":         {at(v1alpha1.WorkBootstrapping), bootstrap.OfferInit, ""},
		"none is chosen":    withheld("NotChosen", func(s *bootstrap.Snapshot) { s.ControlPlane.Spec.Init = nil }),
		"another is chosen": withheld("NotChosen", func(s *bootstrap.Snapshot) { s.ControlPlane.Spec.Init.MachineName = "other" }),
		"a namesake":        withheld("NotChosen", func(s *bootstrap.Snapshot) { s.ControlPlane.Spec.Init.ID = "other" }),
		"committed, and the host has forgotten": withheld("AlreadyInitialised", func(s *bootstrap.Snapshot) {
			s.ControlPlane.Spec.Init.Committed, s.Host.Status.Work = true, nil
		}),
		"no endpoint yet": withheld("WaitingForInfrastructure", func(s *bootstrap.Snapshot) {
			s.Cluster.Status.Initialization.InfrastructureProvisioned = nil
		}),
	})
}

func TestAJoinIsOfferedOnlyWhenBothHostAndClusterAreReady(t *testing.T) {
	check(t, worker, map[string]step{
		"installed":          {at(v1alpha1.WorkInstalled), bootstrap.OfferJoin, ""},
		"still installing":   withheld("WaitingForHost", at(v1alpha1.WorkInstalling)),
		"an earlier claim":   withheld("WaitingForHost", func(s *bootstrap.Snapshot) { s.Host.Status.Work.ClaimID = "old" }),
		"lost":               withheld("WaitingForHost", func(s *bootstrap.Snapshot) { s.Host.Status.Connection = nil }),
		"init not committed": withheld("WaitingForControlPlane", func(s *bootstrap.Snapshot) { s.ControlPlane.Spec.Init.Committed = false }),
		"no kubeconfig":      withheld("WaitingForControlPlane", func(s *bootstrap.Snapshot) { s.Kubeconfig = nil }),
		"newer than what runs": withheld("VersionSkew", func(s *bootstrap.Snapshot) {
			s.ControlPlane.Status.Version = "v1.35.0"
		}),
		"lost in the middle of its join": {func(s *bootstrap.Snapshot) {
			s.Host.Status.Connection, s.Host.Status.Work.Phase = nil, v1alpha1.WorkBootstrapping
		}, bootstrap.OfferJoin, ""},
	})
}
