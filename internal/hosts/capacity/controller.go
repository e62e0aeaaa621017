// Package capacity publishes on each HostMachineTemplate what its machines will have. The Kubernetes
// cluster-autoscaler needs that to scale a pool from zero.
package capacity

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles HostMachineTemplates.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "capacity" }

type bearing struct {
	Labels                 map[string]string
	Declared, Architecture string
	CPUs, Memory, Disk     int64
}

func bearingOf(host *v1alpha1.Host) bearing {
	facts := host.Status.Facts

	return bearing{host.Labels, host.Annotations[v1alpha1.CapacityAnnotation], facts.Architecture, facts.CPUs, facts.Memory.Value(), facts.Disk.Value()}
}

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.HostMachineTemplate{}),
		reconcile.On(func(ctx context.Context, host *v1alpha1.Host) reconcile.Requests {
			return reconcile.Listed(ctx, c.Client, &v1alpha1.HostMachineTemplateList{}, client.InNamespace(host.Namespace))
		}, reconcile.ChangesOf(bearingOf)),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	template, err := reconcile.Find[v1alpha1.HostMachineTemplate](ctx, c.Client, request.Namespace, request.Name)
	if template == nil || reconcile.Deleting(template) || reconcile.Paused(nil, template) {
		return reconcile.Finish(0, err)
	}

	var hosts v1alpha1.HostList
	if err := c.Client.List(ctx, &hosts, client.InNamespace(template.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Finish(0, err)
	}

	return reconcile.Finish(0, reconcile.PatchStatus(ctx, c.Client, template, func(template *v1alpha1.HostMachineTemplate) {
		template.Status = Least(template.Spec.Template.Spec.HostSelector, hosts.Items)
	}))
}

// Least returns what every selected host has. Claimed hosts count too, so that the answer does not change with each claim.
func Least(selected metav1.LabelSelector, hosts []v1alpha1.Host) (status v1alpha1.MachineTemplateStatus) {
	selector, err := metav1.LabelSelectorAsSelector(&selected)
	if err != nil {
		return status
	}

	var matching []*v1alpha1.Host

	for i := range hosts {
		if host := &hosts[i]; host.Status.Facts.CPUs > 0 && !host.IsInstance() && selector.Matches(labels.Set(host.Labels)) {
			matching = append(matching, host)
		}
	}

	return nodeshape.Least(matching)
}
