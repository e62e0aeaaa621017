package bundlecmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// withTimeout gives a command the flag --timeout, which ends its context.
func withTimeout(command *cobra.Command) *cobra.Command {
	timeout := command.Flags().Duration("timeout", 0, "give up after this long (default: no limit)")
	run := command.RunE

	command.RunE = func(command *cobra.Command, arguments []string) error {
		if *timeout == 0 {
			return run(command, arguments)
		}

		ctx, cancel := context.WithTimeout(command.Context(), *timeout)
		defer cancel()

		command.SetContext(ctx)

		err := run(command, arguments)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("gave up after %s; pass a longer --timeout (%w)", *timeout, err)
		}

		return err
	}

	return command
}
