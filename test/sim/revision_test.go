package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

func TestAPinnedRevisionIsRolledOutAndHeldUntilThePinGoes(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		s.rollOut(cluster, sim.UnitRestart)

		earlier := cluster.Pool(sim.Workers).Spec.Rollout.Revision
		s.rollOut(cluster, sim.UnitRestart)

		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = earlier })

		for range 12 {
			s.rollOut(cluster, sim.NoRestart)
		}

		assert.Equal(t, earlier, cluster.Hosts(sim.Workers)[0].Settings.Standing.Current)

		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = "" })
		s.reaches(cluster)
	})
}

func TestAnOrderForARevisionThatIsGoneDoesNotHoldUpTheNextTarget(t *testing.T) {
	play(t, 4, func(_ *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		bare := cluster.Pool(sim.Workers).Spec.Rollout.Revision
		s.rollOut(cluster, sim.NoRestart)

		// It was pinned while it was being pruned.
		s.Delete(store.Get[corev1.Secret](s.Store, bare))
		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = bare })
		s.pass(5 * time.Minute)

		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = "" })
		s.reaches(cluster)
	})
}

func TestAFragmentWaitsForItsSecretAndFollowsIt(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		cluster.Configure(sim.FromSecret, fleet.Sound)
		assert.Contains(t, s.says(cluster, sim.Workers, "SecretUnusable"), "does not exist")

		for range 2 {
			cluster.SetSecret()
			s.reaches(cluster)
		}
	})
}
