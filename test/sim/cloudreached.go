package sim

import (
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/balancer"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/machine"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
)

const (
	instanceHung = "an instance never boots"
	instanceDied = "an instance dies before it enrols"
	replayed     = "a repeated launch finds its instance"
	overtaken    = "a launch lands after its repeat was refused"
	swept        = "an instance without a machine is swept"
	burst        = "an autoscaled pool grows on EC2"
	secondChoice = "a machine launches as its second choice"
	emptied      = "a cluster's deletion terminates an instance"
)

// cloudMilestones take in what the controllers log.
func cloudMilestones() []string {
	milestones := []string{
		instanceHung, instanceDied, replayed, overtaken, swept, burst, secondChoice, emptied,
		string(machine.Adopt), string(machine.Replace), string(machine.Condemn), string(balancer.Deregister), string(balancer.Unmark),
	}

	for _, fate := range callFates {
		milestones = append(milestones, called(fate))
	}

	return milestones
}

func called(fate store.Fate) string { return "a call to AWS " + string(fate) }

func (w *World) countCall(act region.Act) {
	switch own := store.Get[v1alpha1.EC2Machine](w.Store, act.Instance.Tags[cloud.NameTag]); {
	case act.Action == region.Replay:
		w.Reached.add(replayed)
	case act.Action == region.Run && act.Instance.Overtaken:
		w.Reached.add(overtaken)
	case act.Action == region.Run && own != nil && own.Spec.Market == v1alpha1.SpotFirst && act.Instance.Market == region.OnDemand:
		w.Reached.add(secondChoice)
	case act.Action != region.Terminate:
	case own == nil || own.Spec.InstanceID != act.Instance.ID:
		w.Reached.add(swept)
	case w.clusterOf(own).Deleted:
		w.Reached.add(emptied)
	}
}

func (w *World) countCloudWrite(change store.Change) {
	event, _ := change.After.(*corev1.Event)
	if event != nil && change.Actor == invariant.Autoscaler && event.Reason == "ScaledUp" && event.InvolvedObject.Name == w.clusters[0].Name+"-"+Burst {
		w.Reached.add(burst)
	}
}
