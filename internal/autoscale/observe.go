package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// observePools reads the cluster's pools and machines. That is all that a cluster without autoscaling costs.
func (p *pass) observePools(ctx context.Context) (err error) {
	var deployments clusterv1.MachineDeploymentList

	err = errors.Join(p.Client.List(ctx, &deployments, client.InNamespace(p.cluster.Namespace), client.UnsafeDisableDeepCopy), p.readSets(ctx, p.Client))
	if err != nil {
		return err
	}

	p.skipped = map[*plan.Pool]reconcile.Wait{}
	pools := map[string]*plan.Pool{}

	for i := range deployments.Items {
		if deployment := &deployments.Items[i]; deployment.Spec.ClusterName == p.cluster.Name && ours(deployment) {
			pools[deployment.Name] = p.poolOf(deployment)
			p.Pools = append(p.Pools, pools[deployment.Name])
		}
	}

	slices.SortFunc(p.Pools, func(a, b *plan.Pool) int { return strings.Compare(a.Name, b.Name) })

	p.Budget, err = disruption.Observe(ctx, p.Client, p.cluster)

	for _, machine := range p.Budget.Machines {
		if pool := pools[machine.Labels[clusterv1.MachineDeploymentNameLabel]]; pool != nil {
			pool.Machines = append(pool.Machines, &plan.Machine{Machine: machine, Pool: pool})
		} else {
			p.others = append(p.others, machine)
		}
	}

	return err
}

// ours leaves out the pools of other bootstrap providers too, since nothing says what their Nodes would be like.
func ours(pool *clusterv1.MachineDeployment) bool {
	machine := pool.Spec.Template.Spec
	stock := machine.Bootstrap.ConfigRef.IsDefined() && machine.Bootstrap.ConfigRef.APIGroup != v1alpha1.GroupVersion.Group

	return !stock && (reconcile.RefersTo(machine.InfrastructureRef, v1alpha1.HostMachineTemplateKind) || onEC2(pool))
}

func onEC2(pool *clusterv1.MachineDeployment) bool {
	return reconcile.RefersTo(pool.Spec.Template.Spec.InfrastructureRef, v1alpha1.EC2MachineTemplateKind)
}

func (p *pass) poolOf(deployment *clusterv1.MachineDeployment) *plan.Pool {
	record, recordErr := scaling.RecordOf(deployment)
	pool := &plan.Pool{MachineDeployment: deployment, Record: record, Rolling: rolling(deployment, p.sets[deployment.Name])}

	if !scaling.OptsIn(deployment) || reconcile.Deleting(deployment) || reconcile.Deleting(p.cluster) {
		return pool
	}

	policy, policyErr := scaling.PolicyOf(deployment)
	_, capacityErr := nodeshape.DeclaredCapacity(deployment.Annotations)

	switch fault := cmp.Or(recordErr, policyErr, capacityErr); {
	case scaling.Off(p.cluster):
		p.skipped[pool] = reconcile.Waitf("TurnedOff", "The Cluster's annotation %s leaves it to another autoscaler.", v1alpha1.AutoscalerAnnotation)
	case pool.Paused():
		p.skipped[pool] = reconcile.Pause
	case fault != nil:
		p.skipped[pool] = reconcile.Waitf("InvalidSettings", "The pool is not autoscaled: %v.", fault)
	default:
		pool.Policy = &policy
	}

	return pool
}

func (p *pass) scalesAnything() bool {
	return slices.ContainsFunc(p.Pools, func(pool *plan.Pool) bool { return pool.Policy != nil })
}

