package machine

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	defaultEnrolWithin = 20 * time.Minute
	// startGrace lets instances that booted while the server was down reach it, unless their own deadline is shorter.
	startGrace = 2 * time.Minute
	// relaunchAfter keeps instances that die as they start, as for a KMS key that they may not use, from being launched in a tight loop.
	relaunchAfter = 2 * time.Minute
	// askAgainAfter is when a request to terminate that shows no effect is repeated.
	askAgainAfter = 30 * time.Second

	// condemnedByUs is the value of Cluster API's annotation when it is ours to take back.
	condemnedByUs = "its instance is stopped"
)

// Action is one step, in the words of the log.
type Action string

// The actions.
const (
	None Action = ""
	// Hold comes first, so that the deletion of a machine that waits still reaches its Machine.
	Hold      Action = "Holding the machine"
	Intend    Action = "Choosing what to launch"
	Send      Action = "Launching an instance"
	Adopt     Action = "Found the instance of an earlier request"
	Forget    Action = "Giving up a launch of which nothing came"
	Bind      Action = "The instance has enrolled"
	Retag     Action = "Bringing the instance's tags in line"
	Condemn   Action = "Asking for the repair of a stopped member"
	Pardon    Action = "The member's instance runs again"
	Replace   Action = "Deleting the Machine"
	Terminate Action = "Terminating the instance"
	Revoke    Action = "Removing the instance's Host"
	Finalise  Action = "The machine is gone"
)

// Decision is the next action, or else what the machine waits for. With Replace, Wait is the cause.
type Decision struct {
	Action Action
	Wait   reconcile.Wait
}

// Decide chooses the next step.
func Decide(s *Snapshot) Decision {
	own := s.Own

	switch {
	case reconcile.Paused(s.Cluster, own):
		return Decision{Wait: reconcile.Pause}
	case reconcile.Deleting(own):
		return decideDeletion(s)
	case s.copied():
		return waitFor("InvalidSpec", "This is a copy of %s. Make it again without id, launch, instanceID and providerID.", own.Spec.Launch.Object)
	case !controllerutil.ContainsFinalizer(own, v1alpha1.Finalizer):
		return Decision{Action: Hold}
	case own.Spec.Launch != nil && own.Spec.InstanceID == "":
		return settleLaunch(s)
	case s.Machine == nil || s.Cluster == nil:
		return Decision{Wait: reconcile.NoMachine(v1alpha1.EC2MachineKind)}
	case own.Spec.InstanceID != "":
		return decideInstance(s)
	case reconcile.Deleting(s.Machine) || reconcile.Deleting(s.Cluster):
		return waitFor("Deleting", "The Machine or its Cluster is being deleted.")
	case reconcile.RefersTo(s.Cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind) && (s.Site == nil || !s.Site.Status.Initialization.Provisioned):
		return waitFor("WaitingForInfrastructure", "The instance is launched once the EC2Cluster %s is ready.", s.Cluster.Spec.InfrastructureRef.Name)
	default:
		return Decision{Action: Intend}
	}
}

// settleLaunch finds out what came of a launch, also for a machine that is to go: only the same request can say so at once.
func settleLaunch(s *Snapshot) Decision {
	switch {
	case s.Instance != nil:
		return Decision{Action: Adopt}
	case s.account == nil:
		return Decision{Wait: s.waitOf(s.Blind)}
	case s.note.refusal != nil && s.Listing != nil && s.Listing.At.Sub(s.note.refusedSince) >= cloud.Lag:
		return Decision{Action: Forget}
	default:
		return Decision{Action: Send}
	}
}

func decideInstance(s *Snapshot) Decision {
	condemned := s.Machine.Annotations[clusterv1.RemediateMachineAnnotation] == condemnedByUs

	switch {
	case s.ended() || s.Instance != nil && s.Instance.Stopped():
		return decideLoss(s)
	case s.Instance != nil && condemned && !reconcile.Deleting(s.Machine):
		return Decision{Action: Pardon}
	case s.Host != nil && !s.bound() && s.Host.Status.Facts.Architecture != "":
		return Decision{Action: Bind}
	case s.Instance != nil && !s.tagged && (!s.retagging().None() || s.tagKeysDiffer()):
		return Decision{Action: Retag}
	case !s.enrolled():
		return awaitEnrolment(s)
	case s.Host == nil || s.Host.Spec.Claim.Release || s.Host.Spec.Claim.Quarantine:
		return waitFor(v1alpha1.HostGoneReason,
			"The Host of %s was removed or released. Delete the Machine, which terminates the instance.", s.Own.Spec.InstanceID)
	}

	lost := meta.FindStatusCondition(s.Host.Status.Conditions, v1alpha1.ConnectedCondition)
	// Of these, only the label outlasts a move.
	isNode := s.Host.ClaimPhase() == v1alpha1.WorkBootstrapped || s.Machine.Status.NodeRef.IsDefined() || joined(s.Machine)
	silent := s.Host.Status.Connection == nil && !isNode

	// A member's join is the ControlPlane's to give up, since it may have reached etcd.
	if since := s.Host.CreationTimestamp; silent && !reconcile.IsControlPlane(s.Machine) {
		if lost != nil {
			since = lost.LastTransitionTime
		}

		if s.overdue(since.Time) {
			return s.replace(reconcile.Waitf(v1alpha1.InstanceLostReason, "The agent on %s went away before it had joined.", s.Own.Spec.InstanceID))
		}
	}

	// A node does not need AWS's API either, so the EC2Cluster and the template are where a fault with that shows.
	return Decision{Wait: reconcile.Progress(s.Host)}
}

