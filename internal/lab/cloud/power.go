package cloud

import (
	"errors"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

// changeInstances starts, stops or terminates all of a batch, or none of it.
func (q *request) changeInstances() (*etree.Element, error) {
	ids := q.Form.List("InstanceId")
	if len(ids) == 0 {
		return nil, query.Refuse("InvalidParameterCombination", "No instances specified")
	}

	for _, id := range ids {
		if err := q.checkChange(id); err != nil {
			return nil, err
		}
	}

	change := map[string]func(*instance) error{"StartInstances": q.start, "StopInstances": q.stop, "TerminateInstances": q.terminate}[q.Action]

	root, _ := query.NewReply(q.Call)
	set := root.CreateElement("instancesSet")

	for _, id := range ids {
		instance, item := q.instances[id], set.CreateElement("item")
		query.Set(item, "instanceId", id)
		describeState(item.CreateElement("previousState"), instance.state)

		if err := change(instance); err != nil {
			return nil, err
		}

		describeState(item.CreateElement("currentState"), instance.state)
	}

	return root, nil
}

func (q *request) checkChange(id string) error {
	instance := q.instances[id]
	if instance == nil {
		return query.Refuse("InvalidInstanceID.Malformed", "Invalid id: \""+id+"\"")
	}

	if q.Action == "TerminateInstances" {
		return nil
	}

	busy := map[string]state{"StartInstances": stopping, "StopInstances": pending}[q.Action]
	if instance.state == busy || instance.state == shuttingDown || instance.state == terminated {
		return query.Refuse("IncorrectInstanceState", "The instance '"+id+"' is "+string(instance.state))
	}

	return nil
}

func (r *region) start(instance *instance) error {
	if instance.state != stopped {
		return nil
	}

	instance.reason = ""
	r.pass(instance.resource, pending, r.Durations.Boot, running)

	return r.power(instance, true)
}

func (r *region) stop(instance *instance) error {
	if instance.state != running {
		return nil
	}

	instance.reason = "Client.UserInitiatedShutdown"
	r.pass(instance.resource, stopping, r.Durations.Shutdown, stopped)

	return r.power(instance, false)
}

func (r *region) terminate(instance *instance) error {
	if instance.state == shuttingDown || instance.state == terminated {
		return nil
	}

	instance.state, instance.reason = shuttingDown, "Client.UserInitiatedShutdown"

	r.after(r.Durations.Shutdown, instance.resource, func() error {
		r.end(instance.resource, terminated)

		// The address is freed only now, when no target group has it any more.
		err := r.tellMoto("TerminateInstances", instance.id)
		if instance.hosted() {
			err = errors.Join(err, r.Site.Remove(instance.id))
		}

		return err
	})

	return r.power(instance, false)
}

func (r *region) power(instance *instance, on bool) error {
	if !instance.hosted() {
		return nil
	}

	return r.Site.Power(instance.id, on)
}

func (r *region) tellMoto(action, id string) error {
	_, err := r.moto.Ask(query.EC2, action, query.Form{"InstanceId.1": id})

	return err
}

// followHosts notices the hosts that were turned off or on behind AWS's back.
func (r *region) followHosts() {
	for _, instance := range r.instances {
		switch {
		case !instance.hosted():
		case instance.state == running && !r.Site.IsOn(instance.id):
			instance.state, instance.reason = stopped, "Client.InstanceInitiatedShutdown"
		case instance.state == stopped && r.Site.IsOn(instance.id):
			instance.state, instance.reason = running, ""
		}
	}
}
