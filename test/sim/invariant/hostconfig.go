package invariant

import (
	"fmt"
	"strings"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
)

// done reports whether a host has come to rest at the revision that it was asked for.
func done(standing fleet.Standing) bool {
	return standing.State == wire.ConfigReport_STATE_DONE && standing.Current != ""
}

func noFlapping() Invariant {
	return Invariant{Name: "a host at its desired revision does not flap", OnAct: func(act fleet.Act) error {
		settings := &act.Host.Settings
		before, now := act.Before, settings.Standing

		switch {
		case len(settings.Tampered) > 0:
			return nil
		case (act.Deed == fleet.Applies || act.Deed == fleet.Reboots) && done(now):
			return fmt.Errorf("%s %s, and is done with %s", act.Host.Name, act.Deed, now.Current)
		case act.Deed != fleet.Reports || !done(before) || now.ClaimID != before.ClaimID:
			return nil
		case now.Desired != before.Current && now.Desired != "" || now.Reboot != before.Rebooted && now.Reboot != "":
			return nil
		case now.State != before.State || now.Current != before.Current:
			return fmt.Errorf("%s is done with %s, and goes to %s", act.Host.Name, before.Current, now.State)
		default:
			return nil
		}
	}}
}

func currentIsReal(h *history) Invariant {
	return Invariant{Name: "a revision is current only when the host has it", OnAct: func(act fleet.Act) error {
		settings := &act.Host.Settings

		now := settings.Standing
		if act.Deed != fleet.Reports || now.Current == "" || now.Current == act.Before.Current && !done(now) {
			return nil
		}

		if paths := settings.Lacks(h.revisions[now.Current]); len(paths) > 0 {
			return fmt.Errorf("%s reports %s, and differs from it in %v", act.Host.Name, now.Current, paths)
		}

		if h.revisions[now.Current].Has(fleet.FailsCheck) && len(settings.Tampered) == 0 {
			return fmt.Errorf("%s reports %s, whose check fails", act.Host.Name, now.Current)
		}

		return nil
	}}
}

func joinsConfigured(h *history) Invariant {
	return Invariant{Name: "a host joins with its pool's revision", OnAct: func(act fleet.Act) error {
		if act.Deed != fleet.Joins && act.Deed != fleet.Inits {
			return nil
		}

		standing := act.Host.Settings.Standing
		if pool := h.orders[standing.OrderID].pool; standing.Desired == "" || !strings.HasPrefix(standing.Desired, pool) {
			return fmt.Errorf("%s is in %q, and %s with %q", act.Host.Name, pool, act.Deed, standing.Desired)
		}

		if paths := act.Host.Settings.Lacks(h.revisions[standing.Desired]); len(paths) > 0 {
			return fmt.Errorf("%s %s, and differs from %s in %v", act.Host.Name, act.Deed, standing.Desired, paths)
		}

		return nil
	}}
}

// attempt is what one host has done for its present order.
type attempt struct {
	// boot is the one in which the order was taken up, and reboots counts those that the agent has asked for since.
	boot, reboots int
	// owes says that the order before it had failed or was cut short by a boot, and may have left a reboot to make up for.
	owes bool
	// withdrew says that a host that is no node yet has taken the revision off again, after which it has a second try.
	withdrew bool
}

// onlyNeededReboots allows one reboot for an order, and one more for its rollback.
func onlyNeededReboots() Invariant {
	attempts := map[*fleet.Host]*attempt{}
	// askedIn is the boot in which a host first heard of a request, by its claim and that request.
	askedIn := map[[2]string]int{}

	return Invariant{Name: "a host reboots exactly when it has to", OnAct: func(act fleet.Act) error {
		host, now := act.Host, act.Host.Settings.Standing

		if act.Deed == fleet.Reports {
			if now.OrderID != act.Before.OrderID {
				last := attempts[host]
				unfinished := last != nil && !done(act.Before) && (last.owes || last.boot != host.Boot)
				attempts[host] = &attempt{boot: host.Boot, owes: act.Before.Failed || unfinished}
			}

			// A new machine that takes a revision off again may need no reboot for that, and one to try it once more.
			if tried := attempts[host]; tried != nil && now.Failed && host.Install == nil {
				tried.withdrew = true
			}

			request := [2]string{now.ClaimID, now.Reboot}
			if _, heard := askedIn[request]; !heard && host.Install != nil && now.Reboot != now.Rebooted {
				askedIn[request] = host.Boot
			}

			if askedIn[request] == host.Boot && now.Reboot != "" && (done(now) || now.Rebooted == now.Reboot) && host.Install != nil && !now.Failed {
				return fmt.Errorf("%s is done with the request %s, and has not rebooted", host.Name, now.Reboot)
			}
		}

		// A release may arrive while the host is shutting down.
		if act.Deed != fleet.Reboots || now.ClaimID == "" {
			return nil
		}

		tried := attempts[host]
		tried.reboots++

		// A boot that nobody asked for may have come before the files were whole, and the agent cannot know.
		interrupted := host.Boot-tried.boot >= tried.reboots
		requested := now.Reboot != "" && now.Reboot != now.Rebooted

		switch {
		case act.Cluster == nil && (now.Failed || tried.withdrew) && tried.reboots <= 4:
			tried.withdrew = true

			return nil
		case now.State != wire.ConfigReport_STATE_WORKING:
			return fmt.Errorf("%s reboots while it is %s", host.Name, now.State)
		case tried.reboots > 2 || tried.reboots > 1 && !now.Failed:
			return fmt.Errorf("%s reboots %d times for one order", host.Name, tried.reboots)
		case now.Failed && host.Boot == tried.boot:
			return fmt.Errorf("%s reboots to forget what no boot has read", host.Name)
		case !host.Settings.AwaitsBoot() && !requested && !interrupted && !now.Failed && !tried.owes && len(host.Settings.Tampered) == 0:
			return fmt.Errorf("%s reboots with nothing that awaits a boot", host.Name)
		default:
			return nil
		}
	}}
}
