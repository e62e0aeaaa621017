package aws_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/emulator"
	"hostler.dev/hostler/test/sim/store"
)

// rough makes reads lag, and throttles every seventh call.
func (r *rig) rough(lag time.Duration) {
	var count atomic.Int64

	r.aws.Lag(lag)
	r.aws.Throttle(func(emulator.Call) bool { return count.Add(1)%7 == 0 })
}

// create asks for a cluster with a bastion and one member.
func (r *rig) create() {
	r.addCluster(r.withBastion)
	r.addMachine("member", onSite(), clusterv1.MachineControlPlaneLabel)
}

func (r *rig) serve() {
	r.t.Helper()

	r.running("member")
	r.setStage("member", v1alpha1.MemberVoting, true)
	r.until("it is in the balancer", 10*time.Minute, func() bool {
		_, marked := r.owner("member").Annotations[v1alpha1.BalancedAnnotation]

		return marked && meta.IsStatusConditionTrue(r.site().Status.Conditions, v1alpha1.BalancedCondition)
	})
}

func (r *rig) assertOneInstanceEach() {
	r.t.Helper()

	launched := map[string]int{}
	for _, instance := range r.aws.Launched() {
		launched[instance.Tags[cloud.MachineIDTag]+instance.Tags[cloud.PartTag]]++
	}

	for owner, count := range launched {
		assert.Equal(r.t, 1, count, "instances ever launched for %s", owner)
	}
}

// writesOfALife returns the actions of a cluster's calls that change something, from its creation to the end of its deletion.
func writesOfALife(t *testing.T) (creating, all []string) {
	t.Helper()

	r := newRig(t)
	r.create()
	r.serve()

	creating = r.awsWrites()

	r.deleteAll()

	return creating, r.awsWrites()
}

// nth picks the write that is at an index of a life's, by its action and how many of those came before.
func nth(writes []string, index int) func(emulator.Call) bool {
	var left atomic.Int64

	for _, action := range writes[:index+1] {
		if action == writes[index] {
			left.Add(1)
		}
	}

	return func(call emulator.Call) bool { return call.Action == writes[index] && left.Add(-1) == 0 }
}

// Each run is a life of its own with one death in it.
func TestTheServerMayDieAfterEachWriteToAWS(t *testing.T) {
	t.Parallel()

	_, writes := writesOfALife(t)

	for index, action := range writes {
		t.Run(fmt.Sprint(index, "-", action), func(t *testing.T) {
			t.Parallel()

			r := newRig(t)
			first := r.server

			r.rough(2 * time.Second)
			r.dieAfter(nth(writes, index))
			r.create()
			r.serve()
			r.deleteAll()
			r.assertOneInstanceEach()

			assert.False(t, first.Alive(), "the server died")
		})
	}
}

// One life, in which the server dies after every call that it has not died after before: each read, on each thing that it reads, and each write.
func TestTheServerMayDieAfterEveryCallToAWSInTurn(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	seen, deleting := map[string]bool{}, atomic.Bool{}

	r.rough(20 * time.Second)
	r.dieAfter(func(call emulator.Call) bool {
		key := fmt.Sprint(deleting.Load(), call.Action, call.Form)
		first := !seen[key]
		seen[key] = true

		return first
	})

	r.create()
	r.serve()
	deleting.Store(true)
	r.deleteAll()
	r.assertOneInstanceEach()

	t.Logf("The server died %d times", len(seen))
	assert.Greater(t, len(seen), 80)
}

func TestNothingIsLeftWhenEachStepOfCreationFailsInTurn(t *testing.T) {
	t.Parallel()

	writes, _ := writesOfALife(t)

	for index, action := range writes {
		for name, fate := range map[string]emulator.Fate{"refused": emulator.Fail("InvalidParameterValue"), "unanswered": emulator.LoseReply} {
			t.Run(fmt.Sprint(index, "-", action, "-", name), func(t *testing.T) {
				t.Parallel()

				r, picks, struck := newRig(t), nth(writes, index), atomic.Bool{}

				r.aws.Intercept(func(call emulator.Call) emulator.Fate {
					if !picks(call) {
						return emulator.Pass
					}

					// What the call made stays out of sight for nearly as long as AWS allows.
					if struck.Store(true); fate == emulator.LoseReply {
						r.aws.Lag(cloud.Lag - time.Second)
					}

					return fate
				})

				r.create()
				r.until("the step fails or the member runs", time.Hour, func() bool { return struck.Load() || r.owner("member").Spec.ProviderID != "" })
				r.setStage("member", v1alpha1.MemberVoting, true)
				r.until("the step fails", time.Hour, struck.Load)
				r.deleteAll()
				r.assertOneInstanceEach()
			})
		}
	}
}

func TestADuplicateOfALostReplyIsRemovedWhenItShows(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.aws.Lag(time.Minute)
	r.dieAfter(once("CreateVpc"))
	r.provisioned()
	r.pass(2 * cloud.Lag)

	require.Len(t, r.calls("CreateVpc"), 2)
	assert.Len(t, r.leftovers("vpc"), 1)
	assert.Contains(t, r.leftovers("vpc")[0], r.site().Status.VPCID)
	assert.Nil(t, store.Get[v1alpha1.EC2Cluster](r.api.Store, clusterName).Spec.Record.DoubtedAt)
}
