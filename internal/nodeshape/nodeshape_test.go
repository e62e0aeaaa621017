package nodeshape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/nodeshape"
)

func TestEachLabelReachesANodeOnlyByARouteThatAllowsIt(t *testing.T) {
	for label, want := range map[string]struct{ kubelet, machine bool }{
		"gpu":                                   {kubelet: true},
		"example.com/rack":                      {kubelet: true},
		"notkubernetes.io/a":                    {kubelet: true},
		"topology.kubernetes.io/zone":           {kubelet: true},
		"node.kubernetes.io/anything":           {kubelet: true},
		"node.cluster.x-k8s.io/a":               {kubelet: true, machine: true},
		"node-role.kubernetes.io/worker":        {machine: true},
		"a.node-restriction.kubernetes.io/safe": {machine: true},
		"kubernetes.io/role":                    {},
		"team.k8s.io/a":                         {},
	} {
		assert.Equal(t, want.kubelet, nodeshape.KubeletMaySet(label), label)
		assert.Equal(t, want.machine, nodeshape.CopiedFromMachine(label), label)
	}
}

func TestANodeMayBeUpToThreeMinorVersionsOlderAndNeverNewer(t *testing.T) {
	for node, allowed := range map[string]bool{
		"v1.36.3": true, "v1.36.9": true, "v1.33.0": true, "v1.36.0-rc.1": true,
		"v1.32.9": false, "v1.37.0": false, "v2.36.3": false, "v1.36": false, "": false,
	} {
		err := nodeshape.CheckSkew(node, "v1.36.3")
		assert.Equal(t, allowed, err == nil, "%q: %v", node, err)
	}
}
