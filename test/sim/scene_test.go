package sim_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// schedules is how many orders of events each scenario is played in.
const schedules = 3

var threeMembers = sim.Plan{ControlPlanes: 3, Endpoint: sim.VirtualIP}

// scene is a world in which nothing happens but what the test does. The invariants hold as in any other.
type scene struct {
	*sim.World

	t    *testing.T
	acts []*fleet.Act
}

// play gives a script connected hosts, in the zones x, y and z by turns.
func play(t *testing.T, hosts int, script func(*testing.T, *scene)) {
	t.Helper()
	t.Parallel()

	for seed := range uint64(schedules) {
		t.Run(fmt.Sprint("schedule ", seed), func(t *testing.T) { stage(t, seed, hosts, script) })
	}
}

// stage plays a script in one order of events.
func stage(t *testing.T, seed uint64, hosts int, script func(*testing.T, *scene)) {
	t.Helper()

	run := func(trace io.Writer) {
		s := &scene{World: sim.NewWorld(seed, trace), t: t}
		defer s.Close()

		s.OnAct = func(act fleet.Act) { s.acts = append(s.acts, &act) }

		for index := range hosts {
			s.Enrol(string(rune('x' + index%3)))
		}

		s.pass(10 * time.Second)
		script(t, s)
	}

	// A trace costs more than the run, so only a script that has failed is played again with one.
	defer func() {
		if t.Failed() {
			var trace strings.Builder

			defer func() { t.Log(tail(trace.String())) }()

			run(&trace)
		}
	}()

	run(nil)
}

func (s *scene) pass(duration time.Duration) {
	s.t.Helper()
	s.Run(duration, nil)
	require.NoError(s.t, s.Err())
}

// until fails unless something comes true within a virtual time.
func (s *scene) until(what string, limit time.Duration, done func() bool) {
	s.t.Helper()

	happened := s.Run(limit, done)
	require.NoError(s.t, s.Err())
	require.True(s.t, happened, "not within %s: %s (%v)", limit, what, s.Unmet())
}

// reaches waits, with nobody's help, until a cluster is as it was asked for.
func (s *scene) reaches(cluster *sim.Cluster) {
	s.t.Helper()

	for began := s.Elapsed(); cluster.Unmet() != nil; s.pass(5 * time.Second) {
		require.Less(s.t, s.Elapsed()-began, 30*time.Minute, cluster.Unmet())
	}

	require.False(s.t, cluster.Lost())
}

func (s *scene) running(plan sim.Plan) *sim.Cluster {
	s.t.Helper()

	cluster := s.CreateCluster(plan)
	s.reaches(cluster)

	return cluster
}

// did returns the acts of one kind so far.
func (s *scene) did(deed fleet.Deed) (acts []*fleet.Act) {
	for _, act := range s.acts {
		if act.Deed == deed {
			acts = append(acts, act)
		}
	}

	return acts
}

func (s *scene) founder() *fleet.Host { return s.did(fleet.Inits)[0].Host }

// failOnce has the first host that gets to a point fail there. The result names that host once there is one.
func (s *scene) failOnce(point fleet.Point) func() *fleet.Host {
	var failed *fleet.Host

	s.Fleet.Trouble = func(host *fleet.Host, at fleet.Point) bool {
		fails := failed == nil && at == point
		if fails {
			failed = host
		}

		return fails
	}

	return func() *fleet.Host { return failed }
}

// machines returns the names of the Machines that are not being deleted.
func (s *scene) machines() (names []string) {
	for _, machine := range store.All[clusterv1.Machine](s.Store) {
		if machine.DeletionTimestamp == nil {
			names = append(names, machine.Name)
		}
	}

	return names
}

func behindFor(stale string, age time.Duration) func(string) time.Duration {
	return func(kind string) time.Duration {
		if kind == stale {
			return age
		}

		return 0
	}
}

func upToDate(string) time.Duration { return 0 }
