// Package kubectlcmd is `hostler kubectl`: the real kubectl, linked in.
package kubectlcmd

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/cli"
	kubectl "k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"

	"hostler.dev/hostler/internal/cli/session"
)

// New returns the command.
func New() *cobra.Command {
	return &cobra.Command{
		Use:                "kubectl [ARGUMENT...]",
		Short:              "Run kubectl on the management plane",
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, arguments []string) error {
			// kubectl reads its own --kubeconfig.
			named := slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasPrefix(argument, "--kubeconfig") })

			path, _, err := session.Kubeconfig("")
			if err == nil {
				// kubectl would pass over a missing file, and try localhost:8080.
				_, err = os.Stat(path)
			}

			if err != nil && !named {
				return err
			}

			return run(path, arguments)
		},
	}
}

// RunWith runs kubectl with a kubeconfig that never touches the disk, since kubectl ends the process without cleaning up.
func RunWith(kubeconfig []byte, arguments []string) error {
	descriptor, err := unix.MemfdCreate("kubeconfig", 0)
	if err != nil {
		return fmt.Errorf("keeping the kubeconfig in memory: %w", err)
	}

	file := os.NewFile(uintptr(descriptor), "kubeconfig")
	defer func() { _ = file.Close() }()

	if _, err := file.Write(kubeconfig); err != nil {
		return err
	}

	return run(fmt.Sprintf("/proc/self/fd/%d", descriptor), arguments)
}

// run hands the process over to kubectl: its arguments, its signals and its exit code.
func run(kubeconfig string, arguments []string) error {
	if err := os.Setenv(clientcmd.RecommendedConfigPathEnvVar, kubeconfig); err != nil {
		return err
	}

	if len(arguments) > 0 && arguments[0] == "--" {
		arguments = arguments[1:]
	}

	signal.Reset(syscall.SIGINT, syscall.SIGTERM)

	os.Args = append([]string{"kubectl"}, arguments...)
	util.CheckErr(cli.RunNoErrOutput(kubectl.NewDefaultKubectlCommand()))

	return nil
}
