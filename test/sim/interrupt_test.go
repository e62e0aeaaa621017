package sim_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"

	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/agents"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

var (
	sample   = flag.Int("points", 5, "at how many points to interrupt an upgrade or a recovery in each way; 0 is all")
	storms   = flag.Uint64("storms", 3, "in how many storms to play each of them")
	schedule = flag.Uint64("schedule", 0, "the order of events in which they are interrupted")
)

// stormy has any request, write or step go wrong, so that interruptions meet each other.
var stormy = sim.Weather{BadRequest: 0.05, ServerDeath: 0.01, CacheStall: 0.02, AgentDeath: 0.02}

// interruption asks at each of its points whether to strike there.
type interruption struct {
	name string
	arm  func(s *scene, due func() bool)
}

var interruptions = []interruption{
	{"the server dies", func(s *scene, due func() bool) { s.afterServerWrite(due, s.CrashServer) }},
	{"the agent dies", func(s *scene, due func() bool) {
		for _, host := range s.Fleet.Hosts {
			s.Agent(host).Dies = func(*agents.Agent) bool { return due() }
		}
	}},
	{"the power is cut", func(s *scene, due func() bool) {
		for _, host := range s.Fleet.Hosts {
			s.Agent(host).Dies = func(*agents.Agent) bool {
				if due() {
					s.Logf("fault", "the power of %s is cut", host.Name)
					host.SetPower(false)
					s.After(s.Between(5*time.Second, 30*time.Second), func() { host.SetPower(true) })
				}

				return false
			}
		}
	}},
}

func (s *scene) afterServerWrite(due func() bool, strike func()) {
	s.Store.Observe(func(change store.Change) {
		if _, lease := change.Object().(*coordinationv1.Lease); !lease && change.Actor != invariant.Operator && s.ServerRuns() && due() {
			strike()
		}
	})
}

// interrupted plays a script once to count the points after its call of begin, and then once for each point, which interrupts it.
// Up to that point, both runs are the same. Unless it is given the ways to interrupt, it takes the usual ones, and storms as well.
func interrupted(t *testing.T, hosts int, script func(t *testing.T, s *scene, begin func()), ways ...interruption) {
	t.Helper()
	t.Parallel()

	if len(ways) == 0 {
		ways = interruptions

		for seed := range *storms {
			t.Run(fmt.Sprint("storm ", seed), func(t *testing.T) {
				stage(t, seed, hosts+2, func(t *testing.T, s *scene) { script(t, s, func() { s.Weather, s.Fleet.Sluggishness = stormy, 0.02 }) })
			})
		}
	}

	for _, way := range ways {
		playTo := func(t *testing.T, point int) (points int) {
			t.Helper()

			stage(t, *schedule, hosts, func(t *testing.T, s *scene) {
				points = 0

				script(t, s, func() { way.arm(s, func() bool { points++; return points == point }) })
				require.GreaterOrEqual(t, points, max(point, 1), "the point is never reached")
			})

			return points
		}

		t.Run(way.name, func(t *testing.T) {
			points := timeline.New(*schedule, nil).Perm(playTo(t, 0))
			if t.Logf("%d points", len(points)); *sample > 0 {
				points = points[:min(*sample, len(points))]
			}

			for _, point := range points {
				t.Run(fmt.Sprint("at ", point+1), func(t *testing.T) { playTo(t, point+1) })
			}
		})
	}
}

// serves waits, with nobody's help, until a cluster that may lose its quorum on the way is as it was asked for.
func (s *scene) serves(cluster *sim.Cluster) {
	s.t.Helper()

	for began := s.Elapsed(); cluster.Lost() || cluster.Unmet() != nil; s.pass(5 * time.Second) {
		require.Less(s.t, s.Elapsed()-began, 30*time.Minute, "%v (%s)", cluster.Unmet(), cluster.Reason())
	}
}
