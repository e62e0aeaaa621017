package stock

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
)

// Fill gives a template its variables, as clusterctl would.
func Fill(template string, variables map[string]string) string {
	return os.Expand(template, func(variable string) string {
		name, fallback, _ := strings.Cut(variable, ":=")

		return cmp.Or(variables[name], fallback)
	})
}

// ForLab adds to the template of the kubeadm providers what the lab's hosts need, and Hostler's own provider takes from their facts and the bundle.
func ForLab(manifest string, built *v1alpha1.Bundle) string {
	manifest = strings.Replace(manifest, "  kubeadmConfigSpec:\n", fmt.Sprintf(`  kubeadmConfigSpec:
    clusterConfiguration: {etcd: {local: {imageTag: %q}}, dns: {imageTag: %q}}
    preKubeadmCommands:
      - >-
        printf '\n---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nconntrack: {maxPerCore: 0}\n'
        >> /run/kubeadm/kubeadm.yaml
`, built.Tag(bundle.ComponentEtcd), built.Tag(bundle.ComponentCoreDNS)), 1)

	// clusterctl spreads the template's one line over two.
	registration := regexp.MustCompile(`(?m)^( +)nodeRegistration:\s+\{?name: (["'].*["'])\}?\n`)

	return registration.ReplaceAllString(manifest, `${1}nodeRegistration:
${1}  name: ${2}
${1}  ignorePreflightErrors: [SystemVerification]
${1}  imagePullPolicy: Never
${1}  kubeletExtraArgs:
${1}    - {name: fail-cgroupv1, value: "false"}
${1}    - {name: image-gc-high-threshold, value: "100"}
${1}    - {name: eviction-hard, value: "nodefs.available<0%"}
`)
}
