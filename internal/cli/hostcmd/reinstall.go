package hostcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/token"
)

func newReinstall() *cobra.Command {
	var (
		life  time.Duration
		proxy egress.Flags
	)

	command := &cobra.Command{
		Use: "reinstall NAME", Short: "Print a join line by which a wiped host takes its name and labels back", Args: console.Exactly(1),
		Long: "The Host is removed as with `host remove --force`, and its old key no longer works. If it is still a node, run\n" +
			"`hostler host release` before you wipe it, so that it is drained.",
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			switch {
			case life <= 0 || life > token.MaxTTL:
				return fmt.Errorf("--ttl must be more than 0 and at most %.0fh, not %s", token.MaxTTL.Hours(), life)
			case host.IsInstance():
				return fmt.Errorf("%[1]s is an EC2 instance; `hostler host release %[1]s` has it replaced", host.Name)
			case host.Status.Connection != nil && claimOf(host) != "":
				return fmt.Errorf("%[1]s is still a node, and its agent is connected; run `hostler host release %[1]s` first", host.Name)
			}

			machine, err := machineOf(ctx, api, host)
			if err != nil {
				return err
			}

			standing, err := standingOf(ctx, api, machine)
			if err != nil {
				return err
			}

			if err := console.Confirm(api.Command, "%s", removalQuestion(host, machine, standing)); err != nil {
				return err
			}

			// The token comes first, since it is then all that has the labels.
			line, err := successorsLine(ctx, api, host, life, proxy)
			if err == nil {
				err = remove(context.WithoutCancel(ctx), api, host, machine)
			}

			if err != nil {
				return err
			}

			return console.Say(api.Command, "%s", line)
		}),
	}
	command.Flags().DurationVar(&life, "ttl", 24*time.Hour, "how long the line lasts")
	proxy.AddTo(command.Flags(), "the host reaches the server")

	return command
}

func successorsLine(ctx context.Context, api *session.Session, host *v1alpha1.Host, life time.Duration, proxy egress.Flags) (string, error) {
	way, err := proxy.Read()
	if err != nil {
		return "", err
	}

	address, err := installation.ReadAddress(ctx, api)
	if err != nil {
		return "", fmt.Errorf("reading the gateway's address: %w", err)
	}

	terms := token.Record{Expires: time.Now().Add(life), MaxUses: 1, HostName: host.Name, Labels: host.Labels}
	if capacity, found := host.Annotations[v1alpha1.CapacityAnnotation]; found {
		terms.Annotations = map[string]string{v1alpha1.CapacityAnnotation: capacity}
	}

	made := token.Mint(api.Namespace)

	secret, err := made.Secret(terms)
	if err != nil {
		return "", err
	}

	line, err := address.JoinLineThrough(made.String(), way)
	if err != nil {
		return "", err
	}

	return line, api.CreateAll(ctx, []client.Object{secret})
}
