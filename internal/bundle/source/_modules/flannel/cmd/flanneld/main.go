// Command flanneld runs flannel's vxlan backend with its Kubernetes subnet manager and iptables rules.
// It takes the official daemon's flags for that setup, and leaves out etcd and the other backends.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/signal"
	"sync"
	"syscall"

	"github.com/flannel-io/flannel/pkg/backend"
	_ "github.com/flannel-io/flannel/pkg/backend/vxlan" // Registers the backend.
	"github.com/flannel-io/flannel/pkg/ipmatch"
	"github.com/flannel-io/flannel/pkg/lease"
	"github.com/flannel-io/flannel/pkg/subnet"
	"github.com/flannel-io/flannel/pkg/subnet/kube"
	"github.com/flannel-io/flannel/pkg/trafficmngr/iptables"
	"github.com/flannel-io/flannel/pkg/version"
	"k8s.io/klog/v2"
)

const (
	annotationPrefix = "flannel.alpha.coreos.com"
	resyncSeconds    = 5
)

var (
	printVersion  = flag.Bool("version", false, "print the version")
	masquerade    = flag.Bool("ip-masq", false, "masquerade traffic that leaves the pod network")
	useKubernetes = flag.Bool("kube-subnet-mgr", false, "take each node's subnet from the Kubernetes API (required)")
	apiURL        = flag.String("kube-api-url", "", "the API server; by default the pod's own Service address")
	kubeconfig    = flag.String("kubeconfig-file", "", "a kubeconfig; by default the pod's service account")
	interfaceName = flag.String("iface", "", "name or address of the interface to other nodes; by default the default route's")
	configPath    = flag.String("net-config-path", "/etc/kube-flannel/net-conf.json", "the network's configuration")
	subnetPath    = flag.String("subnet-file", "/run/flannel/subnet.env", "where to record this node's subnet")
)

func main() {
	klog.InitFlags(nil)
	flag.Parse()

	if *printVersion {
		fmt.Println(version.Version)

		return
	}

	if err := run(); err != nil {
		klog.Exit(err)
	}
}

// run leaves the device, routes and rules in place when it ends, so that a restart drops no traffic.
func run() error {
	if !*useKubernetes {
		return errors.New("this build of flanneld needs --kube-subnet-mgr")
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	subnets, err := kube.NewSubnetManager(ctx, *apiURL, *kubeconfig, annotationPrefix, *configPath, true)
	if err != nil {
		return fmt.Errorf("watching nodes: %w", err)
	}

	config, err := subnets.GetNetworkConfig(ctx)
	if err != nil {
		return fmt.Errorf("reading %s: %w", *configPath, err)
	}

	var workers sync.WaitGroup

	network, err := join(ctx, subnets, config, &workers)
	if err != nil {
		return err
	}

	own := network.Lease()
	if err := keepRules(ctx, config, own); err != nil {
		return fmt.Errorf("setting up iptables: %w", err)
	}

	if err := subnets.HandleSubnetFile(*subnetPath, config, *masquerade, own.Subnet, own.IPv6Subnet, network.MTU()); err != nil {
		klog.ErrorS(err, "Cannot record the subnet", "path", *subnetPath)
	}

	workers.Go(func() { network.Run(ctx) })

	// The network works without the Node condition that this sets, so a failure is no reason to stop.
	if err := subnets.CompleteLease(ctx, own, &workers); err != nil {
		klog.ErrorS(err, "Cannot mark the node's network as available")
	}

	workers.Wait()

	return nil
}

// join makes this node's end of the overlay and announces it to the other nodes.
func join(ctx context.Context, subnets subnet.Manager, config *subnet.Config, workers *sync.WaitGroup) (backend.Network, error) {
	if config.EnableNFTables {
		return nil, errors.New("this build of flanneld has no EnableNFTables")
	}

	family, err := ipmatch.GetIPFamily(config.EnableIPv4, config.EnableIPv6)
	if err != nil {
		return nil, err
	}

	uplink, err := ipmatch.LookupExtIface(*interfaceName, "", "", family, ipmatch.PublicIPOpts{})
	if err != nil {
		return nil, fmt.Errorf("finding the interface to other nodes: %w", err)
	}

	overlay, err := backend.NewManager(ctx, subnets, uplink).GetBackend(config.BackendType)
	if err != nil {
		return nil, fmt.Errorf("this build of flanneld has only the vxlan backend: %w", err)
	}

	network, err := overlay.RegisterNetwork(ctx, workers, config)
	if err != nil {
		return nil, fmt.Errorf("joining the overlay: %w", err)
	}

	return network, nil
}

// keepRules installs the forwarding and masquerading rules, and restores them until ctx ends.
func keepRules(ctx context.Context, config *subnet.Config, own *lease.Lease) error {
	rules := &iptables.IPTablesManager{}
	if err := rules.Init(ctx); err != nil {
		return err
	}

	rules.SetupAndEnsureForwardRules(ctx, config.Network, config.IPv6Network, resyncSeconds)

	if !*masquerade {
		return nil
	}

	// A Node's subnet cannot change, so the previous network and subnet are the present ones.
	return rules.SetupAndEnsureMasqRules(ctx,
		config.Network, own.Subnet, config.Network,
		config.IPv6Network, own.IPv6Subnet, config.IPv6Network,
		own, resyncSeconds, false)
}
