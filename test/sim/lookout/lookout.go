// Package lookout models the watches through which the autoscaler sees workload clusters.
package lookout

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/autoscale/survey"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// Lookout is the autoscale.Surveyor of one server process. A view lags, and stands still while its cluster is out of reach.
type Lookout struct {
	Loop    *timeline.Loop
	Process *timeline.Process
	Fleet   *fleet.Fleet

	watches     []*watch
	frozenUntil time.Duration
}

type watch struct {
	*Lookout

	name     types.NamespacedName
	source   []byte
	endpoint string
	wake     func(time.Duration)
	refresh  *timeline.Routine

	cluster *fleet.Cluster
	view    *packing.Cluster
	// behindSince is when the first change happened that the view lacks. It is zero for none.
	behindSince time.Duration
}

// Look implements autoscale.Surveyor.
func (l *Lookout) Look(_ context.Context, name types.NamespacedName, kubeconfig *corev1.Secret, wake func(time.Duration)) (*packing.Cluster, error) {
	source := kubeconfig.Data[secret.KubeconfigDataName]

	for _, running := range l.watches {
		if running.name == name && bytes.Equal(running.source, source) {
			if running.cluster != nil {
				running.cluster.SurveyedAt = cmp.Or(running.behindSince, l.Loop.Elapsed())
			}

			return running.view, nil
		}
	}

	config, err := workload.Config(kubeconfig)
	if err != nil {
		return nil, err
	}

	fresh := &watch{Lookout: l, name: name, source: source, wake: wake}
	fresh.endpoint, _, _ = strings.Cut(strings.TrimPrefix(config.Host, "https://"), ":")
	fresh.refresh = l.Process.Alarm(fresh.catchUp)
	fresh.refresh.Wake(l.Loop.Upto(2 * time.Second))

	l.Forget(name)
	l.watches = append(l.watches, fresh)

	return nil, nil
}

// Forget implements autoscale.Surveyor.
func (l *Lookout) Forget(name types.NamespacedName) {
	l.watches = slices.DeleteFunc(l.watches, func(running *watch) bool { return running.name == name })
}

// Notice is told when a cluster, or the way to it, may have changed.
func (l *Lookout) Notice(cluster *fleet.Cluster) {
	for _, running := range l.watches {
		if running.name.Name == cluster.Name {
			running.behindSince = cmp.Or(running.behindSince, l.Loop.Elapsed())
			running.refresh.Wake(l.Loop.Upto(3 * time.Second))
		}
	}
}

// Freeze holds all views still for a time, in place of any earlier such time.
func (l *Lookout) Freeze(duration time.Duration) {
	l.frozenUntil = l.Loop.Elapsed() + duration

	for _, running := range l.watches {
		running.refresh.Wake(duration)
	}
}

func (w *watch) catchUp() {
	if left := w.frozenUntil - w.Loop.Elapsed(); left > 0 {
		w.refresh.Wake(left)

		return
	}

	reached, _ := w.Fleet.Reach(w.endpoint)
	if reached == nil || !slices.Contains(w.watches, w) {
		return
	}

	before := w.view
	w.cluster, w.view, w.behindSince = reached, reached.View(), 0

	if before == nil {
		w.wake(0)

		return
	}

	tell(before.Nodes, w.view.Nodes, w.wake)
	tell(before.Pods, w.view.Pods, w.wake)
	tell(before.Budgets, w.view.Budgets, w.wake)
}

// tell wakes for each object that differs, as soon as the product says.
func tell[P interface {
	comparable
	metav1.Object
}](before, after []P, wake func(time.Duration)) {
	urge := func(wait time.Duration, matters bool) {
		if matters {
			wake(wait)
		}
	}

	gone := slices.Clone(before)

	for _, object := range after {
		index := slices.IndexFunc(gone, func(old P) bool { return old.GetUID() == object.GetUID() })
		if index < 0 {
			urge(survey.Urgency(nil, object))

			continue
		}

		if gone[index] != object {
			urge(survey.Urgency(gone[index], object))
		}

		gone = slices.Delete(gone, index, index+1)
	}

	for _, object := range gone {
		urge(survey.Urgency(object, nil))
	}
}
