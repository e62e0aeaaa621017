// Package configcmd is `hostler config`.
package configcmd

import (
	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
)

// New returns the command.
func New() *cobra.Command {
	return console.Group("config", "Preview, follow and steer changes to the configuration of nodes",
		newStatus(), newDiff(), newHistory(), newPause(), newResume(), newPin(), newUnpin(), newRetry())
}
