// Package herald makes events of the changes that an operator would want to find afterwards. Routine progress makes none.
//
// It only watches, so nothing depends on it, and what changes while no server leads is not told.
package herald

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"hostler.dev/hostler/internal/reconcile"
)

// maxNote is the API's limit, in bytes.
const maxNote = 1024

// news is one event.
type news struct {
	warning         bool
	reason, message string
}

// AddTo has a manager tell the news.
func AddTo(controllers manager.Manager) error {
	return errors.Join(follow(controllers, ofHost), follow(controllers, ofControlPlane), follow(controllers, ofConfig), follow(controllers, ofSnapshot))
}

func follow[T any, P reconcile.Object[T]](controllers manager.Manager, compare func(before, after P) []news) error {
	recorder := controllers.GetEventRecorder("hostler")

	tell := func(old, current any) {
		before, _ := old.(P)
		after, _ := current.(P)

		for _, each := range compare(before, after) {
			kind := map[bool]string{false: corev1.EventTypeNormal, true: corev1.EventTypeWarning}[each.warning]
			recorder.Eventf(after, nil, kind, each.reason, each.reason, "%s", strings.ToValidUTF8(each.message[:min(len(each.message), maxNote)], ""))
		}
	}

	return controllers.Add(manager.RunnableFunc(func(ctx context.Context) error {
		informer, err := controllers.GetCache().GetInformer(ctx, P(new(T)))
		if err == nil {
			_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: tell})
		}

		return err
	}))
}
