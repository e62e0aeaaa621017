package labcmd

import (
	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/lab"
	"hostler.dev/hostler/internal/lab/control"
)

var table = console.List[control.Member]{
	Heading: "NAME STATE ADDRESS HOSTNAME",
	Empty:   "The lab has no hosts. Add one with `hostler lab add`.",
	Row: func(member control.Member) []string {
		return []string{member.Name, string(member.State), member.Address.String(), member.Hostname}
	},
}

func newList() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"get"},
		Short:   "List the lab's server and hosts",
		Args:    cobra.NoArgs,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, _ []string) error {
			members, err := opened.List(command.Context())
			if err != nil {
				return err
			}

			return table.Print(command, format, members)
		}),
	}
	format.AddTo(command)

	return command
}
