package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/credential"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/server/embedded"
)

func newKubeconfig() *cobra.Command {
	var flags credential.Flags

	command := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a kubeconfig for the management plane, for a colleague or for GitOps",
		Long:  "It needs the server's own keys, so run it on the server's machine. A user can do nothing until a role is bound to them.",
		Example: "  hostler server kubeconfig --user gitops --ttl 2160h -n team-a > gitops.kubeconfig\n" +
			"  hostler kubectl -n team-a create rolebinding gitops --clusterrole hostler-operator --user gitops",
		Args: console.Exactly(0),
		RunE: session.Run(func(ctx context.Context, api *session.Session, _ []string) error {
			holder, err := flags.Holder(api.Command)
			if err != nil {
				return err
			}

			if err := refuseGuest(ctx, api, "issues no kubeconfigs; use that cluster's own credentials"); err != nil {
				return err
			}

			authority, err := embedded.ReadAuthority(api.Home.Active().Server())
			if errors.Is(err, fs.ErrNotExist) || err == nil && api.Remote {
				return errors.New("this needs the server's own keys; run it on the server's machine, as its user, and without --kubeconfig")
			} else if err != nil {
				return err
			}

			server, err := serverOf(ctx, api)
			if err != nil {
				return err
			}

			holder.Namespace = api.Namespace

			content, err := authority.Kubeconfig("hostler", server, holder, time.Now())
			if err == nil {
				_, err = api.Command.OutOrStdout().Write(content) //nolint:forbidigo // A kubeconfig, from its encoder.
			}

			return err
		}),
	}
	flags.AddTo(command)

	return command
}

// serverOf returns where other machines reach the API, or else where this one does.
func serverOf(ctx context.Context, api *session.Session) (clientcmdapi.Cluster, error) {
	address, err := installation.ReadAddress(ctx, api)
	if err != nil {
		return clientcmdapi.Cluster{}, fmt.Errorf("reading the server's address: %w", err)
	}

	if address.API == "" {
		console.Remark(api.Command, "The API listens on loopback, so this works only on this machine. "+
			"For others, start the server with --api-listen :7444.")

		return clientcmdapi.Cluster{Server: api.Server()}, nil
	}

	return clientcmdapi.Cluster{Server: address.API}, nil
}
