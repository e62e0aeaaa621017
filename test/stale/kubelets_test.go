package stale_test

import (
	"context"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
)

// brokenRole is that of a host which never becomes a Node.
const brokenRole = "broken"

// runKubelets stands in for all that lies between a claim and a Ready Node, and for the clean-up after a release.
func (w scaled) runKubelets() {
	var running sync.WaitGroup

	running.Go(func() {
		registered := map[string]bool{}

		// What fails here is done in the next round.
		for ctx := w.t.Context(); ctx.Err() == nil; <-time.After(slowTick) {
			var hosts v1alpha1.HostList

			_ = api.List(ctx, &hosts, client.InNamespace(w.namespace))

			for i := range hosts.Items {
				switch host, claim := &hosts.Items[i], hosts.Items[i].Spec.Claim; {
				case claim == nil || host.Status.Connection == nil:
				case claim.Release:
					_ = reconcile.PatchStatus(ctx, api, host, func(host *v1alpha1.Host) { host.Status.Work, host.Status.ReleasedClaimID = nil, claim.ID })
				case !registered[claim.ID] && host.Labels["role"] != brokenRole:
					registered[claim.ID] = join(ctx, host) == nil && register(ctx, host) == nil
				}
			}
		}
	})

	w.t.Cleanup(func() {
		running.Wait()
		assert.NoError(w.t, api.DeleteAllOf(context.WithoutCancel(w.t.Context()), &corev1.Node{}, client.MatchingLabels{"world": w.namespace}))
	})
}

// join lets the Machine become available, which a rollout waits for.
func join(ctx context.Context, host *v1alpha1.Host) error {
	err := reconcile.PatchStatus(ctx, api, host, func(host *v1alpha1.Host) {
		host.Status.Work = &v1alpha1.Work{ClaimID: host.Spec.Claim.ID, Phase: v1alpha1.WorkBootstrapped}
	})
	if err != nil || host.Labels["role"] == member {
		return err
	}

	bootstrap := &v1alpha1.NodeBootstrap{ObjectMeta: metav1.ObjectMeta{Namespace: host.Namespace, Name: host.Spec.Claim.MachineName}}
	patch := `{"status":{"dataSecretName":"none","initialization":{"dataSecretCreated":true}}}`

	return api.Status().Patch(ctx, bootstrap, client.RawPatch("application/merge-patch+json", []byte(patch)))
}

func register(ctx context.Context, host *v1alpha1.Host) error {
	capacity := nodeshape.Capacity(host)
	capacity[corev1.ResourcePods] = resource.MustParse("110")

	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: host.Name, Labels: map[string]string{"world": host.Namespace}},
		Spec:       corev1.NodeSpec{ProviderID: host.Spec.Claim.ProviderID},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse})
	}

	if err := api.Create(ctx, node); err != nil {
		return err
	}

	// Admission has tainted it as not ready, and no node controller runs to take that back.
	taints := `null`
	if host.Labels["role"] == member {
		taints = `[{"key":"node-role.kubernetes.io/control-plane","effect":"NoSchedule"}]`
	}

	return api.Patch(ctx, node, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"taints":`+taints+`}}`)))
}