func awaitEnrolment(s *Snapshot) Decision {
	id, launch := s.Own.Spec.InstanceID, s.Own.Spec.Launch

	if s.overdue(launch.At.Time) {
		return s.replace(reconcile.Waitf(v1alpha1.InstanceLostReason, "%s did not reach the server within %s. "+
			"Check its route there, and its console's output.", id, s.enrolWithin()))
	}

	return waitFor("Booting", "%s (%s in %s) is starting, and has yet to reach the server.", id, launch.InstanceType.Name, launch.Zone)
}

// decideLoss leaves a member that has joined to the ControlPlane, which alone knows whether etcd can spare it.
func decideLoss(s *Snapshot) Decision {
	cause := reconcile.Waitf(v1alpha1.InstanceLostReason, "AWS has not known %s for %s.", s.Own.Spec.InstanceID, cloud.Lag)
	if !s.lost() {
		cause.Message = s.Instance.ID + " is " + string(s.Instance.State) + ". " + cmp.Or(s.Instance.Cause, "AWS gives no cause") + "."
	}

	_, condemned := s.Machine.Annotations[clusterv1.RemediateMachineAnnotation]
	member := reconcile.IsControlPlane(s.Machine) && s.Machine.Spec.ProviderID != ""

	switch {
	case !s.ended() && s.Host != nil && s.Host.Spec.Maintenance != nil:
		return waitFor("Maintenance", "%s is stopped for maintenance.", s.Instance.ID)
	case s.ended() && s.Host != nil && member:
		return Decision{Action: Revoke}
	case s.ended() && member:
		return Decision{Wait: cause}
	case member && !condemned && !reconcile.Deleting(s.Machine) && joined(s.Machine):
		return Decision{Action: Condemn}
	case member && joined(s.Machine), !s.enrolled() && s.Now.Sub(s.Own.Spec.Launch.At.Time) < min(relaunchAfter, s.enrolWithin()):
		return Decision{Wait: cause}
	default:
		return s.replace(cause)
	}
}

func (s *Snapshot) replace(cause reconcile.Wait) Decision {
	if reconcile.Deleting(s.Machine) {
		return Decision{Wait: cause}
	}

	return Decision{Action: Replace, Wait: cause}
}

func decideDeletion(s *Snapshot) Decision {
	spec := s.Own.Spec

	// One that AWS no longer shows is told to terminate all the same.
	gone := s.note.ended || s.lost() && !s.note.asked.IsZero() || s.Instance != nil && s.Instance.State == types.InstanceStateNameTerminated

	switch {
	case !controllerutil.ContainsFinalizer(s.Own, v1alpha1.Finalizer):
		return waitFor("Deleting", "Hostler has finished with this machine.")
	case s.Machine != nil && !reconcile.Deleting(s.Machine):
		return s.replace(reconcile.Waitf("Deleting", "Its EC2Machine was deleted."))
	case spec.Launch == nil || s.copied():
		return Decision{Action: Finalise}
	case spec.InstanceID == "":
		return settleLaunch(s)
	case s.Machine != nil && !reconcile.PastHooks(s.Machine):
		return waitFor("WaitingForHooks", "The instance is terminated once the Machine %s has passed its drain and its deletion hooks.", s.Machine.Name)
	case gone && s.Host != nil:
		return Decision{Action: Revoke}
	case gone:
		return Decision{Action: Finalise}
	case s.account == nil:
		return Decision{Wait: s.waitOf(s.Blind)}
	case s.note.asked.IsZero() || !s.ended() && s.Now.Sub(s.note.asked) >= askAgainAfter:
		return Decision{Action: Terminate}
	default:
		return Decision{Wait: cmp.Or(cloud.FaultOf(s.Blind), reconcile.Waitf("Terminating", "%s is being terminated.", spec.InstanceID))}
	}
}

func (s *Snapshot) enrolWithin() time.Duration {
	return cmp.Or(time.Duration(s.Own.Spec.EnrolWithinSeconds)*time.Second, defaultEnrolWithin)
}

func (s *Snapshot) overdue(since time.Time) bool {
	return s.Now.Sub(since) >= s.enrolWithin() && s.Now.Sub(s.Started) >= min(startGrace, s.enrolWithin())
}

func waitFor(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}
