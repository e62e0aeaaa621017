// Package command is the command line of hostler-agent.
package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/agent"
	"hostler.dev/hostler/internal/agent/clearance"
	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/enrol"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/lan"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/system"
	"hostler.dev/hostler/internal/agent/update"
	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/version"
	"hostler.dev/hostler/internal/wire"
)

// memoryLimit makes the collector work harder before the agent outgrows its share of a small host.
const memoryLimit = 16 << 20

// maxFileBytes bounds each file that enrol is given.
const maxFileBytes = 1 << 20

// Main runs the command line and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	// Folders get the same modes under any shell.
	syscall.Umask(0o022)

	root := &cobra.Command{
		Use:               "hostler-agent",
		Short:             "Make this host a Kubernetes node when a Hostler server asks",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(enrolCommand(), runCommand(), uninstallCommand(), tryUpdateCommand(), awaitClearanceCommand(), versionCommand())

	if err := root.ExecuteContext(ctx); err != nil {
		root.PrintErrln("hostler-agent:", err)

		return 1
	}

	return 0
}

func enrolCommand() *cobra.Command {
	var caFile, proxyFile, proxyCAFile string

	enrolment := enrol.Enrolment{Executable: "/proc/self/exe", Disk: disk.Disk{Root: "/"}, System: system.Linux{}}

	command := &cobra.Command{
		Use:     "enrol --server URL --ca-file FILE [--name NAME]",
		Short:   "Enrol this host with the token on standard input, and start the agent as a service",
		Args:    cobra.NoArgs,
		PreRunE: requireRoot,
		RunE: func(command *cobra.Command, _ []string) error {
			if enrolment.Server == "" || caFile == "" {
				return errors.New("--server and --ca-file are required: run the line that `hostler token create` prints")
			}

			token, err := bounded.ReadAll(command.InOrStdin(), wire.MaxTextBytes)
			if err != nil {
				return fmt.Errorf("read the token: %w", err)
			}

			enrolment.Token = strings.TrimSpace(string(token))

			if enrolment.CA, err = bounded.ReadFile(caFile, maxFileBytes); err != nil {
				return fmt.Errorf("read the CA: %w", err)
			}

			if enrolment.Proxy, err = readOptional(proxyFile); err != nil {
				return err
			}

			if enrolment.ProxyCA, err = readOptional(proxyCAFile); err != nil {
				return err
			}

			result, err := enrolment.Run(command.Context())
			if err != nil {
				return err
			}

			outcome := "is now enrolled"
			if result.Already {
				outcome = "is already enrolled"
			}

			_, err = fmt.Fprintf(command.OutOrStdout(), "This host %s as %s in the namespace %s, and its agent is running.\n",
				outcome, result.Name, result.Namespace)

			return err
		},
	}

	command.Flags().StringVar(&enrolment.Server, "server", "", "the gateway's URL")
	command.Flags().StringVar(&caFile, "ca-file", "", "a PEM file with the only authority to trust for the gateway")
	command.Flags().StringVar(&enrolment.Name, "name", "", "the name to ask for (default: the hostname)")
	command.Flags().StringVar(&proxyFile, "proxy-file", "", "a file with the URL of the proxy that leads to the gateway")
	command.Flags().StringVar(&proxyCAFile, "proxy-ca-file", "", "a PEM file with authorities to trust for an https:// proxy")

	return command
}

func readOptional(path string) (string, error) {
	if path == "" {
		return "", nil
	}

	content, err := bounded.ReadFile(path, maxFileBytes)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}

	return strings.TrimSpace(string(content)), nil
}

func uninstallCommand() *cobra.Command {
	removal := enrol.Removal{Disk: disk.Disk{Root: "/"}, System: system.Linux{}, Announce: lan.Linux{}.Announce}

	command := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the agent, its service and its identity from this host",
		Args:    cobra.NoArgs,
		PreRunE: requireRoot,
		RunE: func(command *cobra.Command, _ []string) error {
			notes, err := removal.Run(command.Context())
			if err != nil {
				return err
			}

			_, err = fmt.Fprintln(command.OutOrStdout(), strings.Join(append([]string{"The agent is removed."}, notes...), "\n"))

			return err
		},
	}

	command.Flags().BoolVar(&removal.KeepNode, "keep-node", false, "go on if this host is a node, and leave that running for good")
	command.Flags().BoolVar(&removal.KeepAddress, "keep-virtual-ip", false, "fix the cluster's virtual IP to this host; for the last agent to go")

	return command
}

func runCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		Short:   "Serve this enrolled host, as hostler-agent.service does",
		Args:    cobra.NoArgs,
		PreRunE: requireRoot,
		RunE: func(command *cobra.Command, _ []string) error {
			debug.SetMemoryLimit(memoryLimit)

			logger := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))

			return agent.Agent{Disk: disk.Disk{Root: "/"}, System: system.Linux{}, Logger: logger}.Run(command.Context())
		},
	}
}

func tryUpdateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "try-update",
		Short:   "Put the fetched agent in place, and take it back unless it connects, as " + update.UnitName + " does",
		Hidden:  true,
		Args:    cobra.NoArgs,
		PreRunE: requireRoot,
		RunE: func(command *cobra.Command, _ []string) error {
			folder, err := state.Open(state.Path)
			if err != nil {
				return err
			}

			return update.Host{Folder: folder, Disk: disk.Disk{Root: "/"}, Programs: system.Linux{}}.Try(command.Context(), update.Patience)
		},
	}
}

func awaitClearanceCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "await-clearance",
		Short:   "Wait until the agent knows that this member may start, as kubelet.service does",
		Hidden:  true,
		Args:    cobra.NoArgs,
		PreRunE: requireRoot,
		RunE: func(command *cobra.Command, _ []string) error {
			folder, err := state.Open(state.Path)
			if err != nil {
				return err
			}

			gate := clearance.Gate{Folder: folder, BootID: inspect.Inspector{Disk: disk.Disk{Root: "/"}}.BootID()}

			return gate.Await(command.Context(), clearance.Patience)
		},
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the agent's version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), version.String())

			return err
		},
	}
}

func requireRoot(command *cobra.Command, _ []string) error {
	if os.Geteuid() != 0 {
		return fmt.Errorf("%s needs root, since the agent installs system services: run it with sudo", command.Name())
	}

	return nil
}
