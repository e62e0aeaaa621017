package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

// Step is one of a machine's. Its tone is Good once it is done, and empty while it lies ahead. Its name has to suit all of these.
type Step struct {
	Name string `json:"name"`
	Tone Tone   `json:"tone,omitempty"`
	// At is when a step was done, or since when it is under way. It is zero where no object records that.
	At     time.Time `json:"at,omitzero"`
	Detail string    `json:"detail,omitempty"`
}

// history is what the API holds of one machine's past, so every replica tells the same. All pointers but machine may be nil.
type history struct {
	summary     overview.Machine
	machine     *clusterv1.Machine
	hostMachine *v1alpha1.HostMachine
	ec2Machine  *v1alpha1.EC2Machine
	bootstrap   *v1alpha1.NodeBootstrap
	host        *v1alpha1.Host
	member      *v1alpha1.Member
	update      *v1alpha1.NodeUpdate
}

func (h history) steps() []Step {
	steps := inOrder(slices.Concat([]Step{step("Create", true, h.machine.CreationTimestamp.Time)}, h.arriving()))

	if reconcile.Deleting(h.machine) {
		steps = append(slices.DeleteFunc(steps, func(step Step) bool { return step.Tone != Good }), inOrder(h.leaving())...)
	} else if h.member != nil && h.member.Stage == v1alpha1.MemberLeaving {
		steps = append(steps, Step{Name: "Leave etcd", At: h.member.Since.Time})
	} else if h.summary.State == overview.Upgrading && h.host != nil && h.host.Spec.Claim.Upgrade != nil {
		steps = append(steps, Step{Name: "Upgrade to " + h.host.Spec.Claim.Upgrade.Version})
	}

	// The first step that is not done is the one that the machine's state is about.
	if next := slices.IndexFunc(steps, func(step Step) bool { return step.Tone != Good }); next >= 0 {
		steps[next].Detail = h.summary.Detail

		if steps[next].Tone = machineTone(h.summary); steps[next].Tone == Good {
			steps[next].Tone = Busy
		}
	}

	if update := h.update; update != nil && h.host != nil {
		steps = append(steps, Step{
			Name: "Configure as " + configview.Short(update.Order.Revision), Tone: Busy, At: update.Since.Time,
			Detail: cmp.Or(configview.NodeOf(h.host).Detail(), strings.ToLower(string(update.Stage))),
		})
	}

	return steps
}

// foreign reports whether the machine's infrastructure is another provider's, of which only Cluster API's conditions tell.
func (h history) foreign() bool {
	return h.machine.Spec.InfrastructureRef.APIGroup != v1alpha1.GroupVersion.Group
}

func (h history) arriving() []Step {
	if !h.foreign() {
		return append(h.placement(), h.joining()...)
	}

	provided := since(h.machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition, metav1.ConditionTrue)
	ready := since(h.machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, metav1.ConditionTrue)

	return []Step{step("Provision", h.machine.Status.NodeRef.IsDefined() || !provided.IsZero(), provided), step("Become ready", !ready.IsZero(), ready)}
}

func (h history) placement() []Step {
	var launched, enrolled, claimed time.Time

	if h.host != nil {
		enrolled, claimed = h.host.CreationTimestamp.Time, since(h.host.Status.Conditions, v1alpha1.FreeCondition, metav1.ConditionFalse)
	}

	if h.machine.Spec.InfrastructureRef.Kind != v1alpha1.EC2MachineKind {
		return []Step{step("Claim a host", h.summary.Host != "", claimed)}
	}

	if h.ec2Machine != nil && h.ec2Machine.Spec.Launch != nil {
		launched = h.ec2Machine.Spec.Launch.At.Time
	}

	return []Step{step("Launch an instance", h.summary.Instance != nil, launched), step("Enrol the agent", h.host != nil, enrolled)}
}

func (h history) joining() []Step {
	var (
		phase           v1alpha1.WorkPhase
		cleared, joined time.Time
	)

	if h.host != nil {
		phase = h.host.ClaimPhase()
	}

	if h.bootstrap != nil {
		cleared = since(h.bootstrap.Status.Conditions, v1alpha1.ReadyCondition, metav1.ConditionTrue)
	}

	if h.hostMachine != nil {
		joined = since(h.hostMachine.Status.Conditions, v1alpha1.ReadyCondition, metav1.ConditionTrue)
	} else if h.ec2Machine != nil {
		joined = since(h.ec2Machine.Status.Conditions, v1alpha1.ReadyCondition, metav1.ConditionTrue)
	}

	steps := []Step{
		step("Install", phase == v1alpha1.WorkInstalled, time.Time{}),
		step("Wait to join", phase == v1alpha1.WorkBootstrapping, cleared),
		step("Join", phase == v1alpha1.WorkBootstrapped || h.machine.Status.NodeRef.IsDefined() && phase != v1alpha1.WorkBootstrapping, joined),
	}

	if member := h.member; member != nil && member.Stage != v1alpha1.MemberLeaving && member.Stage != v1alpha1.MemberRemoved {
		steps = append(steps, step("Vote in etcd", member.Stage == v1alpha1.MemberVoting, member.Since.Time))
	}

	conditions := h.machine.Status.Conditions
	ready := meta.IsStatusConditionTrue(conditions, clusterv1.MachineNodeReadyCondition) && h.summary.State != overview.NotReady

	// A Node can be ready while kubeadm still runs, or before its member votes.
	ready = ready && steps[len(steps)-1].Tone == Good

	return append(steps, step("Become ready", ready, since(conditions, clusterv1.MachineNodeReadyCondition, metav1.ConditionTrue)))
}

func (h history) leaving() []Step {
	var draining time.Time
	if deletion := h.machine.Status.Deletion; deletion != nil {
		draining = deletion.NodeDrainStartTime.Time
	}

	last, released := "Clean the host", h.host != nil && h.host.Spec.Claim.Release
	if h.ec2Machine != nil {
		last, released = "Terminate the instance", reconcile.Deleting(h.ec2Machine)
	} else if h.foreign() {
		last = "Remove"
	}

	steps := []Step{step("Start deleting", true, h.machine.DeletionTimestamp.Time)}
	if h.machine.Status.NodeRef.IsDefined() {
		steps = append(steps, step("Wait for a turn", !draining.IsZero(), draining), step("Drain", released, time.Time{}))
	}

	return append(steps, Step{Name: last})
}

func step(name string, done bool, at time.Time) Step {
	if !done {
		return Step{Name: name, At: at}
	}

	return Step{Name: name, Tone: Good, At: at}
}

// inOrder takes a step as done if a later one is. It drops the time of one that is not, and a time from before the first step.
func inOrder(steps []Step) []Step {
	for i := len(steps) - 1; i > 0; i-- {
		if steps[i].Tone == Good {
			steps[i-1].Tone = Good
		}

		if steps[i].Tone != Good || steps[i].At.Before(steps[0].At) {
			steps[i].At = time.Time{}
		}
	}

	return steps
}

// since returns when a condition took on a status, or zero if it has another.
func since(conditions []metav1.Condition, conditionType string, status metav1.ConditionStatus) time.Time {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil && condition.Status == status {
		return condition.LastTransitionTime.Time
	}

	return time.Time{}
}
