package clustercmd

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/credential"
	"hostler.dev/hostler/internal/cli/kubectlcmd"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/lab"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

func newKubeconfig() *cobra.Command {
	var flags credential.Flags

	command := &cobra.Command{
		Use: "kubeconfig NAME", Short: "Print a kubeconfig for a cluster: the administrator's, or one for a colleague", Args: console.Exactly(1),
		Example: "  hostler cluster kubeconfig demo --user ci --group deployers --ttl 8h > ci.kubeconfig",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			holder, err := flags.Holder(api.Command)
			if err != nil {
				return err
			}

			content, err := kubeconfig(ctx, api, arguments[0])
			if err == nil && flags.Given(api.Command) {
				content, err = reissue(ctx, api, arguments[0], content, holder)
			}

			if err == nil {
				_, err = api.Command.OutOrStdout().Write(content) //nolint:forbidigo // A kubeconfig, from its encoder.
			}

			return err
		}),
	}
	flags.AddTo(command)

	return command
}

// reissue returns a kubeconfig that leads to the same server as another, for somebody else.
func reissue(ctx context.Context, api *session.Session, name string, content []byte, holder pki.Holder) ([]byte, error) {
	config, err := clientcmd.Load(content)
	if err != nil {
		return nil, err
	}

	var keys corev1.Secret
	if err := api.Get(ctx, client.ObjectKey{Namespace: api.Namespace, Name: secret.Name(name, secret.ClusterCA)}, &keys); err != nil {
		return nil, err
	}

	authority, err := pki.ParseAuthority(keys.Data[secret.TLSCrtDataName], keys.Data[secret.TLSKeyDataName])
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", keys.Name, err)
	}

	return authority.Kubeconfig(name, *config.Clusters[config.Contexts[config.CurrentContext].Cluster], holder, time.Now())
}

func newKubectl() *cobra.Command {
	return &cobra.Command{
		Use:   "kubectl NAME [ARGUMENT...]",
		Short: "Run kubectl on a cluster",
		Long:  "Everything after NAME is kubectl's. A -n before NAME is the namespace of the cluster itself.",
		Example: "  hostler cluster kubectl demo get pods -n kube-system\n" +
			"  hostler -n team-a cluster kubectl demo get nodes",
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, arguments []string) error {
			own := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
			own.SetInterspersed(false)
			session.AddFlags(own)
			console.AddFlags(own)
			help := own.BoolP("help", "h", false, "")

			if err := own.Parse(arguments); err != nil || own.NArg() == 0 && !*help {
				return fmt.Errorf("name the cluster first: %s", command.UseLine())
			}

			if *help {
				return command.Help()
			}

			api, err := session.Open(command, own)
			if err != nil {
				return err
			}

			content, err := kubeconfig(command.Context(), api, own.Arg(0))
			if err != nil {
				return err
			}

			return kubectlcmd.RunWith(content, own.Args()[1:])
		},
	}
}

// kubeconfig returns the cluster's. In the lab, which the machine has no route into, it leads through 127.0.0.1.
func kubeconfig(ctx context.Context, api *session.Session, name string) ([]byte, error) {
	if _, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", name); err != nil {
		return nil, err
	}

	config, err := storedKubeconfig(ctx, api, name)
	if err != nil {
		return nil, err
	}

	if api.InLab() {
		cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]

		server, err := url.Parse(cluster.Server)
		if err != nil {
			return nil, fmt.Errorf("reading the Secret %s: %w", workload.KubeconfigName(name), err)
		}

		local, err := lab.Forward(ctx, api.Home, server.Host)
		if err != nil {
			return nil, err
		}

		cluster.Server, cluster.TLSServerName = "https://"+local, server.Hostname()
	}

	return clientcmd.Write(*config)
}

func storedKubeconfig(ctx context.Context, api *session.Session, name string) (*clientcmdapi.Config, error) {
	stored, err := reconcile.Find[corev1.Secret](ctx, api, api.Namespace, workload.KubeconfigName(name))
	if err != nil {
		return nil, err
	}

	if stored == nil {
		return nil, fmt.Errorf("the cluster %[1]s has not started yet; see `hostler cluster show %[1]s`", name)
	}

	return workload.Parse(stored)
}
