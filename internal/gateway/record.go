package gateway

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// record stores a report. The first of a session also says that the host is connected, in the same
// write, so that nobody sees a connected host with the facts of an earlier boot.
func (s *session) record(ctx context.Context, report report, first bool) error {
	// The log goes first: whoever reads of a failure may ask for it next.
	if report.Log != nil {
		if err := s.recordLog(ctx, report.GetLog(), first); err != nil {
			return err
		}
	}

	return s.retry(ctx, func() error {
		if !first && !s.holds(s.host) {
			return errSuperseded
		}

		if hardware := hardwareOf(report.GetHardware()); first && hardware != nil {
			if !sameMachine(s.host.Spec.Hardware, hardware) {
				return cloneRefusal(s.host)
			}

			if err := reconcile.Patch(ctx, s.Client, s.host, func(host *v1alpha1.Host) { host.Spec.Hardware = hardware }); err != nil {
				return err
			}
		}

		return reconcile.PatchStatus(ctx, s.Client, s.host, func(host *v1alpha1.Host) {
			report.applyTo(&host.Status)

			if first {
				host.Status.Connection = &v1alpha1.Connection{Gateway: s.id, Session: s.seat.id}
				reconcile.SetCondition(&host.Status.Conditions, v1alpha1.ConnectedCondition, reconcile.Wait{}, 0)
				meta.RemoveStatusCondition(&host.Status.Conditions, v1alpha1.UniqueCondition)
			}
		})
	})
}

// recordLoss marks the host lost, unless another session has it by now. If the write fails, the
// next sweep makes it.
func (s *session) recordLoss(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	_ = s.retry(ctx, func() error {
		if !s.holds(s.host) {
			return nil
		}

		return s.markLost(ctx, s.host)
	})
}

func (g *Gateway) markLost(ctx context.Context, host *v1alpha1.Host) error {
	lost := reconcile.Waitf("Lost", "The agent is not connected. "+
		"Check that the host is up, that hostler-agent.service runs, and that it can reach %s.", g.Address.URL)

	err := reconcile.PatchStatus(ctx, g.Client, host, func(host *v1alpha1.Host) {
		host.Status.Connection = nil
		reconcile.SetCondition(&host.Status.Conditions, v1alpha1.ConnectedCondition, lost, 0)
	})
	if err == nil {
		log.FromContext(ctx).Info("Host lost", "namespace", host.Namespace, "host", host.Name)
	}

	return err
}

// retry repeats a write on a fresh copy of the Host for as long as others get in first.
func (s *session) retry(ctx context.Context, write func() error) error {
	for {
		if err := write(); !reconcile.IsStale(err) {
			return err
		}

		if err := s.refresh(ctx); err != nil {
			return err
		}
	}
}

func (s *session) recordLog(ctx context.Context, text string, first bool) error {
	stored := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.host.Namespace, Name: s.host.LogName(),
			Labels: map[string]string{v1alpha1.HostIDLabel: s.host.Spec.ID},
		},
	}
	before := stored.DeepCopy()
	stored.Data = map[string]string{v1alpha1.LogKey: text}

	// The first report of a session usually repeats what is stored. A later one has a log only if that has changed.
	if first {
		found, err := reconcile.Find[corev1.ConfigMap](ctx, s.Live, stored.Namespace, stored.Name)
		if s.logged = found != nil; err != nil || text == ptr.Deref(found, corev1.ConfigMap{}).Data[v1alpha1.LogKey] {
			return err
		}
	}

	if s.logged {
		if err := s.Client.Patch(ctx, stored.DeepCopy(), client.MergeFrom(before)); !apierrors.IsNotFound(err) {
			return err
		}
	}

	s.logged = true

	if err := controllerutil.SetOwnerReference(s.host, stored, s.Client.Scheme()); err != nil {
		return err
	}

	if err := s.Client.Create(ctx, stored); !apierrors.IsAlreadyExists(err) {
		return err
	}

	return s.recordLog(ctx, text, false)
}
