package fit

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// Setting is what the needs of all of one cluster's machines have in common.
type Setting struct {
	Network            clusterv1.ClusterNetwork
	FailureDomainLabel string
	VirtualIP          netip.Addr
	NodeNetworks       subnets.NodeNetworks
	Bundles            []v1alpha1.Bundle
	Gateways           sets.Set[string]
}

// Observe reads a cluster's setting from the cache.
func Observe(ctx context.Context, environment reconcile.Environment, cluster *clusterv1.Cluster) (Setting, error) {
	var bundles v1alpha1.BundleList

	site, siteErr := reconcile.SiteOf(ctx, environment, cluster)
	bundleErr := environment.Client.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace), client.UnsafeDisableDeepCopy)
	gateways, gatewayErr := reconcile.LiveGateways(ctx, environment.Client, environment.Clock.Now())

	setting := Setting{Network: cluster.Spec.ClusterNetwork, FailureDomainLabel: corev1.LabelTopologyZone, Bundles: bundles.Items, Gateways: gateways}
	if site != nil {
		setting.FailureDomainLabel = site.Spec.FailureDomainLabel
		// Admission lets no other text through, so what fails here is the empty one.
		setting.VirtualIP, _ = netip.ParseAddr(site.Spec.VirtualIP)
		setting.NodeNetworks, _ = subnets.ParseNodeNetworks(site.Spec.NodeNetworks)
	}

	return setting, errors.Join(siteErr, bundleErr, gatewayErr)
}

// NeedOf returns what a machine needs. The error is for its user to mend.
func (s Setting) NeedOf(hostMachine *v1alpha1.HostMachine, machine *clusterv1.Machine) (Need, error) {
	selector, err := metav1.LabelSelectorAsSelector(&hostMachine.Spec.HostSelector)
	if err != nil {
		return Need{}, fmt.Errorf("spec.hostSelector is not valid: %w", err)
	}

	ranges, err := subnets.Of(s.Network)
	if err != nil {
		return Need{}, err
	}

	if machine.Spec.Version == "" {
		return Need{}, fmt.Errorf("the Machine %s has no spec.version", machine.Name)
	}

	architectures := sets.New[string]()

	for _, bundle := range s.Bundles {
		if bundle.Spec.Version == machine.Spec.Version {
			architectures.Insert(bundle.Spec.Architecture)
		}
	}

	return Need{
		Selector: selector, ControlPlane: reconcile.IsControlPlane(machine),
		FailureDomain: machine.Spec.FailureDomain, FailureDomainLabel: s.FailureDomainLabel,
		Version: machine.Spec.Version, Architectures: architectures, Subnets: ranges, Gateways: s.Gateways, VirtualIP: s.VirtualIP,
		NodeNetworks: s.NodeNetworks,
	}, nil
}
