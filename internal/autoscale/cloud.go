package autoscale

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
)

// observeCloud finds what an EC2 pool has launched and can launch. The flaw is why it can launch nothing.
func (p *pass) observeCloud(ctx context.Context, pool *plan.Pool, setting fit.Setting) (flaw, err error) {
	pool.Cloud = &plan.Cloud{}

	for _, machine := range pool.Machines {
		own, err := reconcile.Find[v1alpha1.EC2Machine](ctx, p.Client, machine.Namespace, machine.Spec.InfrastructureRef.Name)

		// An instance that has enrolled has a launch. Without that its machine would not count as on its way, and the pool would grow again.
		if err == nil && (own == nil || own.Spec.Launch == nil) && !reconcile.Deleting(machine) && (machine.Host != nil || machine.Spec.ProviderID != "") {
			own, err = reconcile.Find[v1alpha1.EC2Machine](ctx, p.Live, machine.Namespace, machine.Spec.InfrastructureRef.Name)
		}

		if err != nil {
			return nil, err
		}

		if own == nil || own.Spec.Launch == nil {
			continue
		}

		// A Host that has just enrolled has no facts yet, so the launch speaks for it throughout.
		expected := nodeshape.Instance(machine.Name, own.Spec.Launch)
		if expected.Status.Connection = (&v1alpha1.Connection{}); machine.Host != nil {
			expected.Name = machine.Host.Name
		}

		machine.Launch, machine.Host = own.Spec.Launch, expected
	}

	spec := pool.Spec.Template.Spec

	template, err := reconcile.Find[v1alpha1.EC2MachineTemplate](ctx, p.Client, pool.Namespace, spec.InfrastructureRef.Name)
	if template == nil {
		return fmt.Errorf("its EC2MachineTemplate %s does not exist", spec.InfrastructureRef.Name), err
	}

	status := template.Status

	switch usable := meta.FindStatusCondition(status.Conditions, v1alpha1.UsableCondition); {
	case usable != nil && usable.Status != metav1.ConditionTrue:
		return fmt.Errorf("its EC2MachineTemplate %s is not usable (%s)", template.Name, usable.Message), nil
	case usable == nil || len(status.Zones) == 0:
		return fmt.Errorf("its EC2MachineTemplate %s has yet to be checked against AWS", template.Name), nil
	}

	pool.Cloud = &plan.Cloud{Region: status.Region, Spot: status.Spot, Zones: slices.DeleteFunc(slices.Clone(status.Zones), func(zone string) bool {
		return spec.FailureDomain != "" && zone != spec.FailureDomain
	})}

	for _, shape := range status.InstanceTypes {
		name := v1alpha1.BundleName(spec.Version, shape.Architecture)
		if slices.ContainsFunc(setting.Bundles, func(bundle v1alpha1.Bundle) bool { return bundle.Name == name }) {
			pool.Cloud.Types = append(pool.Cloud.Types, shape)
		}
	}

	switch {
	case len(pool.Cloud.Types) == 0:
		return fmt.Errorf("the server has no bundle of %s for the architecture of its instance types", spec.Version), nil
	case len(pool.Cloud.Zones) == 0:
		return fmt.Errorf("it has no subnet in its failure domain, %s", spec.FailureDomain), nil
	default:
		return nil, nil
	}
}
