package invariant

import (
	"fmt"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
)

// withinMaxUnavailable counts a node from its first Apply for an order until it has passed its checks or is back.
func withinMaxUnavailable(h *history) Invariant {
	begun := map[string]bool{}

	return Invariant{Name: "no more nodes change than maxUnavailable", OnAct: func(act fleet.Act) error {
		id := act.Host.Settings.Standing.OrderID
		if act.Deed != fleet.Applies || h.orders[id].early {
			return nil
		}

		begun[id] = true

		var (
			changing []string
			limit    int
		)

		for _, host := range h.Fleet.Hosts {
			standing := host.Settings.Standing
			if given := h.orders[standing.OrderID]; begun[standing.OrderID] && given.pool == h.orders[id].pool &&
				standing.State == wire.ConfigReport_STATE_WORKING && h.stays(host) {
				changing, limit = append(changing, host.Name), max(limit, given.limit)
			}
		}

		if len(changing) > limit {
			return fmt.Errorf("%s allows %d, and these are changing: %v", h.orders[id].pool, limit, changing)
		}

		return nil
	}}
}

// oneCanary lets another node follow one that was down when it was chosen, or that has left the pool since.
func oneCanary(h *history) Invariant {
	type trial struct {
		pool    string
		attempt int
	}

	type canary struct {
		host    *fleet.Host
		install *fleet.Install
	}

	canaries := map[trial]canary{}

	return Invariant{Name: "a bad revision reaches no second node", OnAct: func(act fleet.Act) error {
		standing := act.Host.Settings.Standing

		given := h.orders[standing.OrderID]
		if act.Deed != fleet.Applies || given.early || given.down || standing.Failed || standing.State != wire.ConfigReport_STATE_WORKING ||
			!act.Files.Flawed() || act.Host.Settings.Disk.Flawed() {
			return nil
		}

		key := trial{given.pool, given.attempt}
		if first := canaries[key]; first.host != nil && first.host != act.Host && first.host.Install == first.install && h.stays(first.host) {
			return fmt.Errorf("%s goes to %s, and has not passed on %s", standing.Desired, act.Host.Name, first.host.Name)
		}

		canaries[key] = canary{act.Host, act.Host.Install}

		return nil
	}}
}
