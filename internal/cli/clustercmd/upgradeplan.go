package clustercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/upgrade"
	"hostler.dev/hostler/internal/versions"
)

// upgradePlan holds the pools that are to get a version, and have not got there yet.
type upgradePlan struct {
	*upgrade.State

	version      string
	controlPlane bool
	pools        []*clusterv1.MachineDeployment
}

// planUpgrade makes every check that the server would, so that no pool is changed before another is refused.
func planUpgrade(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster, version, only string) (*upgradePlan, error) {
	state, err := upgrade.Observe(ctx, reader, cluster)
	if state == nil || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("the cluster has not started yet; see `hostler cluster show %s`", cluster.Name))
	}

	plan := &upgradePlan{State: state}
	if plan.version, err = bundle.ParseVersion(cmp.Or(version, state.ControlPlane.Spec.Version)); err != nil {
		return nil, err
	}

	if err := plan.choose(only); err != nil || !plan.controlPlane && len(plan.pools) == 0 {
		return plan, err
	}

	var (
		bundles v1alpha1.BundleList
		wait    reconcile.Wait
	)

	// Who may not list them learns of a missing one from the server.
	if err := reader.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace)); err == nil {
		state.Bundles = bundles.Items
		wait = state.CheckBundles(plan.version, slices.DeleteFunc(slices.Clone(state.Nodes), func(node upgrade.Node) bool {
			return !plan.controlPlane && !slices.Contains(plan.pools, state.PoolOf(node.Machine))
		}))
	} else if !apierrors.IsForbidden(err) {
		return nil, err
	}

	// An upgrade that is under way may itself be why the control plane is not healthy.
	if record := state.ControlPlane.Spec.Upgrade; record == nil || !record.Started {
		wait = cmp.Or(wait, state.CheckHealth())
	}

	if reconcile.Paused(cluster, cluster) {
		wait = reconcile.Pause
	}

	if !wait.Done() {
		return nil, errors.New(wait.Message)
	}

	return plan, nil
}

func (p *upgradePlan) choose(only string) error {
	var machines []clusterv1.Machine
	for _, machine := range p.Budget.Machines {
		machines = append(machines, *machine)
	}

	ceiling, found := p.ControlPlane.Spec.Version, only == ""

	if only == "" || only == v1alpha1.ControlPlanePool {
		ceiling, found = p.version, true
		p.controlPlane = p.ControlPlane.Spec.Upgrade != nil || p.ControlPlane.Status.Version != p.version

		if err := versions.CheckControlPlane(p.ControlPlane, p.version, machines); err != nil {
			return err
		}
	}

	for i := range p.Pools {
		pool := &p.Pools[i]

		name := overview.PoolName(p.Cluster.Name, pool.Name)
		if only != "" && only != name {
			continue
		}

		if found = true; pool.Spec.Template.Spec.Version == p.version && len(p.behind(pool)) == 0 {
			continue
		}

		if err := versions.CheckPool(pool, p.version, ceiling, machines); err != nil {
			return fmt.Errorf("the pool %s: %w", name, err)
		}

		p.pools = append(p.pools, pool)
	}

	if !found {
		return fmt.Errorf("there is no pool %q; see `hostler pool list %s`", only, p.Cluster.Name)
	}

	return nil
}

// behind names the hosts that lack the version, of a pool or, with nil, of the control plane.
func (p *upgradePlan) behind(pool *clusterv1.MachineDeployment) (hosts []string) {
	for _, node := range p.Nodes {
		if p.PoolOf(node.Machine) == pool && reconcile.IsControlPlane(node.Machine) == (pool == nil) && node.Version() != p.version {
			hosts = append(hosts, node.Host.Name)
		}
	}

	return hosts
}

// steps says in order what is left to do.
func (p *upgradePlan) steps() (steps []string) {
	add := func(format string, arguments ...any) {
		steps = append(steps, fmt.Sprintf("%d. ", len(steps)+1)+fmt.Sprintf(format, arguments...))
	}
	how := func(inPlace bool, hosts []string) string {
		if !inPlace {
			return "by replacing " + console.Count(len(hosts), "machine")
		}

		return "in place: " + cmp.Or(reconcile.Names(hosts), "no host is left to change")
	}

	if record := p.ControlPlane.Spec.Upgrade; p.controlPlane && (record == nil || !record.Started) {
		add("The hosts fetch what they need of %s, and a snapshot of etcd is taken.", p.version)
	}

	if members := p.behind(nil); p.controlPlane && len(members) > 0 {
		inPlace := versions.MembersInPlace(p.ControlPlane)
		add("The control plane goes from %s to %s, one member at a time, %s.", p.ControlPlane.Status.Version, p.version, how(inPlace, members))

		if inPlace && len(p.ControlPlane.Voters()) == 1 {
			steps[len(steps)-1] += " It is the only member, so the API is away for a minute or two."
		}
	}

	if p.controlPlane {
		add("kube-proxy and CoreDNS follow.")
	}

	for _, pool := range p.pools {
		add("The pool %s goes to %s, drained within the disruption budget, %s.", overview.PoolName(p.Cluster.Name, pool.Name), p.version,
			how(versions.WorkersInPlace(pool), p.behind(pool)))
	}

	return steps
}
