package fleet

import (
	"time"

	"hostler.dev/hostler/internal/wire"
)

// shutdownTime is how long a host runs on after it was asked to reboot.
const shutdownTime = 2 * time.Second

// earlyBootLimit is for a host that has not joined. A ControlPlane gives up a machine that is away for two minutes, even for a reboot.
const earlyBootLimit = 90 * time.Second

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

	boot, downFor := h.Boot, h.BootTime
	if act.Cluster == nil {
		downFor = min(downFor, earlyBootLimit)
	}

	h.fleet.process.After(downFor, func() {
		if h.rebooting && h.Boot == boot {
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
		h.Settings.podsDown = h.Settings.Disk.Has(BreaksKubelet)
		h.activate(func(*wire.Effect) bool { return true })
		h.Tamper(h.Settings.Rewritten)
	}

	h.Touch()
}
