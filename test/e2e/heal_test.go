//go:build e2e

package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// healing is what the steps of the test know of those before.
type healing struct {
	hosts, members []string
	before         map[string][]string
	first          string
}

func TestAControlPlaneOfThreeHealsItself(t *testing.T) {
	lab := startLab(t, 4)
	story := &healing{hosts: []string{"host-1", "host-2", "host-3", "host-4"}, before: map[string][]string{}}

	for i, zone := range []string{"a", "a", "b", "c"} {
		lab.must("host", "label", story.hosts[i], "topology.kubernetes.io/zone="+zone)
		story.before[story.hosts[i]] = lab.fingerprint(story.hosts[i])
	}

	lab.step("three members start once the virtual IP is vacant", story.create)
	lab.step("the host that ran init dies and a spare joins", story.killFirst)
	lab.step("it comes back and is quarantined until it is released", story.comeBack)
	lab.step("a member in maintenance is off past the repair timeout, and returns as itself", story.maintain)
	lab.step("a planned replacement refuses no connection", story.replace)
	lab.step("the virtual IP fails over without the server", story.failOver)
	lab.step("with quorum lost nothing is destroyed", story.loseQuorum)
}

func (s *healing) create(t *testing.T, lab lab) {
	lab.on("server", "ip address add "+virtualIP+"/32 dev lo")
	lab.must("cluster", "create", ha, "--control-planes", "3", "--virtual-ip", virtualIP, "--repair-after", "20s", "--no-wait")
	lab.until("is in use", "cluster", "show", ha)
	lab.on("server", "ip address delete "+virtualIP+"/32 dev lo")

	s.members = lab.members(3)
	assert.Subset(t, s.members, []string{"host-3", "host-4"}, "one in each zone")
	assert.Len(t, lab.readyNodes(ha), 3)
	assert.Len(t, lab.holders(s.hosts...), 1)

	inits := lab.ranInit(s.members)
	require.Len(t, inits, 1)

	s.first = inits[0]

	lab.writeData()
}

func (s *healing) killFirst(t *testing.T, lab lab) {
	spare := other(s.hosts, s.members...)

	lab.must("lab", "kill", s.first)
	s.members = lab.members(3, s.first)

	assert.Contains(t, s.members, spare)
	assert.Contains(t, lab.must("host", "logs", spare), "kubeadm join")
	assert.Empty(t, lab.ranInit(s.members))
	assert.NotContains(t, lab.readyNodes(ha), s.first)
	lab.assertData()
}

func (s *healing) comeBack(t *testing.T, lab lab) {
	lab.must("lab", "start", s.first)
	lab.until("Quarantined", "kubectl", "get", "host", s.first, "-o", "jsonpath={.status.work.phase}")
	lab.reboot(s.first)

	assert.Empty(t, lab.on(s.first, "pgrep -l 'kube|etcd|containerd' || true"))
	assert.Contains(t, lab.on(s.first, "ls /var/lib/etcd/member/snap"), "db")
	assert.Empty(t, lab.holders(s.first))
	assert.Equal(t, s.members, lab.members(3))
	assert.Len(t, lab.readyNodes(ha), 3)

	lab.must("host", "release", s.first, "--yes")
	lab.assertAsBefore(s.first, s.before[s.first])
}

func (s *healing) maintain(t *testing.T, lab lab) {
	host := s.members[0]
	before, machine := lab.controlPlane().Spec.Membership, lab.machineOn(host)

	lab.must("host", "maintenance", "start", host)
	assert.Contains(t, lab.kubectl(ha, "get", "node", host), "SchedulingDisabled")

	_, err := lab.Run(t.Context(), "host", "maintenance", "start", s.members[1])
	require.ErrorContains(t, err, "etcd has no quorum")
	assert.Nil(t, read[v1alpha1.Host](lab, "kubectl", "get", "host", s.members[1]).Spec.Maintenance)

	lab.must("lab", "kill", host)

	lab.eventually(4*tick, func(t *assert.CollectT, lab tryLab) {
		conditions := read[clusterv1.Machine](lab, "kubectl", "get", "machine", machine).Status.Conditions
		health := meta.FindStatusCondition(conditions, v1alpha1.EtcdMemberHealthyCondition)

		require.NotNil(t, health)
		require.Equal(t, metav1.ConditionFalse, health.Status)
		assert.Greater(t, time.Since(health.LastTransitionTime.Time), 30*time.Second, "repair would have begun after 20 s")
	})

	assert.Contains(t, lab.must("cluster", "show", ha), "is in maintenance, and is not replaced")

	lab.must("lab", "start", host)
	lab.must("host", "maintenance", "end", host)

	assert.Equal(t, s.members, lab.members(3))
	assert.Equal(t, before, lab.controlPlane().Spec.Membership)
	assert.NotContains(t, lab.kubectl(ha, "get", "node", host), "SchedulingDisabled")
}

func (s *healing) replace(t *testing.T, lab lab) {
	holder := lab.holders(s.members...)[0]
	machine, probe := lab.machineOn(holder), lab.probe("server")

	lab.must("kubectl", "delete", "machine", machine)
	s.members = lab.members(3, holder)

	attempts, answered := probe.Stop(), 0

	for _, attempt := range attempts {
		assert.True(t, attempt.Connected, "at %s: %v", attempt.Began, attempt.Err)

		if attempt.Err == nil {
			answered++
		} else {
			t.Logf("at %s: %v", attempt.Began, attempt.Err)
		}
	}

	// Those that are under way as the address moves are reset.
	assert.Greater(t, answered, len(attempts)*9/10)
	lab.assertAsBefore(holder, s.before[holder])
	lab.assertData()
}

func (s *healing) failOver(t *testing.T, lab lab) {
	holder := lab.holders(s.members...)[0]

	lab.must("lab", "kill", "server")

	// An agent's restart leaves the address where it is.
	lab.on(holder, "systemctl restart hostler-agent")
	assert.Equal(t, []string{holder}, lab.holders(s.members...))

	survivor := other(s.members, holder)

	lab.must("lab", "kill", holder)
	lab.until("ok", "lab", "exec", survivor, "--", "curl", "--silent", "--fail", "--insecure", "--max-time", "1", "https://"+virtualIP+":6443/readyz")
	assert.Len(t, lab.holders(survivor, other(s.members, holder, survivor)), 1)

	lab.must("lab", "start", holder)
	lab.until("ok", "lab", "exec", holder, "--", "curl", "--silent", "--fail", "--insecure", "--max-time", "1", "https://127.0.0.1:6443/readyz")
	lab.must("lab", "start", "server")
	assert.Equal(t, s.members, lab.members(3))
}

func (s *healing) loseQuorum(t *testing.T, lab lab) {
	before := lab.controlPlane().Spec.Membership

	// A member that returns slowly would rightly be replaced once there is a quorum again.
	lab.must("kubectl", "delete", "machinehealthchecks", "--all")

	for _, host := range s.members[:2] {
		lab.must("lab", "kill", host)
	}

	lab.until("lost its quorum", "cluster", "show", ha)
	lab.must("kubectl", "scale", "controlplane", haControlPlane, "--replicas", "1")
	lab.until("QuorumLost", "kubectl", "get", "controlplane", haControlPlane)
	lab.must("kubectl", "scale", "controlplane", haControlPlane, "--replicas", "3")

	for _, host := range s.members[:2] {
		lab.must("lab", "start", host)
	}

	assert.Equal(t, s.members, lab.members(3))
	assert.Equal(t, before, lab.controlPlane().Spec.Membership)
	lab.assertData()
}
