package clustercmd

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/subnets"
)

// checkNetworks refuses a node network or a virtual IP that suits no host. The API takes either, since its hosts may be enrolled later.
func (c *creation) checkNetworks(ctx context.Context, api *session.Session) error {
	if c.VirtualIP == "" && len(c.NodeNetworks) == 0 {
		return nil
	}

	var (
		hosts     v1alpha1.HostList
		addresses []string
		networks  = sets.New[string]()
	)

	err := api.List(ctx, &hosts, client.InNamespace(api.Namespace))

	for _, host := range hosts.Items {
		addresses = append(addresses, host.Status.Facts.Addresses...)
		networks.Insert(host.Status.Facts.Networks...)
	}

	if err != nil || networks.Len() == 0 {
		return err
	}

	theirs, theirsErr := subnets.ParseNodeNetworks(sets.List(networks))
	given, err := subnets.ParseNodeNetworks(c.NodeNetworks)

	switch err = cmp.Or(err, theirsErr); {
	case err != nil:
		return err
	case len(given) > 0 && given.Pick(addresses) == "":
		return fmt.Errorf("no host has an address in the node network %s; theirs are in %s", given, theirs)
	case c.VirtualIP != "" && theirs.Pick([]string{c.VirtualIP}) == "":
		return fmt.Errorf("no host is on the network of the virtual IP %s; choose an unused address on one of theirs (%s), "+
			"or use --endpoint with your own balancer", c.VirtualIP, theirs)
	default:
		return nil
	}
}
