package survey

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyChangesThatBearOnADecisionWakeIt(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"}}
	node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}

	restarted, refused, beating, cordoned := pod.DeepCopy(), pod.DeepCopy(), node.DeepCopy(), node.DeepCopy()
	restarted.ResourceVersion, restarted.Status.ContainerStatuses = "2", []corev1.ContainerStatus{{RestartCount: 1}}
	refused.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	beating.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
	cordoned.Spec.Unschedulable = true

	refusedAgain := refused.DeepCopy()
	refusedAgain.Status.Conditions[0].Message = "0/9 nodes are available"

	for name, given := range map[string]struct {
		before, after metav1.Object
		want          time.Duration
	}{
		"a container restarts":   {pod, restarted, 0},
		"a kubelet's heartbeat":  {node, beating, 0},
		"a pod is refused":       {pod, refused, batchDelay},
		"a pod is refused again": {refused, refusedAgain, 0},
		"a pod goes":             {pod, nil, lazyDelay},
		"a Node is cordoned":     {node, cordoned, nodeDelay},
	} {
		before, beforeErr := trim(given.before)
		after, afterErr := trim(given.after)
		require.NoError(t, beforeErr)
		require.NoError(t, afterErr)

		wait, matters := Urgency(before, after)
		assert.Equal(t, given.want, map[bool]time.Duration{true: wait}[matters], name)
	}
}
