package update

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/agentbuild"
)

// atOnce is how many agents of an architecture are updated together, once one runs the new build.
const atOnce = 5

// decision names the hosts whose order is to be given, and those whose order is over.
type decision struct {
	order, end []*v1alpha1.Host
	// waiting says that some agent is still to be updated.
	waiting bool
}

// outdated leaves out a host whose agent is too old to name its build, and could not update itself.
func outdated(host *v1alpha1.Host, builds agentbuild.Builds) bool {
	facts := host.Status.Facts
	build, found := builds[facts.Architecture]

	return found && facts.AgentDigest != "" && facts.AgentDigest != build.Digest
}

func refused(host *v1alpha1.Host, build agentbuild.Build) bool {
	return host.Status.AgentFailure != nil && host.Status.AgentFailure.Digest == build.Digest
}

// decide goes on with no build that a host has given up. One that falls silent in its update keeps its place, so few can be lost to one.
func decide(hosts []v1alpha1.Host, builds agentbuild.Builds, paused func(*v1alpha1.Host) bool) (decided decision) {
	var (
		proven, halted = map[string]bool{}, map[string]bool{}
		underWay       = map[string]int{}
		members        = map[string]bool{}
		due            []*v1alpha1.Host
	)

	for i := range hosts {
		host := &hosts[i]
		architecture, order := host.Status.Facts.Architecture, host.Spec.AgentUpdate
		build, behind := builds[architecture], outdated(host, builds)

		proven[architecture] = proven[architecture] || host.Status.Facts.AgentDigest == build.Digest && host.Status.Connection != nil
		halted[architecture] = halted[architecture] || behind && refused(host, build)

		switch {
		case order != nil && (!behind || order.Digest != build.Digest || refused(host, build)):
			decided.end = append(decided.end, host)
		case order != nil:
			underWay[architecture]++
			members[controlPlaneOf(host)] = true
		case behind:
			due = append(due, host)
		}
	}

	// Members go last: theirs are the agents that a cluster misses.
	slices.SortFunc(due, func(a, b *v1alpha1.Host) int {
		return cmp.Or(cmp.Compare(controlPlaneOf(a), controlPlaneOf(b)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	for _, host := range due {
		architecture, cluster := host.Status.Facts.Architecture, controlPlaneOf(host)
		room := underWay[architecture] == 0 || proven[architecture] && underWay[architecture] < atOnce
		decided.waiting = decided.waiting || !halted[architecture]

		if room && !halted[architecture] && (cluster == "" || !members[cluster]) && atRest(host) && !paused(host) {
			decided.order, members[cluster] = append(decided.order, host), true
			underWay[architecture]++
		}
	}

	return decided
}

// controlPlaneOf names the cluster of which the host is a member, if any.
func controlPlaneOf(host *v1alpha1.Host) string {
	if host.Status.Member == nil || host.Spec.Claim == nil {
		return ""
	}

	return host.Namespace + "/" + host.Spec.Claim.ClusterName
}

func atRest(host *v1alpha1.Host) bool {
	claim, phase := host.Spec.Claim, host.ClaimPhase()
	settled := claim == nil || !claim.Release && (phase == v1alpha1.WorkBootstrapped || phase == v1alpha1.WorkQuarantined)

	return settled && host.Status.Connection != nil && host.Spec.Maintenance == nil && host.ConfigState() != v1alpha1.ConfigWorking
}
