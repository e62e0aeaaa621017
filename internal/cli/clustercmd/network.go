package clustercmd

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/session"
)

// checkNetwork refuses a virtual IP that no host could hold. The API takes one, since its hosts may be enrolled later.
func checkNetwork(ctx context.Context, api *session.Session, virtualIP string) error {
	if virtualIP == "" {
		return nil
	}

	address, err := netip.ParseAddr(virtualIP)
	if err != nil {
		return err
	}

	var hosts v1alpha1.HostList
	if err := api.List(ctx, &hosts, client.InNamespace(api.Namespace)); err != nil {
		return err
	}

	networks := sets.New[string]()

	for _, host := range hosts.Items {
		for _, text := range host.Status.Facts.Networks {
			if network, err := netip.ParsePrefix(text); err == nil && network.Contains(address) {
				return nil
			}

			networks.Insert(text)
		}
	}

	if networks.Len() == 0 {
		return nil
	}

	return fmt.Errorf("no host is on the network of the virtual IP %s; choose an unused address on one of theirs (%s), "+
		"or use --endpoint with your own balancer", address, strings.Join(sets.List(networks), ", "))
}
