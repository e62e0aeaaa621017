package aws_test

import (
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// targetState is empty for a machine that is not registered.
func (r *rig) targetState(name string) string {
	health := must(r.aws.ELB().DescribeTargetHealth(r.t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &r.site().Status.TargetGroupARN}))

	for _, target := range health.TargetHealthDescriptions {
		if *target.Target.Id == r.machine(name).Spec.InstanceID {
			return string(target.TargetHealth.State)
		}
	}

	return ""
}

func (r *rig) marked(name string) bool {
	_, marked := r.owner(name).Annotations[v1alpha1.BalancedAnnotation]

	return marked
}

func TestAMemberEntersWhenCommittedAndLeavesOnlyForAHealthySuccessor(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()

	for _, name := range []string{"old", "new"} {
		r.addMachine(name, onSite(), clusterv1.MachineControlPlaneLabel)
		r.running(name)
		r.setStage(name, v1alpha1.MemberJoining, false)
	}

	r.pass(aLook)
	assert.Empty(t, r.calls("RegisterTargets"), "an init that is not committed never serves")

	r.setStage("old", v1alpha1.MemberVoting, true)
	r.pass(time.Minute)
	assert.Equal(t, []string{"healthy", ""}, []string{r.targetState("old"), r.targetState("new")})

	r.held = true
	r.aws.Unhealthy(r.machine("new").Spec.InstanceID)
	r.setStage("new", v1alpha1.MemberVoting, true)
	r.api.Delete(r.owner("old"))
	r.setStage("old", v1alpha1.MemberLeaving, true)
	r.pass(aLook)
	assert.Equal(t, "healthy", r.targetState("old"), "it is all that the balancer has")

	r.aws.Unhealthy()
	r.until("it is told to leave", 2*time.Minute, func() bool { return len(r.calls("DeregisterTargets")) > 0 })
	r.pass(110 * time.Second)
	assert.Equal(t, "draining", r.targetState("old"))
	assert.True(t, r.marked("old"), "the ControlPlane keeps it running meanwhile")

	r.until("its mark is gone", 2*time.Minute, func() bool { return !r.marked("old") })
	assert.Equal(t, []string{"", "healthy"}, []string{r.targetState("old"), r.targetState("new")})
}

func TestTheOnlyTargetCanDialItsOwnBalancer(t *testing.T) {
	t.Parallel()

	r := newRig(t)
	r.provisioned()

	attributes := map[string]string{}
	input := &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &r.site().Status.TargetGroupARN}

	for _, attribute := range must(r.aws.ELB().DescribeTargetGroupAttributes(t.Context(), input)).Attributes {
		attributes[*attribute.Key] = *attribute.Value
	}

	assert.Equal(t, "false", attributes["preserve_client_ip.enabled"])
}
