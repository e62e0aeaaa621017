package region

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hostler.dev/hostler/internal/ec2/cloud"
)

// remembered is how long an instance is still shown after it has been terminated.
const remembered = time.Hour

// The markets.
const (
	Spot     = "spot"
	OnDemand = "on-demand"
)

// Offer is a way to launch. In a shortage, what is empty stands for any.
type Offer struct{ Type, Zone, Market string }

// RunShort leaves AWS without capacity for a while.
func (r *Region) RunShort(of Offer, duration time.Duration) {
	r.loop.Logf("fault", "there is no capacity for %+v for %s", of, duration.Round(time.Second))
	r.shortUntil[of] = r.loop.Elapsed() + duration
}

// UseUpQuota has every launch refused for a while. The model checks that before it looks at a client token, as AWS may.
func (r *Region) UseUpQuota(duration time.Duration) {
	r.loop.Logf("fault", "the quota is used up for %s", duration.Round(time.Second))
	r.fullUntil = r.loop.Elapsed() + duration
}

func (r *Region) short(of Offer) bool {
	within := func(scope, value string) bool { return scope == "" || scope == value }

	for scope, until := range r.shortUntil {
		if r.loop.Elapsed() < until && within(scope.Type, of.Type) && within(scope.Zone, of.Zone) && within(scope.Market, of.Market) {
			return true
		}
	}

	return false
}

// Omit has the next listing lack an instance that has been shown before.
func (r *Region) Omit(instance *Instance) { instance.omitted = instance.shown }

// run knows a client token only in the zone where it was used, as EC2 does for a request that names a subnet.
func (r *Region) run(request *ec2.RunInstancesInput) (*ec2.RunInstancesOutput, error) {
	encoded, err := json.Marshal(request)
	r.loop.Fail(err)

	token, offer := *request.ClientToken, Offer{Type: string(request.InstanceType), Zone: zoneOf(*request.SubnetId), Market: OnDemand}
	if request.InstanceMarketOptions != nil {
		offer.Market = Spot
	}

	instance := r.find(func(earlier *Instance) bool { return earlier.Token == token && earlier.Zone == offer.Zone })

	switch {
	case r.loop.Elapsed() < r.fullUntil:
		return nil, refusal(Run, "VcpuLimitExceeded")
	case instance != nil && instance.request != string(encoded):
		return nil, refusal(Run, "IdempotentParameterMismatch")
	case instance != nil:
		r.loop.Logf(actor, "answers a repeated launch with %s", instance.ID)
		r.OnAct(Act{Action: Replay, Instance: instance})
	case r.short(offer):
		return nil, refusal(Run, "InsufficientInstanceCapacity")
	default:
		instance = &Instance{
			Offer: offer, Token: token, UserData: *request.UserData, Tags: cloud.TagsOf(request.TagSpecifications[0].Tags),
			Overtaken: r.refused[token], request: string(encoded),
		}

		r.OnAct(Act{Action: Run, Instance: instance})
		r.add(instance)
	}

	return &ec2.RunInstancesOutput{Instances: []types.Instance{instance.object()}}, nil
}

func (r *Region) describe(request *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	var found []types.Instance

	for _, instance := range r.Instances {
		if instance.omitted {
			// A listing asks again, by ID, for what it has missed.
			instance.omitted, instance.hiddenUntil = false, r.loop.Elapsed()+time.Second
			r.loop.Logf("fault", "a listing omits %s", instance.ID)
		}

		if r.knows(instance) && !slices.ContainsFunc(request.Filters, instance.fails) {
			found, instance.shown = append(found, instance.object()), true
		}
	}

	return &ec2.DescribeInstancesOutput{Reservations: []types.Reservation{{Instances: found}}}, nil
}

func (r *Region) knows(instance *Instance) bool {
	now := r.loop.Elapsed()

	return instance != nil && now >= instance.hiddenUntil && (instance.State != types.InstanceStateNameTerminated || now-instance.changedAt < remembered)
}

func (i *Instance) fails(filter types.Filter) bool {
	if key, isTag := strings.CutPrefix(*filter.Name, "tag:"); isTag {
		return !slices.Contains(filter.Values, i.Tags[key])
	}

	if *filter.Name != "instance-id" {
		panic("the simulator has no filter " + *filter.Name)
	}

	return !slices.Contains(filter.Values, i.ID)
}

func (r *Region) terminate(request *ec2.TerminateInstancesInput) (*ec2.TerminateInstancesOutput, error) {
	instance := r.Instance(request.InstanceIds[0])
	if !r.knows(instance) {
		return nil, refusal(Terminate, "InvalidInstanceID.NotFound")
	}

	if instance.Live() {
		r.OnAct(Act{Action: Terminate, Instance: instance})
		r.Terminate(instance, "Client.UserInitiatedShutdown")
	}

	return &ec2.TerminateInstancesOutput{TerminatingInstances: []types.InstanceStateChange{{CurrentState: instance.object().State}}}, nil
}

func (i *Instance) object() types.Instance {
	object := types.Instance{
		InstanceId: &i.ID, Placement: &types.Placement{AvailabilityZone: &i.Zone}, State: &types.InstanceState{Name: i.State},
		StateReason: &types.StateReason{Message: new(i.cause)}, Tags: make([]types.Tag, 0, len(i.Tags)),
	}

	for key, value := range i.Tags {
		object.Tags = append(object.Tags, types.Tag{Key: &key, Value: &value})
	}

	return object
}
