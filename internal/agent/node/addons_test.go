package node

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/agent/journal"
)

func TestOnlyTheBundlesOwnCoreDNSMayBeUnknownToKubeadm(t *testing.T) {
	const unknown = "addon/coredns: unable to get list of changes to the configuration.: "

	install := &journal.Install{Images: []journal.Artifact{
		{Name: "registry.k8s.io/kube-proxy:v1.34.3"}, {Name: "registry.k8s.io/coredns/coredns:v1.14.2"},
	}}

	for complaint, harmless := range map[string]bool{
		unknown + "start version '1.14.2' not supported":     true,
		unknown + "cannot migrate from '1.14.2' to '1.12.1'": true,
		unknown + "start version '1.14.1' not supported":     false,
		unknown + "cannot migrate from '1.14.1' to '1.14.2'": false,
		unknown + "start version '1.34.3' not supported":     false,
		"addon/coredns: connection refused":                  false,
	} {
		assert.Equal(t, harmless, hasCoreDNSOf(install, complaint), complaint)
	}
}
