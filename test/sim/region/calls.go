package region

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/sim/store"
)

// Action is a call, as an IAM policy spells it.
type Action string

// The actions that matter to instances. lookup stands for all that ask about what never changes.
const (
	Run        Action = "ec2:RunInstances"
	Describe   Action = "ec2:DescribeInstances"
	Terminate  Action = "ec2:TerminateInstances"
	Register   Action = "elasticloadbalancing:RegisterTargets"
	Deregister Action = "elasticloadbalancing:DeregisterTargets"
	health     Action = "elasticloadbalancing:DescribeTargetHealth"
	lookup     Action = "ec2:Describe*"
)

// Replay is no call of its own, but a Run that finds its instance there already.
const Replay Action = "a repeated ec2:RunInstances"

// Writes reports whether the action asks for a change.
func (a Action) Writes() bool { return !strings.Contains(string(a), ":Describe") }

// Throttled is the fate of a call that is still throttled after its last try.
const Throttled store.Fate = "is throttled"

const (
	// callTimeout is the real client's.
	callTimeout = 30 * time.Second
	// requestLife is how late a request lands at most.
	requestLife = time.Minute
)

// Dial is the cloud.Dialer. A call that is not modelled panics, which fails the run.
func (r *Region) Dial(context.Context, cloud.Login) (*cloud.API, error) {
	return &cloud.API{
		ID: Account,
		EC2: cloud.EC2{
			RunInstances:          call(r, Run, r.run),
			DescribeInstances:     call(r, Describe, r.describe),
			TerminateInstances:    call(r, Terminate, r.terminate),
			DescribeImages:        call(r, lookup, images),
			DescribeInstanceTypes: call(r, lookup, instanceTypes),
			DescribeSubnets:       call(r, lookup, subnets),
			DescribeRouteTables:   call(r, lookup, routeTables),
		},
		ELB: cloud.ELB{
			RegisterTargets:      call(r, Register, r.register),
			DeregisterTargets:    call(r, Deregister, r.deregister),
			DescribeTargetHealth: call(r, health, r.targetHealth),
		},
	}, nil
}

// Deny takes the permission for an action away for a while. AWS checks that before it looks at a client token.
func (r *Region) Deny(action Action, duration time.Duration) {
	r.loop.Logf("fault", "%s is denied for %s", action, duration.Round(time.Second))
	r.deniedUntil[action] = r.loop.Elapsed() + duration
}

// Allow gives every permission back.
func (r *Region) Allow() { clear(r.deniedUntil) }

func call[I, O any](r *Region, action Action, serve func(*I) (*O, error)) cloud.Call[I, O] {
	land := func(input *I) (output *O, err error) {
		if r.loop.Elapsed() < r.deniedUntil[action] {
			err = refusal(action, "UnauthorizedOperation")
		} else {
			output, err = serve(input)
		}

		if launch, is := any(input).(*ec2.RunInstancesInput); is && err != nil {
			r.refused[*launch.ClientToken] = true
		}

		if err != nil {
			r.loop.Logf(actor, "refuses %v", err)
		}

		return output, err
	}

	return func(_ context.Context, input *I) (*O, error) {
		fate, silence := r.Fate(action), &cloud.Error{Action: string(action), Message: "no answer from AWS"}
		if fate != store.Succeeds {
			r.loop.Logf("fault", "a call of %s %s", action, fate)
		}

		r.travel()

		switch fate {
		case Throttled:
			r.loop.Wait(r.loop.Upto(callTimeout))

			return nil, refusal(action, "RequestLimitExceeded")
		case store.Fails:
			return nil, silence
		case store.LandsLate:
			if action.Writes() {
				r.loop.After(r.loop.Between(5*time.Second, requestLife), func() { _, _ = land(input) })
			}

			return nil, silence
		case store.Crawls:
			r.loop.Wait(r.loop.Upto(callTimeout))
		default:
		}

		output, err := land(input)
		if r.travel(); fate == store.LosesReply {
			return nil, silence
		}

		return output, err
	}
}

func (r *Region) travel() { r.loop.Wait(r.loop.Between(20*time.Millisecond, 200*time.Millisecond)) }

func refusal(action Action, code string) error {
	return &cloud.Error{Action: string(action), Class: cloud.ClassOf(code, http.StatusBadRequest), Code: code, Message: "The model says so."}
}
