// Package region models EC2 and its load balancers in one account and region. It is the truth about instances, and knows
// nothing of the management plane.
package region

import (
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Name and Account are those of the one place that there is.
const (
	Name    = "sim-test-1"
	Account = "000000000000"
)

// actor is AWS in the trace.
const actor = "aws"

// Region is all that the account has.
type Region struct {
	Instances []*Instance

	// Lag is asked, for each launch, how long all calls but RunInstances will deny that the instance exists.
	Lag func() time.Duration
	// Fate is asked once for each call.
	Fate func(Action) store.Fate
	// OnAct is told of each effect of a call, just before it has that.
	OnAct func(Act)
	// OnState is told when an instance has changed its state.
	OnState func(*Instance)

	loop *timeline.Loop
	// These end what lasts for a while.
	shortUntil  map[Offer]time.Duration
	deniedUntil map[Action]time.Duration
	fullUntil   time.Duration
	// refused has the client tokens for which a request was refused.
	refused map[string]bool
}

// Instance is one that was ever launched.
type Instance struct {
	Offer

	ID, Token, UserData string
	Tags                cloud.Tags
	State               types.InstanceStateName
	// Overtaken says that its request landed after AWS had refused a repeat of it.
	Overtaken bool
	// Disturbed says that it has been stopped or terminated, by whomever.
	Disturbed bool
	// Host is what has booted on it, or nil.
	Host *fleet.Host

	request, cause string
	// hiddenUntil is for its lag, and for the time that one listing takes. omitted says that the next listing is to lack it.
	hiddenUntil    time.Duration
	shown, omitted bool
	changedAt      time.Duration
	target         target
}

// Act is a call that takes effect.
type Act struct {
	Action   Action
	Instance *Instance
}

// New returns an empty account.
func New(loop *timeline.Loop) *Region {
	return &Region{
		loop: loop, shortUntil: map[Offer]time.Duration{}, deniedUntil: map[Action]time.Duration{}, refused: map[string]bool{},
		Lag: func() time.Duration { return 0 }, Fate: func(Action) store.Fate { return store.Succeeds },
		OnAct: func(Act) {}, OnState: func(*Instance) {},
	}
}

// Instance returns the instance of an ID, or nil.
func (r *Region) Instance(id string) *Instance {
	return r.find(func(instance *Instance) bool { return instance.ID == id })
}

// Under returns the instance that a host has booted on, or nil.
func (r *Region) Under(host *fleet.Host) *Instance {
	return r.find(func(instance *Instance) bool { return host != nil && instance.Host == host })
}

func (r *Region) find(wanted func(*Instance) bool) *Instance {
	if index := slices.IndexFunc(r.Instances, wanted); index >= 0 {
		return r.Instances[index]
	}

	return nil
}

// Live reports whether the instance runs, or could again.
func (i *Instance) Live() bool {
	return i.State != types.InstanceStateNameShuttingDown && i.State != types.InstanceStateNameTerminated
}

// Running reports whether the instance has power.
func (i *Instance) Running() bool { return i.State == types.InstanceStateNameRunning }

// Plant starts an instance for which the server has not asked.
func (r *Region) Plant(tags cloud.Tags) *Instance {
	instance := &Instance{Offer: Offer{Type: Small, Zone: Zones()[0]}, Tags: tags}
	r.add(instance)

	return instance
}

func (r *Region) add(instance *Instance) {
	instance.ID = fmt.Sprintf("i-%017x", len(r.Instances)+1)
	instance.hiddenUntil = r.loop.Elapsed() + r.Lag()
	r.Instances = append(r.Instances, instance)

	r.loop.Logf(actor, "launches %s for %s as %v, and shows it in %s", instance.ID, instance.Tags[cloud.NameTag], instance.Offer,
		(instance.hiddenUntil - r.loop.Elapsed()).Round(time.Second))
	r.pass(instance, types.InstanceStateNamePending, types.InstanceStateNameRunning)
}

// Stop shuts an instance down, and keeps it.
func (r *Region) Stop(instance *Instance) {
	if instance.Live() {
		instance.Disturbed, instance.cause = true, "Client.UserInitiatedShutdown"
		r.pass(instance, types.InstanceStateNameStopping, types.InstanceStateNameStopped)
	}
}

// Start boots an instance that is stopped.
func (r *Region) Start(instance *Instance) {
	if instance.State == types.InstanceStateNameStopped {
		r.pass(instance, types.InstanceStateNamePending, types.InstanceStateNameRunning)
	}
}

// Terminate ends an instance.
func (r *Region) Terminate(instance *Instance, cause string) {
	if instance.Live() {
		instance.Disturbed, instance.cause = true, cause
		r.pass(instance, types.InstanceStateNameShuttingDown, types.InstanceStateNameTerminated)
	}
}

// pass takes an instance through one state to another, unless something else comes between.
func (r *Region) pass(instance *Instance, through, to types.InstanceStateName) {
	r.setState(instance, through)

	r.loop.After(r.loop.Between(2*time.Second, 25*time.Second), func() {
		if instance.State == through {
			r.setState(instance, to)
		}
	})
}

func (r *Region) setState(instance *Instance, state types.InstanceStateName) {
	instance.State, instance.changedAt = state, r.loop.Elapsed()
	r.loop.Logf(actor, "%s is %s", instance.ID, state)
	r.OnState(instance)
}
