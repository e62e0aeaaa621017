package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// awaitRegistration has a machine go that has no Node by its deadline, no host and none in sight, or an instance that cannot start.
func (d *decision) awaitRegistration(machine *Machine, hold reconcile.Wait) {
	pool := machine.Pool
	removal := Removal{Machine: machine, Unregistered: true, Failed: machine.Spec.ProviderID != "" || machine.Launch != nil}

	var deadline time.Time

	switch failure := Failure(machine.Machine); {
	case !failure.Done():
		// At the minimum another would take its place and fail alike, so this one goes on trying.
		if pool.size()-d.removing(pool) <= pool.Policy.Min {
			return
		}

		removal.Failed, removal.Why = true, "could not be started ("+strings.TrimSuffix(failure.Message, ".")+")"
	case removal.Failed:
		deadline = d.registerBy(machine)
		removal.Why = fmt.Sprintf("did not become a Node within %s", pool.Policy.RegisterWithin)
		d.Standings[machine] = Standing{
			Status: metav1.ConditionUnknown, Reason: "Registering", Message: "It is removed unless it is a Node by " + deadline.UTC().Format(time.RFC3339) +
				".",
		}
	default:
		// Most machines have a host a moment later, so they are spared the write of a standing.
		deadline, removal.Why = machine.CreationTimestamp.Add(hostlessGrace), "found no host"

		if machine.Host != nil || pool.size()-d.removing(pool) <= pool.Policy.Min || !d.lacksHosts(pool) {
			return
		}
	}

	switch {
	case d.Now.Before(deadline):
		d.wakeAt(deadline)
	// A machine that never registers would hold a rollout up for good, so that is no reason to wait.
	case hold.Done() && len(d.Removals) < maxRemovals:
		d.Removals = append(d.Removals, removal)
	}
}

func (d *decision) registerBy(machine *Machine) time.Time {
	return d.registeringSince(machine).Truncate(time.Second).Add(machine.Pool.Policy.RegisterWithin)
}

// overdue reports whether one of the pool's machines has lately missed its deadline. The stored back-off waits for its removal.
func (d *decision) overdue(pool *Pool) bool {
	return slices.ContainsFunc(pool.Machines, func(machine *Machine) bool {
		if machine.Status.NodeRef.IsDefined() || machine.Spec.ProviderID == "" && machine.Launch == nil || leaving(machine) {
			return false
		}

		deadline := d.registerBy(machine)

		until := deadline.Add(scaling.FirstBackOff)
		if d.Now.Before(deadline) || !d.Now.Before(until) || d.index.Find(machine.Spec.ProviderID).Node != nil {
			return false
		}

		d.wakeAt(until)

		return true
	})
}

// lacksHosts reports whether more of the pool's machines have no host picked than there are hosts, and removals.
func (d *decision) lacksHosts(pool *Pool) bool {
	lacking := d.unplaced[pool] - int(d.removing(pool))

	return lacking > 0 && lacking > len(d.offers(pool, lacking))
}
