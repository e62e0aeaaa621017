package stale_test

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// agents stand in for those of a world's hosts: they report each order as done, and note who ran kubeadm.
type agents struct {
	lock sync.Mutex
	// inits and joins are claim IDs, in the order in which kubeadm began.
	inits, joins []string
	// holdInit keeps each init from ending.
	holdInit bool
}

func (w world) runAgents(holdInit bool) *agents {
	all := &agents{holdInit: holdInit}

	var running sync.WaitGroup

	running.Go(func() {
		for ctx := w.t.Context(); ctx.Err() == nil; <-time.After(tick) {
			var hosts v1alpha1.HostList

			// What fails here is done in the next round.
			_ = api.List(ctx, &hosts, client.InNamespace(w.namespace))

			for i := range hosts.Items {
				_ = all.follow(ctx, &hosts.Items[i])
			}
		}
	})
	w.t.Cleanup(running.Wait)

	return all
}

func (a *agents) follow(ctx context.Context, host *v1alpha1.Host) error {
	secret, err := reconcile.Find[corev1.Secret](ctx, api, host.Namespace, host.AssignmentName())
	if secret == nil {
		return err
	}

	var assignment wire.Assignment
	if err := proto.Unmarshal(secret.Data[v1alpha1.ValueKey], &assignment); err != nil {
		return err
	}

	return reconcile.PatchStatus(ctx, api, host, func(host *v1alpha1.Host) {
		node, status := assignment.GetNode(), &host.Status

		switch {
		case node == nil:
			status.Work, status.ReleasedClaimID = nil, assignment.GetRelease().GetClaimId()
		case status.Work == nil:
			status.Work = &v1alpha1.Work{ClaimID: node.GetClaimId(), Phase: v1alpha1.WorkInstalled}
		case status.Work.Phase != v1alpha1.WorkBootstrapped && node.GetBootstrap() != nil:
			status.Work.Phase = a.kubeadm(node.GetBootstrap())
		}

		if order := node.GetConfig(); order != nil {
			status.Config = &v1alpha1.ConfigReport{
				ClaimID: node.GetClaimId(), OrderID: order.GetId(), State: v1alpha1.ConfigDone, Current: order.GetRevision(), Desired: order.GetRevision(),
			}
		}
	})
}

func (a *agents) kubeadm(order *wire.Bootstrap) v1alpha1.WorkPhase {
	a.lock.Lock()
	defer a.lock.Unlock()

	runs := &a.joins
	if order.GetAction() == wire.Bootstrap_ACTION_INIT {
		runs = &a.inits
	}

	if !slices.Contains(*runs, order.GetClaimId()) {
		*runs = append(*runs, order.GetClaimId())
	}

	if runs == &a.inits && a.holdInit {
		return v1alpha1.WorkBootstrapping
	}

	return v1alpha1.WorkBootstrapped
}

func (a *agents) runs() (inits, joins []string) {
	a.lock.Lock()
	defer a.lock.Unlock()

	return slices.Clone(a.inits), slices.Clone(a.joins)
}

func (a *agents) letInitEnd() {
	a.lock.Lock()
	defer a.lock.Unlock()

	a.holdInit = false
}
