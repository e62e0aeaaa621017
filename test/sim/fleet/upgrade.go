package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kubeadmv1 "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/bundle"
)

// Mechanic works on a host that is a node already. A repeat leaves alone what is done.
type Mechanic struct{ Work }

var _ work.Mechanic = Mechanic{}

// HasImage reports whether the image of a reference was imported.
func (h *Host) HasImage(reference string) bool { return h.images[reference] }

func (h *Host) importImages(files *journal.Install) {
	for _, image := range files.Images {
		h.images[image.Name] = true
	}
}

func (m Mechanic) act(deed Deed) Act {
	return Act{Deed: deed, Host: m.Host, Cluster: m.Host.Install.Cluster, Member: m.Host.Install.Member}
}

// Fetch implements work.Mechanic.
func (m Mechanic) Fetch(ctx context.Context, files *journal.Install) error {
	if err := m.spend(ctx, time.Second, 8*time.Second); err != nil {
		return err
	}

	if !m.ReachesServer() {
		return errNoRoute
	}

	m.importImages(files)

	return m.pass(ctx, Fetching)
}

// Upgrade implements work.Mechanic.
func (m Mechanic) Upgrade(ctx context.Context) error {
	install, version := m.Host.Install, m.Claim().Install.KubernetesVersion
	m.fleet.perform(m.act(BeginsUpgrade), func() {})

	if err := m.pass(ctx, BeforeUpgrade); err != nil {
		return err
	}

	if install.Member != nil {
		if err := m.upgradePods(ctx, version); err != nil {
			return err
		}
	} else if reached, _ := m.fleet.reach(install.Cluster.Endpoint, (*Host).Networked); reached == nil {
		return errors.New("kubeadm cannot read the cluster's settings")
	}

	if err := m.pass(ctx, KubeadmUpgraded); err != nil {
		return err
	}

	m.fleet.perform(m.act(UpgradesKubelet), func() { install.KubeletVersion, install.registered = version, false })

	return m.pass(ctx, KubeletUpgraded)
}

func (m Mechanic) upgradePods(ctx context.Context, version string) error {
	install := m.Host.Install

	if err := m.await(ctx, "the API server is not ready", m.Serves); err != nil {
		return err
	}

	if err := m.checkSettings(); err != nil {
		return err
	}

	if install.etcdVersion != version {
		install.etcdVersion = version

		if err := m.restartPod(ctx, RestartsEtcd, &install.etcdDown); err != nil {
			return err
		}
	}

	if err := m.pass(ctx, EtcdUpgraded); err != nil || install.APIVersion == version {
		return err
	}

	install.APIVersion = version

	return m.restartPod(ctx, UpgradesAPI, &install.apiDown)
}

// restartPod stops a static pod, which the kubelet starts again whatever becomes of the agent.
func (m Mechanic) restartPod(ctx context.Context, deed Deed, down *bool) error {
	m.fleet.perform(m.act(deed), func() { *down = true })
	m.fleet.process.After(m.fleet.loop.Between(2*time.Second, 25*time.Second), func() {
		*down = false

		m.Touch()
	})
	m.Acted()

	return m.await(ctx, "the API server does not come back", m.Serves)
}

// checkSettings fails unless the cluster's settings name the etcd and the CoreDNS of the claim's bundle. kubeadm goes by them.
func (m Mechanic) checkSettings() error {
	var settings kubeadmv1.ClusterConfiguration
	if err := yaml.UnmarshalStrict([]byte(m.Host.Install.Cluster.ConfigMaps[settingsName].Data[settingsKey]), &settings); err != nil {
		return err
	}

	for _, wanted := range []string{
		"/" + bundle.ComponentEtcd + ":" + settings.Etcd.Local.ImageTag, "/" + bundle.ComponentCoreDNS + ":" + settings.DNS.ImageTag,
	} {
		found := false
		for _, image := range m.Claim().Install.Images {
			found = found || strings.HasSuffix(image.Name, wanted) && m.HasImage(image.Name)
		}

		if !found {
			return fmt.Errorf("the cluster's settings ask for the image %s, which the host has not got from its bundle", wanted)
		}
	}

	return nil
}

// UpgradeAddOns implements work.Mechanic.
func (m Mechanic) UpgradeAddOns(ctx context.Context) error {
	if err := m.await(ctx, "the API server is not ready", m.Serves); err != nil {
		return err
	}

	if err := m.checkSettings(); err != nil {
		return err
	}

	m.fleet.perform(m.act(UpgradesAddOns), func() { m.Host.Install.Cluster.AddOns = m.Claim().Install.KubernetesVersion })

	return m.pass(ctx, UpgradingAddOns)
}
