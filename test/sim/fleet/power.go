package fleet

import (
	"time"

	"hostler.dev/hostler/internal/wire"
)

// shutdownTime is how long a host runs on after it was asked to reboot.
const shutdownTime = 2 * time.Second

// SetPower cuts the power, or boots the host. One that is rebooting has power, and comes up by itself.
func (h *Host) SetPower(on bool) {
	if on != (h.up || h.rebooting) {
		h.TroubledAt, h.rebooting = h.fleet.loop.Elapsed(), false
		h.setUp(on)
	}
}

// Rebooting reports whether the host is down because its agent asked for that.
func (h *Host) Rebooting() bool { return h.rebooting }

func (h *Host) reboot() {
	h.Settings.Reboots++
	h.rebooting, h.RebootedAt = true, h.fleet.loop.Elapsed()

	act := Act{Deed: Reboots, Host: h, Cluster: h.cluster()}
	if act.Cluster == nil {
		h.fleet.loop.Logf(h.Name, "%s", act.Deed)
		h.setUp(false)
		h.fleet.OnAct(act)
	} else {
		act.Member = h.Install.Member
		h.fleet.perform(act, func() { h.setUp(false) })
	}

	boot := h.Boot

	h.fleet.process.After(h.BootTime, func() {
		switch {
		case !h.rebooting || h.Boot != boot:
		case h.Settings.Disk.Has(NeverBoots):
			h.fleet.loop.Logf(h.Name, "does not boot")
			h.SetPower(false)
		default:
			h.fleet.loop.Logf(h.Name, "is up again")
			h.rebooting = false
			h.setUp(true)
		}
	})
}

func (h *Host) setUp(up bool) {
	h.Touch()
	h.up, h.virtualIP = up, address{}

	if h.Install != nil {
		h.Install.registered = false
	}

	if up {
		h.Boot++

		if h.gated = false; h.Install != nil && h.Install.Settings != "" {
			Gate{h}.shut()
		}

		h.Settings.podsDown = h.Settings.Disk.Has(BreaksKubelet)
		h.activate(func(*wire.Effect) bool { return true })
		h.Tamper(h.Settings.Rewritten)
	}

	h.Touch()
}
