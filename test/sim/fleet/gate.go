package fleet

import (
	"context"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/clearance"
	"hostler.dev/hostler/internal/wire"
)

// Gate holds a member's kubelet back after a boot, and so its etcd.
type Gate struct{ *Host }

var _ clearance.Latch = Gate{}

// shut comes with a boot. The kubelet's unit goes ahead by itself when its patience ends.
func (g Gate) shut() {
	boot := g.Boot
	g.gated = true

	g.fleet.process.After(clearance.Patience, func() {
		if g.Boot == boot {
			g.lift("is out of patience")
		}
	})
}

func (g Gate) lift(why string) {
	if g.gated && g.up {
		g.fleet.loop.Logf(g.Name, "%s, and starts its kubelet", why)
		g.gated = false
		g.Touch()
	}
}

// IsOpen implements clearance.Latch.
func (g Gate) IsOpen() bool { return !g.gated }

// Open implements clearance.Latch.
func (g Gate) Open() error {
	g.lift("is cleared")

	return nil
}

// Superseded asks whichever API server answers at the endpoint if etcd was rebuilt without a member.
func (g Gate) Superseded(_ context.Context, endpoint, providerID string) (bool, error) {
	if g.fleet.lag(); !g.Networked() {
		return false, errNoRoute
	}

	cluster, err := g.fleet.reach(hostOf(endpoint), (*Host).Networked)
	if err != nil {
		return false, err
	}

	list := cluster.ConfigMaps[wire.SupersededName]

	return list != nil && slices.Contains(strings.Fields(list.Data[wire.SupersededKey]), providerID), nil
}
