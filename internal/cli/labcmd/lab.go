// Package labcmd is `hostler lab`.
package labcmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab"
	"hostler.dev/hostler/internal/lab/host"
	"hostler.dev/hostler/internal/lab/supervisor"
)

// New returns the command, which must be mounted as `lab` directly under the root: the lab runs itself by that name.
func New() *cobra.Command {
	command := &cobra.Command{
		Use:   "lab",
		Short: "Run real systemd hosts and a server on this machine",
		Long: "The lab runs Debian hosts in namespaces, on a network with no way out, and enrols them with a server\n" +
			"of its own. While it is up, every other command addresses that server. It needs root.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}

	command.AddCommand(newUp(), newAdd(), newList(), newExec(), newKill(), newStart(), newLoad(), newAWS(), newDown())
	command.AddCommand(newSupervise(), newInit())

	return command
}

type action func(command *cobra.Command, opened *lab.Lab, arguments []string) error

// withLab opens the lab for an action.
func withLab(run action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		dir, err := home.Resolve()
		if err != nil {
			return err
		}

		opened, err := lab.Open(dir, console.Out(command))
		if err != nil {
			return err
		}

		return run(command, opened, arguments)
	}
}

func oneHost(command *cobra.Command, arguments []string) error {
	if len(arguments) != 1 {
		return fmt.Errorf("name one host: %s", command.UseLine())
	}

	return nil
}

func newSupervise() *cobra.Command {
	return &cobra.Command{
		Use:    supervisor.Command,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := home.Resolve()
			if err != nil {
				return err
			}

			return supervisor.Run(command.Context(), dir)
		},
	}
}

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:    host.InitCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return host.Init() },
	}
}
