package region

import (
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"hostler.dev/hostler/test/sim/timeline"
)

// drainTime is how long a target keeps its connections after it was taken out.
const drainTime = 30 * time.Second

// target is an instance's place in a target group, whose ARN is the name of its balancer.
type target struct {
	group    string
	draining bool
	// change is its first health check, or the end of its drain.
	change *timeline.Process
}

// IsTarget reports whether a balancer may have connections to the instance.
func (i *Instance) IsTarget() bool { return i.target.group != "" }

func (r *Region) register(request *elb.RegisterTargetsInput) (*elb.RegisterTargetsOutput, error) {
	instance, group := r.Instance(*request.Targets[0].Id), *request.TargetGroupArn
	if !r.knows(instance) || !instance.Running() {
		return nil, refusal(Register, "InvalidTarget")
	}

	if !instance.IsTarget() || instance.target.draining {
		r.OnAct(Act{Action: Register, Instance: instance})
		r.loop.Logf(actor, "%s enters %s", instance.ID, group)
		r.retarget(instance, target{group: group}, r.loop.Between(10*time.Second, time.Minute), func() { instance.Host.SetBalancer(group) })
	}

	return &elb.RegisterTargetsOutput{}, nil
}

func (r *Region) deregister(request *elb.DeregisterTargetsInput) (*elb.DeregisterTargetsOutput, error) {
	instance := r.Instance(*request.Targets[0].Id)
	if !r.knows(instance) {
		return nil, refusal(Deregister, "InvalidTarget")
	}

	if instance.IsTarget() && !instance.target.draining {
		r.OnAct(Act{Action: Deregister, Instance: instance})
		r.loop.Logf(actor, "%s leaves %s", instance.ID, instance.target.group)
		instance.Host.SetBalancer("")
		r.retarget(instance, target{group: instance.target.group, draining: true}, drainTime, func() { instance.target = target{} })
	}

	return &elb.DeregisterTargetsOutput{}, nil
}

func (r *Region) retarget(instance *Instance, next target, delay time.Duration, then func()) {
	if earlier := instance.target.change; earlier != nil {
		earlier.Kill()
	}

	next.change = r.loop.NewProcess()
	next.change.After(delay, then)
	instance.target = next
}

func (r *Region) targetHealth(request *elb.DescribeTargetHealthInput) (*elb.DescribeTargetHealthOutput, error) {
	var found elb.DescribeTargetHealthOutput

	for _, instance := range r.Instances {
		if instance.target.group == *request.TargetGroupArn && instance.Live() {
			found.TargetHealthDescriptions = append(found.TargetHealthDescriptions, types.TargetHealthDescription{
				Target: &types.TargetDescription{Id: &instance.ID}, TargetHealth: &types.TargetHealth{State: instance.health()},
			})
		}
	}

	return &found, nil
}

func (i *Instance) health() types.TargetHealthStateEnum {
	switch {
	case i.target.draining:
		return types.TargetHealthStateEnumDraining
	case !i.Running():
		return types.TargetHealthStateEnumUnused
	case i.Host.Balancer() == "":
		return types.TargetHealthStateEnumInitial
	case i.Host.Serves():
		return types.TargetHealthStateEnumHealthy
	default:
		return types.TargetHealthStateEnumUnhealthy
	}
}
