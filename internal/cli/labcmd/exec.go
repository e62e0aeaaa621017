package labcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/lab"
)

func newExec() *cobra.Command {
	return &cobra.Command{
		Use:     "exec HOST|server -- COMMAND [ARGUMENT...]",
		Short:   "Run a command as root on a host, or in the server's network",
		Example: "  hostler lab exec host-1 -- journalctl --unit hostler-agent\n  hostler lab exec host-1 -- bash",
		Args: func(command *cobra.Command, arguments []string) error {
			if len(arguments) < 2 || command.ArgsLenAtDash() == 0 || command.ArgsLenAtDash() > 1 {
				return fmt.Errorf("name one host and a command: %s", command.UseLine())
			}

			return nil
		},
		DisableFlagsInUseLine: true,
		RunE:                  withLab(runExec),
	}
}

func runExec(command *cobra.Command, opened *lab.Lab, arguments []string) error {
	ending := []os.Signal{syscall.SIGTERM, syscall.SIGHUP}

	// A terminal sends Ctrl-C to the command too, and what it means is for the command to decide.
	if onTerminal() {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)
	} else {
		ending = append(ending, syscall.SIGINT)
	}

	ctx, stop := signal.NotifyContext(context.WithoutCancel(command.Context()), ending...)
	defer stop()

	//nolint:forbidigo // The user's program gets the terminal, as with ssh.
	streams := lab.Streams{In: command.InOrStdin(), Out: command.OutOrStdout(), Err: command.ErrOrStderr()}
	err := opened.Exec(ctx, arguments[0], arguments[1:], streams)

	var exit *exec.ExitError
	if errors.As(err, &exit) {
		if status, known := exit.Sys().(syscall.WaitStatus); known && status.Signaled() {
			return signalError{status.Signal()}
		}
	}

	return err
}

// signalError gives a command that died of a signal the exit code that a shell would.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "the command was ended by a signal: " + e.signal.String() }

func (e signalError) ExitCode() int { return 128 + int(e.signal) }
