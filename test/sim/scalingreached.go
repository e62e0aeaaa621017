package sim

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
)

const (
	scaledBesideRollout = "a pool is rescaled during a rollout"
	fellBack            = "the pool with the lower priority grows"
	nodeVacated         = "a node with pods is removed"
)

// scalingMilestones are mostly the reasons of the autoscaler's events.
func scalingMilestones() []string {
	milestones := []string{scaledBesideRollout, fellBack, nodeVacated}
	for _, reason := range []string{"ScaledUp", "ScaledDown", "ScaleDownCalledOff", "RegistrationFailed"} {
		milestones = append(milestones, toldPool(reason))
	}

	return milestones
}

func toldPool(reason string) string { return "a pool gets the event " + reason }

func (w *World) countScalingWrite(change store.Change) {
	if change.Actor != invariant.Autoscaler {
		return
	}

	switch object := change.After.(type) {
	case *corev1.Event:
		w.Reached.add(toldPool(object.Reason))

		if settings := store.Get[v1alpha1.NodeConfigPool](w.Store, object.InvolvedObject.Name); settings != nil && len(settings.Spec.Rollout.Updates) > 0 {
			w.Reached.add(scaledBesideRollout)
		}

		if object.Reason == "ScaledUp" && strings.HasSuffix(object.InvolvedObject.Name, Fallback) && len(w.clusters[0].scaled) > 1 {
			w.Reached.add(fellBack)
		}
	case *clusterv1.Machine:
		if cluster := w.scalerOf(object); cluster != nil && deleting(object) && slices.ContainsFunc(cluster.Running().Pods, func(pod *fleet.Pod) bool {
			return pod.Node != nil && pod.Node.ProviderID == object.Spec.ProviderID
		}) {
			w.Reached.add(nodeVacated)
		}
	}
}
