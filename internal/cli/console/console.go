// Package console is how commands speak to people: tables, questions and progress.
package console

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// AddFlags adds the flags that all commands take.
func AddFlags(flags *pflag.FlagSet) {
	flags.BoolP("yes", "y", false, "do not ask before destroying something")
}

// Group returns a command that only holds others.
func Group(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Aliases: []string{name + "s"}, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	group.AddCommand(commands...)

	return group
}

// Exactly refuses any other number of arguments, and shows what they should be.
func Exactly(count int) cobra.PositionalArgs { return Between(count, count) }

// Between is Exactly for a range.
func Between(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if len(arguments) < least || len(arguments) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}

		return nil
	}
}

// Say prints a line of a command's result.
func Say(command *cobra.Command, format string, arguments ...any) error {
	_, err := fmt.Fprintln(command.OutOrStdout(), Printable(fmt.Sprintf(format, arguments...)))

	return err
}

// Remark prints a line that is no part of the result, to standard error.
func Remark(command *cobra.Command, format string, arguments ...any) {
	command.PrintErrln(Printable(fmt.Sprintf(format, arguments...)))
}

// Confirm asks before something is destroyed, unless --yes was given. It never takes silence for a yes.
func Confirm(command *cobra.Command, format string, arguments ...any) error {
	if yes, _ := command.Flags().GetBool("yes"); yes {
		return nil
	}

	question := fmt.Sprintf(format, arguments...)

	if !IsTerminal(command.InOrStdin()) {
		return fmt.Errorf("%s There is no terminal to ask on; pass --yes", question)
	}

	command.PrintErr(Printable(question), " [y/N] ")

	answers := make(chan string, 1)

	go func() {
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()

	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-command.Context().Done():
	}

	return errors.New("nothing was changed")
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)

	return ok && term.IsTerminal(int(file.Fd()))
}
