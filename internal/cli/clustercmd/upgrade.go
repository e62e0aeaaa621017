package clustercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/upgrade"
)

// upgradeTimeout allows for some dozen nodes.
const upgradeTimeout = 3 * time.Hour

type upgrading struct {
	version, pool string
	dryRun        bool
	waiting       session.Waiting
}

func newUpgrade() *cobra.Command {
	flags := upgrading{waiting: session.Waiting{Timeout: upgradeTimeout}}

	command := &cobra.Command{
		Use: "upgrade NAME --version V", Short: "Take a cluster to a later version of Kubernetes, or have a halted upgrade try again",
		Args: console.Exactly(1), RunE: session.Run(flags.run),
	}
	command.Flags().StringVar(&flags.version, "version", "", "the Kubernetes version (default: the one that the control plane was given last)")
	command.Flags().StringVar(&flags.pool, "pool", "", "upgrade only this pool, which may be "+v1alpha1.ControlPlanePool)
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "check and show the plan, and change nothing")
	flags.waiting.AddTo(command)

	return command
}

func (u *upgrading) run(ctx context.Context, api *session.Session, arguments []string) error {
	cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", arguments[0])
	if err != nil {
		return err
	}

	plan, err := planUpgrade(ctx, api, cluster, u.version, u.pool)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}

	steps := plan.steps()
	if len(steps) == 0 {
		return console.Say(api.Command, "Nothing is older than %s. To go further, give --version; `hostler bundle list` shows the choices.", plan.version)
	}

	if err := console.Say(api.Command, "%s", strings.Join(steps, "\n")); err != nil || u.dryRun {
		return err
	}

	if err := console.Confirm(api.Command, "Upgrade the cluster %s to %s? There is no downgrade.", cluster.Name, plan.version); err != nil {
		return err
	}

	if err := plan.store(ctx, api); err != nil {
		return err
	}

	return api.Await(ctx, u.waiting, plan.goal())
}

// store gives the control plane its version first, since no pool may be ahead of that. The server passes it on to the pools.
func (p *upgradePlan) store(ctx context.Context, api *session.Session) (err error) {
	if p.controlPlane {
		err = session.Update(ctx, api, p.ControlPlane, func(controlPlane *v1alpha1.ControlPlane) { controlPlane.Spec.Version = p.version })
	}

	for _, pool := range p.pools {
		if err == nil {
			err = session.Update(ctx, api, pool, func(pool *clusterv1.MachineDeployment) {
				metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1alpha1.NextVersionAnnotation, p.version)
			})
		}
	}

	if err != nil || p.Halt().Done() {
		return err
	}

	return session.Update(ctx, api, p.Cluster, func(cluster *clusterv1.Cluster) {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.RetryUpgradeAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	})
}

func (p *upgradePlan) goal() session.Goal {
	name := p.Cluster.Name

	return session.Goal{
		Begun:   fmt.Sprintf("Cluster %s is being upgraded. See `hostler cluster show %[1]s`.", name),
		Reached: fmt.Sprintf("Cluster %s is upgraded to %s.", name, p.version),
		Kinds:   append(overview.Kinds(), &v1alpha1.DisruptionBudget{}),
		Look:    p.look,
	}
}

func (p *upgradePlan) look(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
	var state *upgrade.State

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, reader, p.Cluster.Namespace, p.Cluster.Name)
	if cluster != nil {
		state, err = upgrade.Observe(ctx, reader, cluster)
	}

	if state == nil || err != nil {
		return nil, false, cmp.Or(err, errors.New("the cluster was deleted meanwhile"))
	}

	if halt := state.Halt(); !halt.Done() {
		return nil, false, errors.New(halt.Message)
	}

	summary, err := overview.Read(ctx, reader, cluster)
	reached := !p.controlPlane || state.ControlPlane.Spec.Upgrade == nil && state.ControlPlane.Status.Version == p.version

	var lines []console.Line

	for _, machine := range summary.Machines {
		inScope := p.controlPlane && machine.Pool == v1alpha1.ControlPlanePool ||
			slices.ContainsFunc(p.pools, func(pool *clusterv1.MachineDeployment) bool {
				return overview.PoolName(cluster.Name, pool.Name) == machine.Pool
			})

		if inScope && !machine.Lingers {
			reached = reached && machine.Version == p.version && machine.State == overview.Running
			lines = append(lines, console.Line{Subject: cmp.Or(machine.Host, machine.Name), Text: machine.Progress()})
		}
	}

	if len(summary.Waits) > 0 {
		lines = append(lines, console.Line{Subject: cluster.Name, Text: strings.Join(summary.Waits, "\n")})
	}

	return lines, reached && summary.State != overview.Upgrading, err
}
