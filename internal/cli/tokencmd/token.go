// Package tokencmd is `hostler token`.
package tokencmd

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

// New returns the command.
func New() *cobra.Command {
	return console.Group("token", "Make the line that enrols a host", newCreate(), newList(), newDelete())
}

func newCreate() *cobra.Command {
	var (
		life  time.Duration
		uses  int
		given []string
		proxy egress.Flags
	)

	command := &cobra.Command{
		Use:     "create",
		Short:   "Print one line that installs the agent on a host and enrols it",
		Example: "  hostler token create --uses 10 --label topology.kubernetes.io/zone=rack-1",
		Args:    console.Exactly(0),
		RunE: session.Run(func(ctx context.Context, api *session.Session, _ []string) error {
			if life <= 0 || life > token.MaxTTL {
				return fmt.Errorf("--ttl must be more than 0 and at most %.0fh, not %s", token.MaxTTL.Hours(), life)
			}

			if uses < 1 || uses > token.MaxUses {
				return fmt.Errorf("--uses must be from 1 to %d, not %d", token.MaxUses, uses)
			}

			labels, err := blueprint.ParseLabels(given)
			if err != nil {
				return fmt.Errorf("--label: %w", err)
			}

			way, err := proxy.Read()
			if err != nil {
				return err
			}

			address, err := installation.ReadAddress(ctx, api)
			if err != nil {
				return fmt.Errorf("reading the gateway's address: %w", err)
			}

			made, secret, err := token.New(api.Namespace, time.Now().Add(life), uses, labels)
			if err != nil {
				return err
			}

			line, err := address.JoinLineThrough(made.String(), way)
			if err != nil {
				return err
			}

			if err := api.CreateAll(ctx, []client.Object{secret}); err != nil {
				return err
			}

			if console.IsTerminal(api.Command.OutOrStdout()) { //nolint:forbidigo // Nothing is written to it.
				console.Remark(api.Command, "Run this within %s, on at most %s:\n", duration.HumanDuration(life), console.Count(uses, "host"))
			}

			return console.Say(api.Command, "%s", line)
		}),
	}

	command.Flags().DurationVar(&life, "ttl", time.Hour, "how long the token lasts")
	command.Flags().IntVar(&uses, "uses", 1, "how many hosts it enrols")
	command.Flags().StringArrayVar(&given, "label", nil, "a label for those hosts, as KEY=VALUE (repeatable)")
	proxy.AddTo(command.Flags(), "those hosts reach the server")

	return command
}

// summary is a token as lists show it.
type summary struct {
	ID      string            `json:"id"`
	Expires time.Time         `json:"expires"`
	Uses    int               `json:"uses"`
	MaxUses int               `json:"maxUses"`
	Labels  map[string]string `json:"labels,omitempty"`
}

var table = console.List[summary]{
	Heading: "ID USED EXPIRES LABELS",
	Empty:   "No tokens. Make one with `hostler token create`.",
	Row: func(token summary) []string {
		expires := "expired"
		if left := time.Until(token.Expires); left > 0 {
			expires = "in " + duration.HumanDuration(left)
		}

		return []string{token.ID, strconv.Itoa(token.Uses) + "/" + strconv.Itoa(token.MaxUses), expires, labels.Set(token.Labels).String()}
	},
}

func newList() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "list", Aliases: []string{"get"}, Short: "List the tokens, without their secret parts", Args: console.Exactly(0),
		RunE: session.Run(func(ctx context.Context, api *session.Session, _ []string) error {
			var secrets corev1.SecretList

			ours := client.MatchingLabels{v1alpha1.PurposeLabel: v1alpha1.PurposeToken}
			if err := api.List(ctx, &secrets, client.InNamespace(api.Namespace), ours); err != nil {
				return err
			}

			var tokens []summary

			for i := range secrets.Items {
				record, err := token.Read(&secrets.Items[i])
				if err != nil {
					return err
				}

				// An instance's token is its machine's business.
				if record.Claim != nil {
					continue
				}

				tokens = append(tokens, summary{
					ID: token.IDOf(&secrets.Items[i]), Expires: record.Expires, Uses: len(record.Uses), MaxUses: record.MaxUses, Labels: record.Labels,
				})
			}

			return table.Print(api.Command, format, tokens)
		}),
	}
	format.AddTo(command)

	return command
}

func newDelete() *cobra.Command {
	return &cobra.Command{
		Use: "delete ID", Aliases: []string{"remove"}, Short: "Revoke a token; the hosts that it enrolled stay", Args: console.Exactly(1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			secret, err := reconcile.Find[corev1.Secret](ctx, api, api.Namespace, token.SecretName(arguments[0]))
			if err != nil {
				return err
			}

			if secret == nil {
				return fmt.Errorf("there is no token %q in the namespace %s; see `hostler token list`", arguments[0], api.Namespace)
			}

			if err := reconcile.Delete(ctx, api, secret); err != nil {
				return err
			}

			return console.Say(api.Command, "Token %s is revoked.", arguments[0])
		}),
	}
}
