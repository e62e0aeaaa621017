package servercmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/server"
)

const backUpTheCluster = "takes no backups; back up that cluster's etcd and the server's volume instead"

// guestFlags are those of a server on an existing cluster.
type guestFlags struct {
	server.Guest

	inCluster bool
}

func (g *guestFlags) addTo(flags *pflag.FlagSet) {
	flags.BoolVar(&g.inCluster, "in-cluster", false, "run on the cluster that this pod is in")
	flags.BoolVar(&g.WithCore, "with-core", false, "on an existing cluster that has no Cluster API, run its core controllers too")
	flags.BoolVar(&g.InPlaceHooks, "in-place-hooks", false, "register as an extension of a Cluster API with the gates RuntimeSDK and InPlaceUpdates")
	flags.StringVar(&g.WebhookListen, "webhook-listen", ":9443", "on an existing cluster, the address that its API server calls")
	flags.StringVar(&g.WebhookURL, "webhook-url", "", "the URL at which the API server reaches that address (default: through the components' Service)")
}

// read returns nil for a server with an API of its own. $HOSTLER_KUBECONFIG is for the other commands, and does not count.
func (g *guestFlags) read(flags *pflag.FlagSet) (_ *server.Guest, err error) {
	path, _ := flags.GetString("kubeconfig")

	switch {
	case path == "" && !g.inCluster:
		return nil, refuseFlags(flags, "needs --kubeconfig or --in-cluster", "with-core", "in-place-hooks", "webhook-listen", "webhook-url")
	case path != "" && g.inCluster:
		return nil, errors.New("give either --kubeconfig or --in-cluster")
	case g.WithCore && g.InPlaceHooks:
		return nil, errors.New("--with-core upgrades in place by itself; leave --in-place-hooks out")
	case g.inCluster:
		g.Config, err = rest.InClusterConfig()
	default:
		g.Config, _, err = session.Load(path)
	}

	if err != nil {
		return nil, err
	}

	// The API server's own flow control sets the pace.
	g.Config.QPS = -1

	return &g.Guest, refuseFlags(flags, "is for a server with an API of its own", "api-listen", "restored")
}

func refuseFlags(flags *pflag.FlagSet, why string, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) {
			return fmt.Errorf("--%s %s", name, why)
		}
	}

	return nil
}

// refuseGuest ends a command that is for the embedded server, and says what one on an existing cluster lacks.
func refuseGuest(ctx context.Context, api *session.Session, lack string) error {
	guest, err := installation.IsGuest(ctx, api)
	if guest {
		return errors.New("this server runs on an existing cluster, and " + lack)
	}

	return err
}
