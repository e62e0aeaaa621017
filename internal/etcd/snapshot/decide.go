package snapshot

import (
	"cmp"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	attemptLimit = time.Hour
	firstBackOff = 5 * time.Second
	maxBackOff   = 30 * time.Minute
)

// view is what one pass knows. Cluster and ControlPlane may be nil.
type view struct {
	*v1alpha1.EtcdSnapshot

	cluster      *clusterv1.Cluster
	controlPlane *v1alpha1.ControlPlane
	// members are the hosts of the voters that are connected and part of a quorum.
	members []*v1alpha1.Host
	now     time.Time
}

// decision has at most one of its first two.
type decision struct {
	// ask begins a new attempt.
	ask *v1alpha1.Host
	// giveUp is why the attempt has failed.
	giveUp string

	wait reconcile.Wait
	// after is when time alone changes it.
	after time.Duration
}

func (v view) decide() decision {
	attempt := v.Spec.Attempt

	switch {
	case v.Spec.Stored != nil:
		return decision{}
	case v.cluster == nil || reconcile.Deleting(v.cluster):
		return decision{wait: reconcile.Waitf("NoCluster", "There is no cluster %s.", v.Spec.ClusterName)}
	case reconcile.Paused(v.cluster, v.EtcdSnapshot):
		return decision{wait: reconcile.Pause}
	case v.controlPlane == nil || !v.controlPlane.Initialised():
		return decision{wait: reconcile.Waitf("NotStarted", "The cluster has not started yet.")}
	case v.Awaited() != nil:
		return v.follow(attempt)
	}

	if attempt != nil {
		backOff := min(firstBackOff<<min(max(attempt.Number-1, 0), 16), maxBackOff)
		if left := attempt.Began.Add(backOff).Sub(v.now); left > 0 {
			return decision{wait: failed(attempt), after: left}
		}
	}

	if len(v.members) == 0 {
		return decision{wait: reconcile.Waitf("NoMember", "No member that is part of a quorum has its agent connected; see `hostler cluster show %s`.",
			v.cluster.Name)}
	}

	return decision{ask: slices.MinFunc(v.members, v.fitter)}
}

func failed(attempt *v1alpha1.SnapshotAttempt) reconcile.Wait {
	return reconcile.Waitf(v1alpha1.SnapshotFailingReason, "Try %d, on %s, failed: %s.", attempt.Number, attempt.HostName, attempt.Failure)
}

func (v view) follow(attempt *v1alpha1.SnapshotAttempt) decision {
	asked := func(host *v1alpha1.Host) bool {
		return host.Name == attempt.HostName && host.Spec.Claim.ID == attempt.ClaimID
	}

	switch left := attempt.Began.Add(attemptLimit).Sub(v.now); {
	case left <= 0:
		return decision{giveUp: "it took more than an hour"}
	case !slices.ContainsFunc(v.members, asked):
		return decision{giveUp: "the host went away, or its member lost the quorum"}
	default:
		return decision{wait: reconcile.Waitf("Taking", "%s is sending it.", attempt.HostName), after: left}
	}
}

// fitter spares the host that failed last, and then the leader.
func (v view) fitter(a, b *v1alpha1.Host) int {
	cost := func(host *v1alpha1.Host) (cost int) {
		if v.Spec.Attempt != nil && v.Spec.Attempt.HostName == host.Name {
			cost += 2
		}

		if host.LeadsEtcd() {
			cost++
		}

		return cost
	}

	return cmp.Or(cmp.Compare(cost(a), cost(b)), cmp.Compare(a.Name, b.Name))
}
