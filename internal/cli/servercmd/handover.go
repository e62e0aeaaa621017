package servercmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/handover"
	"hostler.dev/hostler/internal/installation"
)

type handingOver struct {
	to      string
	timeout time.Duration
}

func newHandover() *cobra.Command {
	var handing handingOver

	command := &cobra.Command{
		Use:   "handover --to-kubeconfig FILE",
		Short: "Make the Hostler on another cluster this server's successor, ready for `clusterctl move`",
		Long: "The successor takes this server's keys, and starts again. Nothing is moved yet: " +
			"each agent goes over when `clusterctl move` has taken its Host there.",
		Args: console.Exactly(0),
		RunE: session.Run(handing.run),
	}

	command.Flags().StringVar(&handing.to, "to-kubeconfig", "", "an administrator's kubeconfig of the cluster on which the successor runs")
	command.Flags().DurationVar(&handing.timeout, "timeout", 5*time.Minute, "how long to wait for the successor to start again")

	return command
}

func (h *handingOver) run(ctx context.Context, api *session.Session, _ []string) error {
	if h.to == "" {
		return errors.New("name the other cluster with --to-kubeconfig")
	}

	config, _, err := session.Load(h.to)
	if err != nil {
		return err
	}

	successor, err := client.New(config, client.Options{Scheme: api.Scheme()})
	if err != nil {
		return err
	}

	plan, err := handover.Plan(ctx, api, successor)
	if err != nil {
		return err
	}

	needs := "Every host must be able to reach " + plan.URL + "."
	if len(plan.Borrowers) > 0 {
		needs += " The successor needs AWS credentials of its own, and --aws-namespaces " + strings.Join(plan.Borrowers, ",") + "."
	}

	if err := console.Say(api.Command, "%s", needs); err != nil {
		return err
	}

	if err := console.Confirm(api.Command, "Give the successor this server's keys, and stop sweeping EC2 here?"); err != nil {
		return err
	}

	if err := plan.Do(ctx, time.Now()); err != nil {
		return err
	}

	if err := wait.PollUntilContextTimeout(ctx, time.Second, h.timeout, true, plan.Done); err != nil {
		return fmt.Errorf("the successor has the keys, and has not started again with them (%w); restart it, and run this again", err)
	}

	given, _ := api.Command.Flags().GetString("kubeconfig")
	own, _, err := session.Kubeconfig(given)

	return errors.Join(err, console.Say(api.Command, "%s is the successor. Now move each namespace, and keep this server running until every host is "+
		"connected there:\n  clusterctl move --kubeconfig %s --to-kubeconfig %s --namespace %s",
		plan.URL, installation.ShellQuote(own), installation.ShellQuote(h.to), api.Namespace))
}
