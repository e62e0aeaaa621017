package autoscale

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/autoscale/plan"
)

const (
	component = "hostler-autoscaler"
	// maxEventStem leaves room for a suffix in an Event's name.
	maxEventStem = 200
)

// news is an event for a pool.
type news struct {
	pool                       *plan.Pool
	eventType, reason, message string
}

func (c *change) tell(eventType, reason, format string, arguments ...any) {
	c.news = append(c.news, news{pool: c.Pool, eventType: eventType, reason: reason, message: fmt.Sprintf(format, arguments...)})
}

func (p *pass) event(about corev1.ObjectReference, suffix, eventType, reason, message string) *corev1.Event {
	now := metav1.NewTime(p.Now)
	stem := strings.TrimRight(about.Name[:min(len(about.Name), maxEventStem)], ".-")

	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: about.Namespace, Name: stem + "." + suffix},
		InvolvedObject: about, Type: eventType, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: component}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}

// tellPools logs too. An event that cannot be stored is not tried again.
func (p *pass) tellPools(ctx context.Context, all []news) {
	for _, told := range all {
		about := corev1.ObjectReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: "MachineDeployment", Namespace: told.pool.Namespace, Name: told.pool.Name, UID: told.pool.UID,
		}

		log.FromContext(ctx).Info(told.message, "pool", told.pool.Name)

		if err := p.Client.Create(ctx, p.event(about, p.NewID(), told.eventType, told.reason, told.message)); err != nil {
			log.FromContext(ctx).Info("Cannot store an event", "error", err)
		}
	}
}

// telling is what the server remembers of one cluster's notices.
type telling struct {
	// told names the events of those that still hold.
	told sets.Set[string]
	// owed are those of a growth that have yet to be told. Only the decision that grows makes them.
	owed []plan.Notice
}

// tellPods tells each pod each thing once. An event is named by what it says, so a server that has forgotten makes no second one.
func (p *pass) tellPods(ctx context.Context) error {
	key := client.ObjectKeyFromObject(p.cluster)
	remembered, _ := p.told.Load(key)
	before, _ := remembered.(telling)
	notices, told := slices.Concat(before.owed, p.decided.Notices), before.told

	defer func() {
		settled := func(notice plan.Notice) bool { return !notice.Helped || told.Has(nameOf(notice)) }
		p.told.Store(key, telling{told: told, owed: slices.DeleteFunc(notices, settled)})
	}()

	if p.Cluster == nil || p.Doubt == unreachable {
		return nil
	}

	var writes []func() error

	told = sets.New[string]()

	for _, notice := range notices {
		pod, eventType, reason := notice.Pod, corev1.EventTypeWarning, "NotTriggerScaleUp"
		if notice.Helped {
			eventType, reason = corev1.EventTypeNormal, "TriggeredScaleUp"
		}

		name := nameOf(notice)
		if before.told.Has(name) {
			told.Insert(name)

			continue
		}

		writes = append(writes, func() error {
			api, err := p.connect(ctx)
			if err != nil {
				return err
			}

			about := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
			_, err = api.CoreV1().Events(pod.Namespace).Create(ctx, p.event(about, name, eventType, reason, notice.Message), metav1.CreateOptions{})

			// A refusal would be the same the next time.
			if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) {
				return err
			}

			told.Insert(name)

			return nil
		})
	}

	return p.writeSome(writes)
}

func nameOf(notice plan.Notice) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(string(notice.Pod.UID)+notice.Message)))
}
