// Package servercmd is `hostler server`.
package servercmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/server"
)

const leastLifetime, mostLifetime = 10 * time.Second, 10 * pki.Year

// leastSoundLifetime gives agents and controllers the time to renew. A shorter one serves to test the server's own certificates.
const leastSoundLifetime = 2 * time.Minute

type logFlags struct {
	format  string
	verbose bool
}

// New returns the command.
func New() *cobra.Command {
	var (
		options server.Options
		proxy   egress.Flags
		guest   guestFlags
		logs    logFlags
	)

	command := &cobra.Command{
		Use:   "server",
		Short: "Run the management plane and the gateway that hosts dial",
		Long: "The server needs no root and no Kubernetes. It keeps its data in $HOSTLER_HOME (default ~/.hostler).\n" +
			"With --kubeconfig or --in-cluster it runs on an existing cluster instead, as one of any number of replicas.",
		Args: console.Exactly(0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.CertificateLifetime < leastLifetime || options.CertificateLifetime > mostLifetime {
				return fmt.Errorf("--certificate-lifetime takes %s to %s", leastLifetime, mostLifetime)
			}

			if options.Profiling && options.MetricsListen == "" {
				return errors.New("--profiling needs --metrics-listen, on whose address the profiles are served")
			}

			if options.Guest, err = guest.read(command.Flags()); err != nil {
				return err
			}

			if options.Home, err = home.Resolve(); err != nil {
				return err
			}

			if err := proxy.Adopt(filepath.Join(string(options.Home), "server-ca.pem")); err != nil {
				return err
			}

			if options.AgentFolder == "" {
				executable, err := os.Executable()
				if err != nil {
					return err
				}

				options.AgentFolder = filepath.Dir(executable)
			}

			if err := server.LogTo(command.ErrOrStderr(), logs.format, logs.verbose); err != nil {
				return err
			}

			if options.CertificateLifetime < leastSoundLifetime {
				log.FromContext(command.Context()).Info("With so short a --certificate-lifetime, hosts' certificates and clusters' kubeconfigs "+
					"may expire before they are renewed", "needed", leastSoundLifetime.String())
			}

			return server.Run(command.Context(), options)
		},
	}

	command.AddCommand(newKubeconfig(), newBackup(), newSchedule(), newRestore(), newSettle(), newComponents(), newHandover())

	flags := command.Flags()
	flags.StringVar(&options.Listen, "listen", ":7443", "the address that hosts dial")
	flags.StringVar(&options.Advertise, "advertise", "", "the URL at which hosts reach that address (default: this machine's IP address)")
	flags.StringVar(&options.APIListen, "api-listen", "127.0.0.1:7444", "the address of the Kubernetes API")
	flags.StringVar(&options.AgentFolder, "agent-dir", "", "the folder that holds the agent's binaries (default: that of hostler)")
	flags.BoolVar(&options.NoAgentUpdates, "no-agent-updates", false, "leave each agent at the build that it has")
	flags.BoolVar(&options.Restored, "restored", false, "the data is an earlier copy that was put back by hand: treat it as a restored backup")
	flags.DurationVar(&options.CertificateLifetime, "certificate-lifetime", pki.Year,
		"how long the certificates of the server and the agents last; less than 2m is only for tests without hosts")
	flags.StringSliceVar(&options.AWSNamespaces, "aws-namespaces", nil, "the namespaces that may use this server's own AWS credentials; '*' for all")
	flags.BoolVar(&options.AWSNoRouteCheck, "aws-no-route-check", false, "launch instances even where no route to this server can be seen")
	flags.StringVar(&options.MetricsListen, "metrics-listen", "", "the address of /metrics, /healthz and /readyz, in plain HTTP (default: none)")
	flags.BoolVar(&options.Profiling, "profiling", false, "also serve Go's profiles at /debug/pprof/ on the address of --metrics-listen")
	flags.BoolVar(&logs.verbose, "verbose", false, "also log what the Kubernetes API and Cluster API do")
	flags.StringVar(&logs.format, "log-format", "text", "text or json")
	guest.addTo(flags)
	proxy.AddTo(flags, "the server reaches AWS and clusters at public addresses (default: $HTTPS_PROXY)")
	proxy.AddExemptionsTo(flags, "private addresses and $NO_PROXY")

	return command
}
