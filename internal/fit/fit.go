// Package fit says whether a host suits a machine, and if not, why.
package fit

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// kubeadm refuses a control plane host with less.
const (
	controlPlaneCPUs      = 2
	controlPlaneMebibytes = 1700
)

const quarantined = "quarantined; see `hostler host show`"

// Need is what a machine asks of a host.
type Need struct {
	Selector     labels.Selector
	ControlPlane bool
	// FailureDomain, unless empty, is the value that the host must have for FailureDomainLabel.
	FailureDomain, FailureDomainLabel string
	Version                           string
	// Architectures are those for which Version has a bundle.
	Architectures sets.Set[string]
	Subnets       subnets.Subnets
	// VirtualIP, if valid, has to be on a network of a control plane host.
	VirtualIP netip.Addr
	// NodeNetworks, if there are any, have to hold an address of the host.
	NodeNetworks subnets.NodeNetworks
	// Gateways are those that are alive.
	Gateways sets.Set[string]
}

// Fits is Misfit without the words, which cost more than the check.
func (n Need) Fits(host *v1alpha1.Host) bool {
	return n.Selector.Matches(labels.Set(host.Labels)) && n.Misfit(host) == ""
}

// Misfit returns why the host cannot be claimed, in words that follow its name. It is empty if the host can.
func (n Need) Misfit(host *v1alpha1.Host) string {
	switch {
	case !n.Selector.Matches(labels.Set(host.Labels)):
		return fmt.Sprintf("not selected by %q", n.Selector.String())
	case host.Spec.Claim != nil && host.Spec.Claim.Release, reconcile.Deleting(host):
		return "being released"
	case host.Spec.Claim != nil && host.Spec.Claim.Quarantine:
		return quarantined
	case host.Spec.Claim != nil:
		return "already claimed"
	case host.Spec.Maintenance != nil:
		return "in maintenance"
	case host.Status.Connection == nil || !n.Gateways.Has(host.Status.Connection.Gateway):
		return "not connected"
	case host.Status.Work != nil:
		return quarantined
	case n.FailureDomain != "" && host.Labels[n.FailureDomainLabel] != n.FailureDomain:
		return "not in the failure domain " + n.FailureDomain
	}

	for _, problem := range host.Status.Problems {
		if n.ControlPlane || !problem.ControlPlaneOnly {
			return "unfit: " + problem.Message
		}
	}

	return n.misfitOfFacts(host)
}

func (n Need) misfitOfFacts(host *v1alpha1.Host) string {
	facts := host.Status.Facts
	subnet, overlaps := n.Subnets.Holding(facts.Addresses...)
	picked := n.NodeNetworks.Pick(facts.Addresses)

	switch {
	case host.Address() == "":
		return "without an IP address"
	case len(n.NodeNetworks) > 0 && picked == "":
		return "without an address in the node network " + n.NodeNetworks.String()
	case overlaps:
		return fmt.Sprintf("addressed from the cluster's own subnet %s; give the cluster other subnets", subnet)
	case n.ControlPlane && !n.Subnets.InFirstFamily(cmp.Or(picked, host.Address())):
		// The API server refuses to start there.
		return fmt.Sprintf("not in the address family of the Service subnet %s", n.Subnets.Services[0])
	case n.VirtualIP.IsValid() && slices.Contains(facts.Addresses, n.VirtualIP.String()):
		return fmt.Sprintf("using the cluster's virtual IP %s as its own address", n.VirtualIP)
	case n.ControlPlane && n.VirtualIP.IsValid() && !onNetwork(n.VirtualIP, facts.Networks):
		return fmt.Sprintf("not on the network of the virtual IP %s", n.VirtualIP)
	case !n.Architectures.Has(facts.Architecture):
		return fmt.Sprintf("%[1]s, which has no bundle of %[2]s; run `hostler bundle build --version %[2]s --arch %[1]s`",
			facts.Architecture, n.Version)
	case n.ControlPlane && (facts.CPUs < controlPlaneCPUs || facts.Memory.Value() < controlPlaneMebibytes<<20):
		return fmt.Sprintf("too small for a control plane, which needs %d CPUs and %d MiB", controlPlaneCPUs, controlPlaneMebibytes)
	default:
		return ""
	}
}

func onNetwork(address netip.Addr, networks []string) bool {
	return slices.ContainsFunc(networks, func(text string) bool {
		network, err := netip.ParsePrefix(text)

		return err == nil && network.Contains(address)
	})
}
