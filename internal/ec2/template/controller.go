// Package template checks each EC2MachineTemplate against AWS, and publishes what its machines can be. Both autoscalers scale from
// zero by that, and commands make nothing else until they have its verdict.
package template

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
)

const recheck = 10 * time.Minute

// Controller reconciles EC2MachineTemplates.
type Controller struct {
	reconcile.Environment

	Accounts *cloud.Accounts
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "ec2-template" }

type siteBearing struct {
	Credentials v1alpha1.AWSCredentials
	Provisioned bool
	Layout      v1alpha1.EC2Layout
}

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	near := func(ctx context.Context, object client.Object) reconcile.Requests {
		return reconcile.Listed(ctx, c.Client, &v1alpha1.EC2MachineTemplateList{}, client.InNamespace(object.GetNamespace()))
	}

	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.EC2MachineTemplate{}, reconcile.ChangesOf(func(template *v1alpha1.EC2MachineTemplate) [3]string {
			return [3]string{
				strconv.FormatInt(template.Generation, 10), reconcile.OwningCluster(template), strconv.FormatBool(reconcile.Paused(nil, template)),
			}
		})),
		reconcile.OnAny(&clusterv1.Cluster{}, near, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.EC2Cluster{}, near, reconcile.ChangesOf(func(site *v1alpha1.EC2Cluster) siteBearing {
			return siteBearing{site.Spec.Credentials, site.Status.Initialization.Provisioned, site.Status.EC2Layout}
		})),
	}
}

// Reconcile makes one pass. Its own writes wake no other, so it reads the template past the cache: a stale status could look right.
func (c *Controller) Reconcile(ctx context.Context, key ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	template, err := reconcile.Find[v1alpha1.EC2MachineTemplate](ctx, c.Live, key.Namespace, key.Name)
	if template == nil || reconcile.Deleting(template) {
		return reconcile.Finish(0, err)
	}

	request, err := placement.OfTemplate(ctx, c.Client, template)
	if err == nil && request.Site == nil && request.Settings.Region == "" {
		// A command makes the EC2Cluster a moment earlier, and takes the first verdict.
		request, err = placement.OfTemplate(ctx, c.Live, template)
	}

	if err != nil || reconcile.Paused(request.Cluster, template) {
		return reconcile.Finish(0, err)
	}

	var found *placement.Placement

	account, err := request.Open(ctx, c.Accounts, c.Live)
	if err == nil {
		found, err = request.Resolve(ctx, account, c.Accounts.Options)
	}

	wait := cloud.WaitOf(err)

	// A passing failure does not take a pool from the autoscaler.
	known := meta.FindStatusCondition(template.Status.Conditions, v1alpha1.UsableCondition)
	if err != nil && cloud.FaultOf(err).Done() && (wait.Done() || known != nil && known.ObservedGeneration == template.Generation) {
		return reconcile.Finish(0, err)
	}

	return cloud.Finish(recheck, err, reconcile.PatchStatus(ctx, c.Client, template, func(template *v1alpha1.EC2MachineTemplate) {
		if reconcile.SetCondition(&template.Status.Conditions, v1alpha1.UsableCondition, wait, template.Generation); err == nil {
			publish(template, account.Region, found)
		}
	}))
}

func publish(template *v1alpha1.EC2MachineTemplate, region v1alpha1.AWSRegion, found *placement.Placement) {
	status, market := &template.Status, template.Spec.Template.Spec.Market
	status.Region, status.Zones, status.InstanceTypes = region, found.Zones(), found.Types
	status.Spot = market == v1alpha1.SpotFirst || market == v1alpha1.SpotOnly

	hosts := make([]*v1alpha1.Host, len(found.Types))
	for i, shape := range found.Types {
		hosts[i] = nodeshape.Instance(shape.Name, &v1alpha1.Launch{InstanceType: shape})
	}

	status.MachineTemplateStatus = nodeshape.Least(hosts)
}