// observeSupply finds the hosts that the machines have and could have, and what their Nodes are made from.
func (p *pass) observeSupply(ctx context.Context) error {
	var deployments clusterv1.MachineDeploymentList

	setting, err := fit.Observe(ctx, p.Environment, p.cluster)
	hosts, hostsErr := p.readHosts(ctx)

	err = errors.Join(err, hostsErr, p.Client.List(ctx, &deployments, client.InNamespace(p.cluster.Namespace), client.UnsafeDisableDeepCopy))
	if err != nil {
		return err
	}

	promised, claimed := sets.New[string](), map[string]*v1alpha1.Host{}

	for i := range deployments.Items {
		if other := &deployments.Items[i]; other.Spec.ClusterName != p.cluster.Name {
			promised.Insert(wantedHosts(other)...)
		}
	}

	for _, pool := range p.Pools {
		promised.Delete(pool.Record.Hosts...)
	}

	for i := range hosts.Items {
		switch host, claim := &hosts.Items[i], hosts.Items[i].Spec.Claim; {
		case claim == nil && !promised.Has(host.Name):
			p.Free = append(p.Free, host)
		case claim != nil && claim.ClusterName == p.cluster.Name && !claim.Release && !claim.Quarantine:
			claimed[claim.MachineName] = host
		}
	}

	slices.SortFunc(p.Free, func(a, b *v1alpha1.Host) int { return strings.Compare(a.Name, b.Name) })

	for _, pool := range p.Pools {
		for _, machine := range pool.Machines {
			machine.Host = claimed[machine.Name]
			delete(claimed, machine.Name)
		}
	}

	for _, machine := range p.others {
		delete(claimed, machine.Name)
	}

	for _, pool := range p.Pools {
		for _, name := range pool.Record.Hosts {
			for _, host := range claimed {
				if host.Name == name {
					pool.Arriving = append(pool.Arriving, host)
				}
			}
		}

		err = errors.Join(err, p.observeTemplates(ctx, pool, setting))
	}

	return err
}

// observeTemplates takes a pool out of autoscaling if no machine can be made for it.
func (p *pass) observeTemplates(ctx context.Context, pool *plan.Pool, setting fit.Setting) error {
	spec, namespace := pool.Spec.Template.Spec, pool.Namespace
	bootstrapName := reconcile.NameIn(spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapTemplateKind)

	observeSupply := p.observeNeed
	if onEC2(pool.MachineDeployment) {
		observeSupply = p.observeCloud
	}

	flaw, supplyErr := observeSupply(ctx, pool, setting)
	bootstrap, bootstrapErr := reconcile.Find[v1alpha1.NodeBootstrapTemplate](ctx, p.Client, namespace, bootstrapName)
	settings, settingsErr := reconcile.Find[v1alpha1.NodeConfigPool](ctx, p.Client, namespace, pool.Name)
	config, configErr := reconcile.Find[v1alpha1.NodeConfigRevision](ctx, p.Client, namespace, arrivalRevision(settings))

	if err := errors.Join(supplyErr, bootstrapErr, settingsErr, configErr); err != nil {
		return err
	}

	if pool.Template.Pool = pool.MachineDeployment; config != nil {
		pool.Template.Fragments = config.Spec.Fragments
	}

	if bootstrap != nil {
		pool.Template.Bootstrap = bootstrap.Spec.Template.Spec
	} else {
		pool.Need, flaw = nil, fmt.Errorf("its NodeBootstrapTemplate %s does not exist", bootstrapName)
	}

	if flaw != nil && pool.Policy != nil {
		pool.Policy, p.skipped[pool] = nil, reconcile.Waitf("InvalidTemplate", "The pool is not autoscaled: %v.", flaw)
	}

	return nil
}

// observeNeed finds what a pool of own hosts can claim. The flaw is why it can claim none.
func (p *pass) observeNeed(ctx context.Context, pool *plan.Pool, setting fit.Setting) (flaw, err error) {
	spec := pool.Spec.Template.Spec

	template, err := reconcile.Find[v1alpha1.HostMachineTemplate](ctx, p.Client, pool.Namespace, spec.InfrastructureRef.Name)
	if template == nil {
		return fmt.Errorf("its HostMachineTemplate %s does not exist", spec.InfrastructureRef.Name), err
	}

	hostMachine := &v1alpha1.HostMachine{Spec: v1alpha1.HostMachineSpec{HostMachineSettings: template.Spec.Template.Spec}}

	need, flaw := setting.NeedOf(hostMachine, &clusterv1.Machine{ObjectMeta: pool.ObjectMeta, Spec: spec})
	if flaw == nil {
		pool.Need = &need
	}

	return flaw, nil
}

// arrivalRevision returns the configuration that a pool's new machines get.
func arrivalRevision(settings *v1alpha1.NodeConfigPool) string {
	if settings == nil {
		return ""
	}

	return settings.Spec.Rollout.ForNewMachines(settings.Spec.Paused)
}
