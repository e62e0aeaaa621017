package labcmd

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/lab"
)

func newUp() *cobra.Command {
	var options lab.UpOptions

	command := &cobra.Command{
		Use:   "up",
		Short: "Start a server and enrolled hosts, or add what a running lab lacks",
		Args:  cobra.NoArgs,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, _ []string) error {
			return opened.Up(command.Context(), options)
		}),
	}

	command.Flags().IntVar(&options.Hosts, "hosts", 3, "number of hosts, named from host-1")
	command.Flags().BoolVar(&options.NoServer, "no-server", false, "start bare hosts, with no server or bundle")
	command.Flags().BoolVar(&options.AWS, "aws", false, "add an emulated AWS, whose instances boot as lab hosts")

	return command
}

func newAdd() *cobra.Command {
	var options lab.AddOptions

	command := &cobra.Command{
		Use:   "add HOST",
		Short: "Boot one more host and enrol it",
		Args:  oneHost,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, arguments []string) error {
			return opened.Add(command.Context(), arguments[0], options)
		}),
	}

	command.Flags().StringVar(&options.Hostname, "hostname", "", "the host's hostname (default HOST)")
	command.Flags().BoolVar(&options.SecondNIC, "second-nic", false, "give the host a second card, on 10.78.0.0/24")
	command.Flags().BoolVar(&options.NoEnrol, "no-enrol", false, "leave the host bare")
	command.Flags().StringArrayVar(&options.Labels, "label", nil, "label for the Host, as `KEY=VALUE`; may be repeated")

	return command
}

func newKill() *cobra.Command {
	return &cobra.Command{
		Use:   "kill HOST|server",
		Short: "Cut a host's power, or send SIGKILL to the server",
		Args:  oneHost,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, arguments []string) error {
			return opened.Kill(command.Context(), arguments[0])
		}),
	}
}

func newStart() *cobra.Command {
	return &cobra.Command{
		Use:   "start HOST|server",
		Short: "Start a host or the server again, and wait until it is ready",
		Args:  oneHost,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, arguments []string) error {
			return opened.Start(command.Context(), arguments[0])
		}),
	}
}

func newLoad() *cobra.Command {
	return &cobra.Command{
		Use:     "load FILE...",
		Short:   "Make the images in docker-save or OCI archives pullable on every host",
		Example: "  docker save --output app.tar example.com/app:v1\n  hostler lab load app.tar",
		Args:    cobra.MinimumNArgs(1),
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, paths []string) error {
			for _, path := range paths {
				if err := opened.Load(command.Context(), path); err != nil {
					return err
				}
			}

			return nil
		}),
	}
}

func newDown() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove the lab, with its hosts, its server and their data",
		Args:  cobra.NoArgs,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, _ []string) error {
			if err := confirmDown(command, opened); err != nil {
				return err
			}

			return opened.Down(command.Context())
		}),
	}
}

// confirmDown asks only a person, and only about a lab that is running: a script must always be able to clean up.
func confirmDown(command *cobra.Command, opened *lab.Lab) error {
	if yes, _ := command.Flags().GetBool("yes"); yes || !onTerminal() {
		return nil
	}

	ctx, cancel := context.WithTimeout(command.Context(), time.Second)
	defer cancel()

	if members, _ := opened.List(ctx); len(members) == 0 {
		return nil
	}

	return console.Confirm(command, "Remove the lab, with its hosts and clusters?")
}

func onTerminal() bool { return console.IsTerminal(os.Stdin) }
