package node

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
)

// UpgradeAddOns gives the claim's version to what kubeadm keeps in the cluster, kube-proxy and CoreDNS among it.
func (n *Node) UpgradeAddOns(ctx context.Context) error {
	var config struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Apply      struct {
			KubernetesVersion string `json:"kubernetesVersion"`
			Patches           struct {
				Directory string `json:"directory"`
			} `json:"patches"`
		} `json:"apply"`
	}

	config.APIVersion, config.Kind = "kubeadm.k8s.io/v1beta4", "UpgradeConfiguration"
	config.Apply.KubernetesVersion, config.Apply.Patches.Directory = n.claim().Install.KubernetesVersion, patchFolder

	encoded, err := json.Marshal(config)
	if err = errors.Join(err, n.Files.Write(kubeadmConfig, encoded, 0o600)); err != nil {
		return err
	}

	err = n.perform(ctx, step{"upgrading the add-ons", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, startLimit)
		defer cancel()

		return await(ctx, n.runAddOnPhases)
	}})

	return errors.Join(err, n.removeConfigs())
}

func (n *Node) runAddOnPhases(ctx context.Context) error {
	for _, phase := range [][]string{{"upload-config", "all"}, {"bootstrap-token"}, {"addon", "kube-proxy"}, {"addon", "coredns"}} {
		said, err := n.ask(ctx, kubeadm, slices.Concat([]string{"upgrade", "apply", "phase"}, phase, []string{"--config", kubeadmConfig})...)

		// The pod of a member that has left lingers for a minute, and kubeadm takes it for one that is still to be upgraded.
		if err == nil && strings.Contains(said, "have not been upgraded") {
			err = errors.New(said)
		}

		if err != nil && hasCoreDNSOf(n.claim().Install, err.Error()) {
			n.Log.Print("CoreDNS has the bundle's version already")
		} else if err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(5 * time.Second):
			}

			return err
		}
	}

	return nil
}

// hasCoreDNSOf reports whether kubeadm only complains that it does not know the running CoreDNS, and that is the bundle's.
// It checks the Corefile against its own release's CoreDNS, whichever one the cluster is to have.
func hasCoreDNSOf(install *journal.Install, complaint string) bool {
	return strings.Contains(complaint, "unable to get list of changes") && slices.ContainsFunc(install.Images, func(image journal.Artifact) bool {
		_, version, found := strings.Cut(image.Name, "/coredns:v")

		return found && (strings.Contains(complaint, "start version '"+version+"'") || strings.Contains(complaint, "from '"+version+"'"))
	})
}
