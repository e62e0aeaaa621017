package gateway

import (
	"context"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// A node cannot be undone on its copy: only a release does that, which would reach the original.
const cloneRemedy = "On a copy of a free host, run `hostler-agent uninstall`, and a new join line with HOSTLER_NAME=... before it. " +
	"Install a copy of a node afresh."

func hardwareOf(reported *wire.Hardware) *v1alpha1.Hardware {
	if reported.GetSystemUuid() == "" && len(reported.GetMacAddresses()) == 0 {
		return nil
	}

	return &v1alpha1.Hardware{
		SystemUUID:   strings.ToLower(reported.GetSystemUuid()),
		MACAddresses: slices.Sorted(slices.Values(reported.GetMacAddresses())),
	}
}

// sameMachine reports whether nothing shows that two machines differ. The firmware's word counts
// first, since network cards get replaced.
func sameMachine(known, seen *v1alpha1.Hardware) bool {
	switch {
	case known == nil || seen == nil:
		return true
	case known.SystemUUID != "" && seen.SystemUUID != "":
		return known.SystemUUID == seen.SystemUUID
	case len(known.MACAddresses) == 0 || len(seen.MACAddresses) == 0:
		return true
	default:
		return slices.ContainsFunc(seen.MACAddresses, func(address string) bool { return slices.Contains(known.MACAddresses, address) })
	}
}

func cloneRefusal(host *v1alpha1.Host) error {
	return refuse(connect.CodeFailedPrecondition, "this machine has the identity of host %s but not its hardware, as a copy of its disk would. "+
		"%s If the hardware was replaced, remove spec.hardware from the Host", host.Name, cloneRemedy)
}

// noteClone says on the Host that a second machine was refused, where its operator will see it.
func (g *Gateway) noteClone(ctx context.Context, host *v1alpha1.Host, evidence string) {
	wait := reconcile.Waitf("CloneRefused", "A machine with this host's identity and %s was refused. %s", evidence, cloneRemedy)

	// The clone keeps calling, so a write that is lost here is made next time.
	_ = reconcile.PatchStatus(ctx, g.Client, host, func(host *v1alpha1.Host) {
		reconcile.SetCondition(&host.Status.Conditions, v1alpha1.UniqueCondition, wait, 0)
	})
}

func otherBoot(host *v1alpha1.Host) error {
	return refuse(connect.CodeAlreadyExists, "host %s is connected from another boot. If this lasts, one of the two is a copy. %s",
		host.Name, cloneRemedy)
}

// checkElsewhere keeps another boot waiting while another replica has the host. If that session is dead, its pings soon end it.
func (g *Gateway) checkElsewhere(ctx context.Context, host *v1alpha1.Host, bootID string) error {
	connection := host.Status.Connection
	if connection == nil || connection.Gateway == g.id || host.Status.Facts.BootID == bootID {
		return nil
	}

	switch live, err := reconcile.LiveGateways(ctx, g.Live, g.Clock.Now()); {
	case err != nil:
		return unavailable(ctx, err)
	case live.Has(connection.Gateway):
		return otherBoot(host)
	default:
		return nil
	}
}
