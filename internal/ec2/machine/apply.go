package machine

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

func (c *Controller) apply(ctx context.Context, s *Snapshot, decision Decision) error {
	switch action := decision.Action; {
	case action == Replace:
		log.FromContext(ctx).Info(string(action), "cause", decision.Wait.Message)
	case action != Hold && action != Intend && action != Send && action != Finalise:
		log.FromContext(ctx).Info(string(action), "instance", s.Own.Spec.InstanceID)
	}

	switch decision.Action {
	case Hold:
		return c.edit(ctx, s, func(own *v1alpha1.EC2Machine) { controllerutil.AddFinalizer(own, v1alpha1.Finalizer) })
	case Intend:
		return c.intend(ctx, s)
	case Send:
		return c.send(ctx, s)
	case Adopt:
		return c.record(ctx, s, s.Instance)
	case Forget:
		return c.forget(ctx, s)
	case Bind:
		return reconcile.Patch(ctx, c.Client, s.Host, func(host *v1alpha1.Host) { host.Spec.Claim.ProviderID = s.Own.Spec.ProviderID })
	case Retag:
		return c.retag(ctx, s)
	case Condemn:
		return reconcile.Patch(ctx, c.Client, s.Machine, func(machine *clusterv1.Machine) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.RemediateMachineAnnotation, condemnedByUs)
		})
	case Pardon:
		return reconcile.Patch(ctx, c.Client, s.Machine, func(machine *clusterv1.Machine) {
			delete(machine.Annotations, clusterv1.RemediateMachineAnnotation)
		})
	case Replace:
		return c.deleteMachine(ctx, s)
	case Terminate:
		return c.terminate(ctx, s)
	case Revoke:
		return c.revoke(ctx, s)
	default:
		return c.edit(ctx, s, func(own *v1alpha1.EC2Machine) { controllerutil.RemoveFinalizer(own, v1alpha1.Finalizer) })
	}
}

// edit does not lose a reply from AWS to Cluster API's writes, which come at just that time.
func (c *Controller) edit(ctx context.Context, s *Snapshot, change func(*v1alpha1.EC2Machine)) error {
	return reconcile.Insist(ctx, c.Environment, s.Own, func(own *v1alpha1.EC2Machine) int64 { return own.Generation }, change)
}

func (c *Controller) record(ctx context.Context, s *Snapshot, instance *cloud.Instance) error {
	return c.edit(ctx, s, func(own *v1alpha1.EC2Machine) {
		own.Spec.InstanceID, own.Spec.ProviderID = instance.ID, providerid.ForInstance(own.Spec.Launch.Zone, instance.ID)
	})
}

func (c *Controller) deleteMachine(ctx context.Context, s *Snapshot) error {
	if err := reconcile.Delete(ctx, c.Client, s.Machine); err != nil {
		return err
	}

	s.Machine.DeletionTimestamp = &metav1.Time{Time: s.Now}

	return nil
}

// terminate takes "not found" for no answer: the instance may be too new. Only the listing can tell that it is lost.
func (c *Controller) terminate(ctx context.Context, s *Snapshot) error {
	state, err := s.account.Terminate(ctx, s.Own.Spec.InstanceID)

	// A policy that goes by tags denies the call for an instance that AWS has forgotten.
	if s.lost() {
		err = cloud.Ignore(err, cloud.Denied)
	}

	if err = cloud.Ignore(err, cloud.Missing); err == nil {
		s.note.asked, s.note.ended = s.Now, state == types.InstanceStateNameTerminated
	}

	return err
}

func (c *Controller) revoke(ctx context.Context, s *Snapshot) error {
	err := reconcile.Delete(ctx, c.Client, s.Host)
	if err == nil {
		s.Host = nil
	}

	return err
}
