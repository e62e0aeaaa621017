// Package doctorcmd is `hostler doctor`. It reads a snapshot, and pure functions turn that and the time into findings.
//
// It writes nothing, and needs no more rights than a viewer has. Where a controller has said in a condition what is
// wrong, those are the words that it gives.
package doctorcmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
)

// New returns the command.
func New() *cobra.Command {
	var (
		format     console.Format
		everywhere bool
	)

	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the server, the hosts and the clusters, and say what to do",
		Long:  "It changes nothing, and works with a viewer's kubeconfig. It fails if it finds a problem, and not for a warning.",
		Args:  console.Exactly(0),
		RunE: func(command *cobra.Command, _ []string) error {
			report, err := check(command, everywhere)
			if err != nil {
				return err
			}

			if err := console.Print(command, format, report, describe); err != nil || report.Problems == 0 {
				return err
			}

			return fmt.Errorf("found %s", console.Count(report.Problems, "problem"))
		},
	}

	format.AddTo(command)
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "check the hosts and clusters of every namespace")

	return command
}

func check(command *cobra.Command, everywhere bool) (Report, error) {
	api, err := session.Open(command, command.Flags())
	if err != nil {
		return unreachable(err), nil
	}

	seen, err := observe(command.Context(), api, everywhere)
	if err != nil {
		return Report{}, err
	}

	return examine(seen, time.Now()), nil
}
