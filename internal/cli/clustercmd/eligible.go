package clustercmd

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// showEligible says which hosts the cluster may take. On a terminal it asks, if nothing narrows a choice among more than it needs.
func (c *creation) showEligible(ctx context.Context, api *session.Session, objects []client.Object) error {
	// Nobody should be asked about a cluster that is then refused.
	if err := api.Check(ctx, objects); err != nil {
		return err
	}

	cluster := &clusterv1.Cluster{}
	cluster.Namespace = c.Namespace
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks, cluster.Spec.ClusterNetwork.Services.CIDRBlocks = c.PodSubnets, c.ServiceSubnets

	setting, err := fit.Observe(ctx, reconcile.Environment{Client: api, Clock: clock.RealClock{}}, cluster)
	if err != nil {
		return err
	}

	// The blueprint has refused any other text, so what fails here is the empty one.
	setting.VirtualIP, _ = netip.ParseAddr(c.VirtualIP)
	setting.NodeNetworks, _ = subnets.ParseNodeNetworks(c.NodeNetworks)

	var hosts v1alpha1.HostList
	if err := api.List(ctx, &hosts, client.InNamespace(c.Namespace)); err != nil {
		return err
	}

	members, err := c.describeEligible(api, setting, hosts.Items, true)
	if err != nil {
		return err
	}

	var workers []string

	if c.Workers > 0 {
		if workers, err = c.describeEligible(api, setting, hosts.Items, false); err != nil {
			return err
		}
	}

	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(members, workers))))
	if wanted := c.ControlPlanes + c.Workers; len(all) > int(wanted) && c.Hosts == "" && console.IsTerminal(api.Command.InOrStdin()) {
		return console.Confirm(api.Command, "Take any %d of these %d hosts? --hosts would narrow the choice.", wanted, len(all))
	}

	return nil
}

func (c *creation) describeEligible(api *session.Session, setting fit.Setting, hosts []v1alpha1.Host, controlPlane bool) ([]string, error) {
	machine := &clusterv1.Machine{Spec: clusterv1.MachineSpec{Version: c.Version}}
	role, count, selected := "workers", c.Workers, c.Hosts

	if controlPlane {
		role, count, selected = "control plane", c.ControlPlanes, cmp.Or(c.ControlPlaneHosts, c.Hosts)
		machine.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
	}

	var own v1alpha1.HostMachine

	selector, selectorErr := blueprint.ParseSelector(selected)
	own.Spec.HostSelector = selector

	need, err := setting.NeedOf(&own, machine)
	if err = cmp.Or(selectorErr, err); err != nil {
		return nil, err
	}

	var names []string

	for i := range hosts {
		if need.Fits(&hosts[i]) {
			names = append(names, hosts[i].Name)
		}
	}

	text := fmt.Sprintf("Eligible for the %s (%d wanted): %s", role, count, cmp.Or(strings.Join(names, ", "), "none"))

	reasons, _ := need.Explain(hosts)
	for _, reason := range reasons {
		text += "\n  " + reason
	}

	return names, console.Say(api.Command, "%s", text)
}
