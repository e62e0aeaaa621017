package labcmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/lab"
	"hostler.dev/hostler/internal/lab/control"
)

var printers = map[string]func(io.Writer, []control.Member) error{"": printTable, "json": printJSON, "yaml": printYAML}

func newList() *cobra.Command {
	var format string

	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"get"},
		Short:   "List the lab's server and hosts",
		Args:    cobra.NoArgs,
		RunE: withLab(func(command *cobra.Command, opened *lab.Lab, _ []string) error {
			printer, known := printers[format]
			if !known {
				return fmt.Errorf("unknown output format %q; use json or yaml", format)
			}

			members, err := opened.List(command.Context())
			if err != nil {
				return err
			}

			return printer(command.OutOrStdout(), members)
		}),
	}

	command.Flags().StringVarP(&format, "output", "o", "", "print json or yaml instead of a table")

	return command
}

func printTable(output io.Writer, members []control.Member) error {
	table := tabwriter.NewWriter(output, 0, 0, 3, ' ', 0)

	// The table holds everything back until Flush, which reports any failure.
	_, _ = fmt.Fprintln(table, "NAME\tSTATE\tADDRESS\tHOSTNAME")

	for _, member := range members {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", member.Name, member.State, member.Address, cmp.Or(member.Hostname, "-"))
	}

	return table.Flush()
}

func printJSON(output io.Writer, members []control.Member) error {
	encoder := json.NewEncoder(output)
	encoder.SetIndent("", "  ")

	return encoder.Encode(members)
}

func printYAML(output io.Writer, members []control.Member) error {
	content, err := yaml.Marshal(members)
	if err != nil {
		return err
	}

	_, err = output.Write(content)

	return err
}
