package claim

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
)

// choose picks a host that the autoscaler has counted on, or else one in the failure domain where the cluster has fewest.
// Within that, each machine has an order of its own, so that machines that choose at the same moment seldom collide.
func choose(snapshot *Snapshot) Decision {
	market := snapshot.Market

	need, err := snapshot.Setting.NeedOf(snapshot.HostMachine, snapshot.Machine)
	if err != nil {
		return waitFor("InvalidSpec", "%v", err)
	}

	if market.ControlPlanePending {
		return waitFor("WaitingForControlPlane", "The control plane chooses its host first.")
	}

	type candidate struct {
		host       *v1alpha1.Host
		neighbours int
		order      [sha256.Size]byte
	}

	var candidates []candidate

	for _, host := range market.Free {
		fits := func(need fit.Need) bool { return need.Fits(host) }
		if !fits(need) || market.Spoken.Has(host.Spec.ID) || slices.ContainsFunc(market.Reserved, fits) {
			continue
		}

		candidates = append(candidates, candidate{
			host:       host,
			neighbours: market.Spread[host.Labels[need.FailureDomainLabel]],
			order:      sha256.Sum256([]byte(snapshot.HostMachine.Name + "/" + host.Spec.ID)),
		})
	}

	if len(candidates) == 0 {
		// The reasons are on the HostCluster, where one write serves every machine that waits.
		return waitFor(v1alpha1.WaitingForHostReason, "No free host fits. `hostler cluster show %s` says why.", snapshot.Cluster.Name)
	}

	best := slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(market.Preferences[a.host.Name], market.Preferences[b.host.Name]),
			cmp.Compare(a.neighbours, b.neighbours), bytes.Compare(a.order[:], b.order[:]))
	})

	return Decision{Action: Intend, Host: best.host}
}
