//go:build e2e

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAControlPlaneGrowsShrinksAndTakesNewSettings(t *testing.T) {
	whole := startLab(t, 3)
	before := map[string][]string{}

	for _, host := range []string{"host-1", "host-2", "host-3"} {
		before[host] = whole.fingerprint(host)
	}

	var members []string

	whole.step("one member grows to three", func(t *testing.T, lab lab) {
		lab.must("cluster", "create", ha, "--virtual-ip", virtualIP)
		lab.writeData()
		lab.must("pool", "scale", ha, "control-plane", "3")

		assert.Len(t, lab.readyNodes(ha), 3)
		assert.Len(t, lab.ranInit(lab.members(3)), 1)
	})

	whole.step("three shrink to one", func(t *testing.T, lab lab) {
		lab.must("pool", "scale", ha, "control-plane", "1", "--yes")
		members = lab.members(1)

		assert.Len(t, lab.readyNodes(ha), 1)
		lab.assertData()
	})

	whole.step("changed settings reach its successor", func(t *testing.T, lab lab) {
		lab.must("kubectl", "patch", "controlplane", haControlPlane, "--type", "merge", "--patch",
			`{"spec": {"kubeadm": {"apiServer": {"extraArgs": [{"name": "event-ttl", "value": "23m"}]}}}}`)
		members = lab.members(1, members...)

		assert.Contains(t, lab.on(members[0], "ps -ww -o args= -C kube-apiserver"), "--event-ttl=23m")
		lab.assertData()
	})

	whole.step("deletion leaves each host as before", func(_ *testing.T, lab lab) {
		lab.must("cluster", "delete", ha, "--yes")

		for host, fingerprint := range before {
			lab.assertAsBefore(host, fingerprint)
		}
	})
}
