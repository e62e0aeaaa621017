// Package dashboardcmd is `hostler dashboard`. A browser can neither present a kubeconfig nor pin a key, so the command does both for it.
package dashboardcmd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/lab"
)

const headerTimeout = 10 * time.Second

type options struct {
	port      uint16
	gateway   string
	noBrowser bool
}

// New returns the command.
func New() *cobra.Command {
	var chosen options

	command := &cobra.Command{
		Use: "dashboard", Short: "Show hosts and clusters live in a browser", Args: console.Exactly(0),
		RunE: session.Run(func(ctx context.Context, api *session.Session, _ []string) error { return chosen.run(ctx, api) }),
	}
	command.Flags().Uint16Var(&chosen.port, "port", 0, "the port on 127.0.0.1 that the browser uses (default: any that is free)")
	command.Flags().StringVar(&chosen.gateway, "gateway", "", "the URL at which this machine reaches the server (default: the advertised one)")
	command.Flags().BoolVar(&chosen.noBrowser, "no-browser", false, "only print the link")

	return command
}

func (o options) run(ctx context.Context, api *session.Session) error {
	server, err := o.connect(ctx, api)
	if err != nil {
		return err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(o.port))))
	if err != nil {
		return fmt.Errorf("%w; choose another port with --port", err)
	}

	start := ""
	if api.Command.Flags().Changed("namespace") {
		start = "#/" + api.Namespace
	}

	entrance := newDoor(server.proxy(), start, time.Now)
	local := &http.Server{Handler: entrance, ReadHeaderTimeout: headerTimeout}
	link := "http://" + listener.Addr().String() + entrance.link()

	defer context.AfterFunc(ctx, func() { _ = local.Close() })()

	console.Remark(api.Command, "This link opens the dashboard once, within %.0f minutes. It works until you stop this command.", linkLife.Minutes())

	if err := console.Say(api.Command, "%s", link); err != nil {
		return errors.Join(err, listener.Close())
	}

	if !o.noBrowser {
		openBrowser(link)
	}

	if err := local.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	return nil
}

// connect returns once the server has taken the user's credential.
func (o options) connect(ctx context.Context, api *session.Session) (*upstream, error) {
	address, err := installation.ReadAddress(ctx, api)
	if err != nil {
		return nil, fmt.Errorf("reading the server's address: %w", err)
	}

	if o.gateway != "" {
		address.URL = o.gateway
	}

	gateway, err := url.Parse(address.URL)
	if err != nil || gateway.Scheme != "https" || gateway.Host == "" {
		return nil, fmt.Errorf("%q is not a URL such as https://hostler.example.com:7443", address.URL)
	}

	if api.InLab() && o.gateway == "" {
		if gateway.Host, err = lab.Forward(ctx, api.Home, gateway.Host); err != nil {
			return nil, err
		}
	}

	server, err := newUpstream(api.Config(), gateway.Host, address.Pin)
	if err != nil {
		return nil, err
	}

	return server, server.greet(ctx)
}

// openBrowser does nothing without a display, where a text browser would use the link up. If it fails, the user still has the link.
func openBrowser(link string) {
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return
	}

	go func() { _ = exec.Command("xdg-open", link).Run() }()
}
