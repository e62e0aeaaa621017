package configcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/manifest"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/revision"
)

// unknownNamespace stands in for the kubeconfig's until that is read.
const unknownNamespace = "not-yet-known"

// preview is what a proposal would do.
type preview struct {
	Pools []poolPreview `json:"pools"`
	Notes []string      `json:"notes,omitempty"`
}

func newDiff() *cobra.Command {
	var (
		format   console.Format
		files    []string
		objects  []manifest.Object
		deletion bool
	)

	propose := func(command *cobra.Command, namespace string) (*proposal, error) {
		proposed := &proposal{namespace: namespace, fixed: command.Flags().Changed("namespace"), deletion: deletion}

		return proposed, proposed.take(objects)
	}

	command := &cobra.Command{
		Use: "diff -f FILE", Short: "Show what applying NodeConfigs would change, on which nodes, and whether they would be drained or rebooted",
		Example: "  hostler config diff -f node-config.yaml\n  hostler config diff --delete -f node-config.yaml",
		Args:    console.Exactly(0),
		// The files are judged before the server is needed.
		PreRunE: func(command *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return fmt.Errorf("usage: %s", command.UseLine())
			}

			reader := manifest.Reader{Stdin: command.InOrStdin()}

			for _, file := range files {
				if err := reader.Read(file); err != nil {
					return err
				}
			}

			objects = reader.Objects
			given, _ := command.Flags().GetString("namespace")
			_, err := propose(command, cmp.Or(given, unknownNamespace))

			return err
		},
		RunE: session.Run(func(ctx context.Context, api *session.Session, _ []string) error {
			proposed, err := propose(api.Command, api.Namespace)
			if err != nil {
				return err
			}

			result, err := proposed.preview(ctx, api)
			if err != nil {
				return err
			}

			return errors.Join(console.Print(api.Command, format, result, preview.text), result.refusal())
		}),
	}

	format.AddTo(command)
	command.Flags().StringArrayVarP(&files, "filename", "f", nil,
		fmt.Sprintf("a file, a folder, or - for standard input; may be repeated, up to %d MiB in all", manifest.MaxBytes>>20))
	command.Flags().BoolVar(&deletion, "delete", false, "show what deleting them would change")

	return command
}

func (p preview) refusal() error {
	for _, pool := range p.Pools {
		if pool.Fault != "" {
			return fmt.Errorf("the pool %s of %s would get no new revision: %s", pool.Name, pool.Cluster, pool.Fault)
		}
	}

	return nil
}

func (p *proposal) preview(ctx context.Context, reader client.Reader) (preview, error) {
	result := preview{Pools: []poolPreview{}, Notes: p.notes}

	for _, namespace := range p.namespaces() {
		var (
			stored   v1alpha1.NodeConfigList
			clusters clusterv1.ClusterList
		)

		err := errors.Join(reader.List(ctx, &stored, client.InNamespace(namespace)), reader.List(ctx, &clusters, client.InNamespace(namespace)))
		if err != nil {
			return result, err
		}

		for i := range clusters.Items {
			if err := p.previewCluster(ctx, reader, &clusters.Items[i], stored.Items, &result); err != nil {
				return result, err
			}
		}

		for _, config := range p.configs {
			switch {
			case config.Namespace != namespace:
			case p.deletion && !slices.ContainsFunc(stored.Items, func(other v1alpha1.NodeConfig) bool { return other.Name == config.Name }):
				result.Notes = append(result.Notes, fmt.Sprintf("There is no NodeConfig %s in the namespace %s to delete.", config.Name, namespace))
			case !p.deletion && !slices.ContainsFunc(clusters.Items, func(other clusterv1.Cluster) bool { return other.Name == config.Spec.ClusterName }):
				result.Notes = append(result.Notes, revision.Clusterless(&config))
			}
		}
	}

	return result, nil
}

func (p *proposal) previewCluster(
	ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster, stored []v1alpha1.NodeConfig, result *preview,
) error {
	// A fragment that moves changes the pools that it leaves, too.
	after := p.configsAfter(stored)
	touched := slices.DeleteFunc(slices.Concat(stored, after), func(config v1alpha1.NodeConfig) bool {
		return config.Namespace != cluster.Namespace || config.Spec.ClusterName != cluster.Name || !p.touches(config)
	})

	if len(touched) == 0 {
		return nil
	}

	summary, err := configview.Read(ctx, reader, cluster)
	if err != nil {
		return err
	}

	var pools []revision.Pool

	for _, pool := range summary.Pools {
		if pools = append(pools, pool.Source); !slices.ContainsFunc(touched, func(config v1alpha1.NodeConfig) bool { return pool.Source.Takes(&config) }) {
			continue
		}

		compared, err := previewPool(ctx, reader, pool, after, p.secretsAfter(cluster.Namespace, revision.SecretsIn(ctx, reader, cluster.Namespace)))
		if err != nil {
			return err
		}

		result.Pools = append(result.Pools, compared)
	}

	for _, config := range p.configs {
		own := config.Namespace == cluster.Namespace && config.Spec.ClusterName == cluster.Name
		if unmatched := revision.Unmatched(&config, pools); own && !p.deletion && unmatched != "" {
			result.Notes = append(result.Notes, unmatched)
		}
	}

	return nil
}
