package cloud

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/internal/reconcile"
)

// How old a listing may be: when nothing is under way, and when something waits for an instance to change.
const (
	Settled = 20 * time.Second
	Eager   = 3 * time.Second
)

const (
	// soughtLife is how long an instance is asked for by its ID after the last pass that missed it.
	soughtLife = 2 * time.Minute
	// filterValues is the most that a filter takes.
	filterValues = 200
)

// Instance is what AWS last said of one.
type Instance struct {
	ID, Zone                      string
	State                         types.InstanceStateName
	Cause                         string
	PrivateAddress, PublicAddress string
	Tags                          Tags
}

// InstanceOf reads the SDK's form.
func InstanceOf(from types.Instance) *Instance {
	return &Instance{
		ID: aws.ToString(from.InstanceId), Zone: aws.ToString(ptr.Deref(from.Placement, types.Placement{}).AvailabilityZone),
		State: ptr.Deref(from.State, types.InstanceState{}).Name, Cause: aws.ToString(ptr.Deref(from.StateReason, types.StateReason{}).Message),
		PrivateAddress: aws.ToString(from.PrivateIpAddress), PublicAddress: aws.ToString(from.PublicIpAddress), Tags: TagsOf(from.Tags),
	}
}

// Ended reports whether the instance is terminated, or cannot be kept from it.
func (i *Instance) Ended() bool {
	return i.State == types.InstanceStateNameShuttingDown || i.State == types.InstanceStateNameTerminated
}

// Stopped reports whether the instance is off, or on its way there, and could be started again.
func (i *Instance) Stopped() bool {
	return i.State == types.InstanceStateNameStopping || i.State == types.InstanceStateNameStopped
}

// Listing is the installation's instances at one time. It is shared, and must not be changed.
type Listing struct {
	// At is when it was asked for.
	At        time.Time
	Instances map[string]*Instance
	// missing has, for each ID that was asked for in vain, the first listing of the unbroken run that lacked it.
	missing map[string]time.Time
}

// Lost reports whether AWS has denied knowing an instance for longer than it can lag.
func (l *Listing) Lost(id string) bool {
	since, missing := l.missing[id]

	return missing && l.At.Sub(since) >= Lag
}

// Launched returns the instance of a launch, or nil.
func (l *Listing) Launched(launchID string) *Instance {
	for _, instance := range l.Instances {
		if instance.Tags[LaunchTag] == launchID {
			return instance
		}
	}

	return nil
}

// fleet is the state behind List.
type fleet struct {
	listing *Listing
	busy    bool
	// failure is that of the last try, which is not repeated before retry.
	failure error
	retry   time.Time
	// sought has until when each instance that lacks the tags is asked for by its ID.
	sought map[string]time.Time
}

// List returns the instances that carry the installation's tag, and those with these IDs. All callers share one request.
// While that is under way the others get the older listing, and wait for nothing.
func (a *Account) List(ctx context.Context, maxAge time.Duration, ids ...string) (*Listing, error) {
	now := a.clock.Now()

	last, sought, ask, err := a.beginListing(now, maxAge, ids)
	if !ask {
		return last, err
	}

	listing, err := a.list(ctx, now, last, sought)

	a.mutex.Lock()
	defer a.mutex.Unlock()

	if a.fleet.busy, a.fleet.failure = false, err; err == nil {
		a.fleet.listing = listing
	} else if a.fleet.retry = a.clock.Now().Add(Eager); !FaultOf(err).Done() {
		a.fleet.retry = a.clock.Now().Add(faultLife)
	}

	return listing, err
}

func (a *Account) beginListing(now time.Time, maxAge time.Duration, ids []string) (last *Listing, sought []string, ask bool, err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()

	fleet := &a.fleet
	if last = fleet.listing; fleet.sought == nil {
		fleet.sought = map[string]time.Time{}
	}

	for _, id := range ids {
		if last == nil || last.Instances[id] == nil || last.Instances[id].Tags[InstallationTag] != a.installation {
			fleet.sought[id] = now.Add(soughtLife)
		}
	}

	switch {
	case last != nil && now.Sub(last.At) < maxAge:
		return last, nil, false, nil
	case fleet.failure != nil && (fleet.busy || now.Before(fleet.retry)):
		return nil, nil, false, fleet.failure
	case fleet.busy && (last == nil || now.Sub(last.At) > 2*Settled):
		return nil, nil, false, reconcile.ErrStale
	case fleet.busy:
		return last, nil, false, nil
	}

	fleet.busy = true
	maps.DeleteFunc(fleet.sought, func(_ string, until time.Time) bool { return now.After(until) })

	return last, slices.Sorted(maps.Keys(fleet.sought)), true, nil
}

func (a *Account) list(ctx context.Context, now time.Time, last *Listing, sought []string) (*Listing, error) {
	listing := &Listing{At: now, Instances: map[string]*Instance{}, missing: map[string]time.Time{}}
	found := func(id string) bool { return listing.Instances[id] != nil }

	add := func(filter types.Filter) error {
		instances, err := a.FindInstances(ctx, filter)
		for _, instance := range instances {
			listing.Instances[aws.ToString(instance.InstanceId)] = InstanceOf(instance)
		}

		return err
	}

	if err := add(Where("tag:"+InstallationTag, a.installation)); err != nil {
		return nil, err
	}

	for batch := range slices.Chunk(slices.DeleteFunc(slices.Clone(sought), found), filterValues) {
		if err := add(Where("instance-id", batch...)); err != nil {
			return nil, err
		}
	}

	for _, id := range slices.DeleteFunc(sought, found) {
		if listing.missing[id] = now; last != nil && !last.missing[id].IsZero() {
			listing.missing[id] = last.missing[id]
		}
	}

	return listing, nil
}

// Terminate returns the instance's state after the request. It takes one at a time, since one unknown ID fails a whole batch.
func (a *API) Terminate(ctx context.Context, id string) (types.InstanceStateName, error) {
	reply, err := a.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
	if err != nil {
		return "", err
	}

	if len(reply.TerminatingInstances) != 1 || reply.TerminatingInstances[0].CurrentState == nil {
		return "", errors.New("AWS did not say what became of the instance " + id)
	}

	return reply.TerminatingInstances[0].CurrentState.Name, nil
}
