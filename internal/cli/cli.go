// Package cli is the root of the command line. Each command has a package of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	kubernetesversion "k8s.io/component-base/version"

	"hostler.dev/hostler/internal/cli/bundlecmd"
	"hostler.dev/hostler/internal/cli/clustercmd"
	"hostler.dev/hostler/internal/cli/configcmd"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/dashboardcmd"
	"hostler.dev/hostler/internal/cli/doctorcmd"
	"hostler.dev/hostler/internal/cli/etcdcmd"
	"hostler.dev/hostler/internal/cli/hostcmd"
	"hostler.dev/hostler/internal/cli/kubectlcmd"
	"hostler.dev/hostler/internal/cli/labcmd"
	"hostler.dev/hostler/internal/cli/poolcmd"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/cli/tokencmd"
	"hostler.dev/hostler/internal/version"
)

// Main runs the command line and returns its exit code. The server is passed in, so that tests of
// the rest do not link a Kubernetes API server.
func Main(newServer func() *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	// A second signal ends a command that is slow to stop.
	context.AfterFunc(ctx, stop)

	// A plain `go build` leaves Kubernetes a version that kubectl cannot parse. With a stamped one, this is refused.
	_ = kubernetesversion.SetDynamicVersion("v0.0.0-unstamped")

	return Run(ctx, WithServer(newServer), os.Args[1:])
}

// WithServer returns every command.
func WithServer(newServer func() *cobra.Command) *cobra.Command {
	// Kubernetes' packages put a --version of their own here, which cobra would add to every command.
	// It does so as soon as a command's flags are grouped, so none may be made before this.
	pflag.CommandLine = pflag.NewFlagSet("hostler", pflag.ContinueOnError)

	root := New()
	root.AddCommand(newServer())

	return root
}

// New returns every command but the server.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "hostler",
		Short:         "Turn Linux machines into Kubernetes clusters",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}

	session.AddFlags(root.PersistentFlags())
	console.AddFlags(root.PersistentFlags())
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(tokencmd.New(), hostcmd.New(), bundlecmd.New(), clustercmd.New(), poolcmd.New(), configcmd.New(), etcdcmd.New())
	root.AddCommand(dashboardcmd.New(), doctorcmd.New(), kubectlcmd.New(), labcmd.New(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return console.Say(command, "%s", version.String()) },
	})
	completeNames(root)

	return root
}

// Run executes a command and returns its exit code.
func Run(ctx context.Context, root *cobra.Command, arguments []string) int {
	root.SetArgs(nounFirst(arguments))

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}

	// A program that ran has spoken for itself.
	if !errors.As(err, new(*exec.ExitError)) {
		console.Remark(root, "hostler: %v", err)
	}

	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) && coded.ExitCode() > 0 {
		return coded.ExitCode()
	}

	return 1
}

// nounFirst makes `host get` of kubectl's `get hosts`, wherever the flags stand.
func nounFirst(arguments []string) []string {
	verb := nextWord(arguments, 0)
	noun := nextWord(arguments, verb+1)

	if noun >= len(arguments) || !slices.Contains([]string{"get", "describe", "delete"}, arguments[verb]) {
		return arguments
	}

	return slices.Concat([]string{arguments[noun], arguments[verb]}, arguments[:verb], arguments[verb+1:noun], arguments[noun+1:])
}

// nextWord returns the index of the first argument from start that is neither a flag nor a flag's value.
func nextWord(arguments []string, start int) int {
	for ; start < len(arguments) && strings.HasPrefix(arguments[start], "-"); start++ {
		if slices.Contains([]string{"-n", "--namespace", "-o", "--output", "--timeout", "--kubeconfig"}, arguments[start]) {
			start++
		}
	}

	return start
}
