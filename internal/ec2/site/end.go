package site

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/reconcile"
)

// end takes the next steps of a deletion, and reports whether the EC2Cluster has been let go.
func (p *pass) end(ctx context.Context) bool {
	if p.mayHaveMade() && !p.tearDown(ctx) {
		return false
	}

	p.edit(ctx, func(site *v1alpha1.EC2Cluster) { controllerutil.RemoveFinalizer(site, v1alpha1.Finalizer) })

	return true
}

// mayHaveMade is false where credentials never worked, so that those hold nothing up. A cluster that had an endpoint may have made things itself.
func (p *pass) mayHaveMade() bool {
	record := p.record()

	return record != nil && !p.copied() && (len(record.Parts) > 0 || record.DoubtedAt != nil || p.site.Spec.ControlPlaneEndpoint.IsValid())
}

func (p *pass) tearDown(ctx context.Context) bool {
	if p.wait, p.err = p.awaitUsers(ctx); p.err != nil || !p.wait.Done() {
		return false
	}

	if p.aws, p.err = p.Accounts.Open(ctx, p.Live, placement.AccessOf(p.site)); p.err != nil {
		return false
	}

	p.survey(ctx)
	p.surveyServices(ctx)

	if p.err != nil {
		return false
	}

	if left := p.remove(ctx, func(resource) bool { return true }); len(left) > 0 {
		p.wait = p.describe(ctx, left)

		return false
	}

	if !p.dropDoubts(ctx, func(string) bool { return true }) {
		p.wait = reconcile.Waitf("Deleting", "All that AWS shows is deleted. The reply to a request was lost, "+
			"and what that made may take up to %s to show.", cloud.Lag)
	}

	return p.err == nil && p.wait.Done()
}

// awaitUsers keeps the network for as long as anything runs in it.
func (p *pass) awaitUsers(ctx context.Context) (reconcile.Wait, error) {
	if p.cluster != nil && !reconcile.Deleting(p.cluster) {
		return reconcile.Waitf("ClusterRemains", "The Cluster %s runs in this network, which goes only with it.", p.cluster.Name), nil
	}

	var machines v1alpha1.EC2MachineList

	err := p.Live.List(ctx, &machines, reconcile.InCluster(p.site.Namespace, reconcile.OwningCluster(p.site))...)
	if len(machines.Items) > 0 {
		return reconcile.Waitf("Deleting", "The network goes once the EC2Machine %s has.", machines.Items[0].Name), nil
	}

	return reconcile.Wait{}, err
}

func (p *pass) describe(ctx context.Context, left []leftover) reconcile.Wait {
	var names, blocked []string

	for _, one := range left {
		if names = append(names, one.name); one.refusal != nil {
			blocked = append(blocked, one.name)
		}
	}

	if len(blocked) == 0 {
		return reconcile.Waitf("Deleting", "AWS is deleting the %s.", reconcile.Names(names))
	}

	strangers := p.strangers(ctx)
	if len(strangers) == 0 {
		return reconcile.Waitf("Deleting", "AWS says that something still uses the %s. That usually passes within minutes.", reconcile.Names(blocked))
	}

	return reconcile.Waitf("Blocked", "The %s cannot go. These are in the way, and are left alone since they are not tagged as the cluster's:\n* %s",
		reconcile.Names(blocked), strings.Join(strangers[:min(len(strangers), 10)], "\n* "))
}
