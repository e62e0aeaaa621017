// Package site makes, keeps and removes an EC2Cluster's network, security groups, load balancer and bastion.
//
// Each part is entered in the record before it is asked for, and is tagged by the request that makes it. Where AWS takes no
// client token, a repeat may make a duplicate: the record says which one counts, and the other is removed when it shows.
// An EC2Cluster goes only when nothing can show up any more.
package site

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/reconcile"
)

// settled is how long a change that somebody makes in AWS can go unnoticed.
const settled = 10 * time.Minute

// Controller reconciles EC2Clusters.
type Controller struct {
	reconcile.Environment

	Accounts *cloud.Accounts

	// absences holds one of them for each EC2Cluster, by its key.
	absences sync.Map
}

// absences has, by its ID, since when AWS has failed to show a part.
type absences map[string]time.Time

// pass is one reconciliation. After the first error its steps do nothing, so that they can be read as a list.
type pass struct {
	*Controller
	inventory

	now     time.Time
	site    *v1alpha1.EC2Cluster
	cluster *clusterv1.Cluster
	aws     *cloud.Account
	absent  absences

	// given are the subnets of a VPC that the user named.
	given  subnets
	layout v1alpha1.EC2Layout
	zones  []string
	// checked says that the settings were held against AWS, and flaw is what that found.
	checked bool
	flaw    error

	err     error
	pending []string
	// lingering says that something which is not wanted is still there, or may show.
	lingering bool
	// wait, if set, says more than pending does.
	wait reconcile.Wait
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "ec2-cluster" }

type bearing struct {
	Settings         v1alpha1.EC2ClusterSettings
	Owners           []metav1.OwnerReference
	Deleting, Paused bool
}

// Watches implements reconcile.Controller. No write of a pass wakes it, so a failure is never retried faster than its back-off.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.EC2Cluster{}, reconcile.ChangesOf(func(site *v1alpha1.EC2Cluster) bearing {
			return bearing{site.Spec.EC2ClusterSettings, site.OwnerReferences, reconcile.Deleting(site), reconcile.Paused(nil, site)}
		})),
		reconcile.On(func(_ context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
			return reconcile.Request(cluster.Namespace, reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind))
		}, reconcile.ChangesOf(func(cluster *clusterv1.Cluster) [2]bool {
			return [2]bool{reconcile.Deleting(cluster), reconcile.Paused(cluster, cluster)}
		})),
	}
}

// Reconcile makes one pass. Passes are rare and lead to calls that take no precondition, so it reads past the cache.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	site, err := reconcile.Find[v1alpha1.EC2Cluster](ctx, c.Live, request.Namespace, request.Name)
	if site == nil {
		c.absences.Delete(request.NamespacedName)

		return reconcile.Finish(0, err)
	}

	stored, _ := c.absences.LoadOrStore(request.NamespacedName, absences{})
	p := &pass{Controller: c, now: c.Clock.Now(), site: site}
	p.absent, _ = stored.(absences)

	if p.cluster, err = reconcile.ClusterOf(ctx, c.Live, site, v1alpha1.EC2ClusterKind); err != nil {
		return reconcile.Finish(0, err)
	}

	switch {
	case reconcile.Paused(p.cluster, site):
		p.wait = reconcile.Pause

		return reconcile.Finish(0, p.report(ctx))
	case reconcile.Deleting(site):
		if p.end(ctx) {
			return reconcile.Finish(0, p.err)
		}
	default:
		p.keep(ctx)
	}

	if reconcile.IsStale(p.err) {
		return reconcile.Finish(0, p.err)
	}

	reportErr := p.report(ctx)

	return cloud.Finish(p.nextLook(), p.err, reportErr)
}

func (p *pass) keep(ctx context.Context) {
	if p.copied() {
		p.err = cloud.Faultf("InvalidSpec", "This is a copy of %s. Make it again without record and controlPlaneEndpoint.", p.site.Spec.Record.Object)

		return
	}

	if p.aws, p.flaw = p.Accounts.Open(ctx, p.Live, placement.AccessOf(p.site)); p.flaw == nil {
		p.flaw = p.check(ctx)
	}

	switch p.checked, p.err = true, p.flaw; {
	case p.err != nil:
	case p.cluster == nil:
		p.wait = reconcile.Waitf("WaitingForCluster", "No Cluster refers to this EC2Cluster yet.")
	case reconcile.Deleting(p.cluster) && !p.site.Status.Initialization.Provisioned:
		p.wait = reconcile.Waitf("Deleting", "The Cluster is being deleted.")
	default:
		p.begin(ctx)
		p.survey(ctx)
		p.build(ctx)
	}
}

func (p *pass) build(ctx context.Context) {
	places := p.given
	if p.ownsVPC() {
		places = p.buildNetwork(ctx)
	}

	groups := p.buildGroups(ctx, places)
	p.buildBalancer(ctx, places, groups)
	p.buildBastion(ctx, places, groups)
	p.retag(ctx)
	p.removeSurplus(ctx)

	p.layout.VPCID, p.layout.SubnetIDs = places.vpc, places.private
	p.layout.NodeGroupIDs, p.layout.ControlPlaneGroupIDs = groups.node, groups.controlPlane
}

// copied reports whether the record is another object's, from whose YAML this one was made.
func (p *pass) copied() bool {
	return p.site.Spec.Record != nil && p.site.Spec.Record.Object != client.ObjectKeyFromObject(p.site).String()
}

func (p *pass) ownsVPC() bool { return p.site.Spec.Network.VPCID == "" }

// fail keeps the first error, and reports whether there is one. What is new may be "not found" for a while, which is no failure.
func (p *pass) fail(err error) bool {
	if failure, _ := errors.AsType[*cloud.Error](err); cloud.Is(err, cloud.Missing) && p.young() {
		p.pending = append(p.pending, failure.Action)
	} else if p.err == nil {
		p.err = err
	}

	return err != nil
}

// call makes a call to AWS whose answer does not matter, unless the pass has failed. To find it done already is success.
func call[I, O any](ctx context.Context, p *pass, action cloud.Call[I, O], input *I) bool {
	if p.err != nil {
		return false
	}

	_, err := action(ctx, input)

	return !p.fail(cloud.Ignore(err, cloud.Exists))
}

// ask makes a call to AWS, unless the pass has failed. It returns nil if there is no answer.
func ask[I, O any](ctx context.Context, p *pass, action cloud.Call[I, O], input *I) *O {
	if p.err != nil {
		return nil
	}

	output, err := action(ctx, input)
	if p.fail(err) {
		return nil
	}

	return output
}
