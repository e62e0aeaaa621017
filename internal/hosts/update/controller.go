// Package update has the agents take the server's own build of theirs, a few at a time.
package update

import (
	"context"
	"errors"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/agentbuild"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles all Hosts in one pass, since the limit is the installation's.
type Controller struct {
	reconcile.Environment

	// Builds are empty if no agent is to be updated.
	Builds agentbuild.Builds
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "agent-update" }

type bearing struct {
	Digest            string
	Ordered, Resting  bool
	Connected, Failed bool
}

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{reconcile.On(func(_ context.Context, host *v1alpha1.Host) reconcile.Requests {
		if host.Spec.AgentUpdate == nil && !outdated(host, c.Builds) {
			return nil
		}

		return reconcile.Request(v1alpha1.SystemNamespace, "agents")
	}, reconcile.ChangesOf(func(host *v1alpha1.Host) bearing {
		status := host.Status

		return bearing{status.Facts.AgentDigest, host.Spec.AgentUpdate != nil, atRest(host), status.Connection != nil, status.AgentFailure != nil}
	}))}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, _ ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	decided, err := c.decide(ctx, c.Client)

	// The cache may lack the last orders, or a failure.
	if err == nil && len(decided.order) > 0 {
		decided, err = c.decide(ctx, c.Live)
	}

	if err != nil {
		return reconcile.Finish(0, err)
	}

	for _, host := range decided.end {
		err = errors.Join(err, reconcile.Patch(ctx, c.Client, host.DeepCopy(), func(host *v1alpha1.Host) { host.Spec.AgentUpdate = nil }))
	}

	for _, host := range decided.order {
		build := c.Builds[host.Status.Facts.Architecture]
		log.FromContext(ctx).Info("Updating an agent", "namespace", host.Namespace, "host", host.Name)

		err = errors.Join(err, reconcile.Patch(ctx, c.Client, host.DeepCopy(), func(host *v1alpha1.Host) {
			host.Spec.AgentUpdate = &v1alpha1.AgentUpdate{Digest: build.Digest, Size: build.Size}
		}))
	}

	// The end of a pause wakes no pass.
	if decided.waiting {
		return reconcile.Finish(reconcile.MaxBackOff, err)
	}

	return reconcile.Finish(0, err)
}

func (c *Controller) decide(ctx context.Context, reader client.Reader) (decision, error) {
	var hosts v1alpha1.HostList
	if err := reader.List(ctx, &hosts, client.UnsafeDisableDeepCopy); err != nil {
		return decision{}, err
	}

	return decide(hosts.Items, c.Builds, func(host *v1alpha1.Host) bool {
		if host.Spec.Claim == nil {
			return reconcile.Paused(nil, host)
		}

		cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, host.Namespace, host.Spec.Claim.ClusterName)

		return err != nil || reconcile.Paused(cluster, host)
	}), nil
}
