//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"

	"hostler.dev/hostler/api/v1alpha1"
)

// recovering is what the steps of the test know of those before.
type recovering struct {
	members, former []string
	worker          string
	workerUID       string
}

func TestEtcdIsRebuiltFromASurvivorOrASnapshot(t *testing.T) {
	lab, story := startLab(t, 4), &recovering{}

	lab.step("a cluster with a quorum is not recovered", story.create)
	lab.step("two of three are destroyed, and every acknowledged write comes back", story.recover)
	lab.step("the two start again without the server, and form no second cluster", story.haunt)
	lab.step("a snapshot that is cut short is refused", story.snapshot)
	lab.step("all three are destroyed, and the snapshot's data comes back", story.restore)
	lab.step("a cluster that runs goes back to the snapshot", story.rollBack)
}

func (s *recovering) create(t *testing.T, lab lab) {
	lab.must("cluster", "create", ha, "--control-planes", "3", "--workers", "1", "--virtual-ip", virtualIP, "--yes")

	s.members, s.worker = lab.members(3), lab.hostsOf(ha, "workers")[0]
	s.workerUID = lab.readyNodes(ha)[s.worker]

	lab.refuses("the cluster has a quorum", "etcd", "recover", ha, "--yes")
	assert.Nil(t, lab.controlPlane().Spec.Recovery)
}

// writeUntilRefused creates one ConfigMap after another, and passes on the name of each that the cluster has acknowledged.
func (l lab) writeUntilRefused(ctx context.Context) <-chan string {
	acknowledged := make(chan string, 1000)

	go func() {
		defer close(acknowledged)

		for i := range cap(acknowledged) {
			name := fmt.Sprint("write-", i)
			if _, err := l.Run(ctx, "cluster", "kubectl", ha, "create", "configmap", name, "--request-timeout", "3s"); err != nil {
				return
			}

			acknowledged <- "configmap/" + name
		}
	}()

	return acknowledged
}

func (s *recovering) recover(t *testing.T, lab lab) {
	// The holder of the address goes last, so that writes go on until the quorum is lost.
	holder := lab.holders(s.members...)[0]
	survivor := other(s.members, holder)
	s.former = []string{other(s.members, holder, survivor), holder}

	acknowledged := lab.writeUntilRefused(t.Context())
	written := []string{<-acknowledged, <-acknowledged, <-acknowledged}

	for _, host := range s.former {
		lab.must("lab", "kill", host)
	}

	for name := range acknowledged {
		written = append(written, name)
	}

	lab.must("lab", "add", "host-5")
	lab.must("lab", "add", "host-6")
	lab.until("goes on with the data of "+survivor+", at revision", "etcd", "recover", ha, "--dry-run")
	t.Log(lab.must("etcd", "recover", ha, "--yes"))

	s.members = lab.members(3, s.former...)
	assert.Contains(t, s.members, survivor)
	assert.Subset(t, strings.Fields(lab.kubectl(ha, "get", "configmaps", "-o", "name")), written)
	assert.NotEmpty(t, lab.on(survivor, "ls /var/lib/etcd/before-*/snap/db"))
	s.assertWorking(t, lab, "recovered")
}

// assertWorking sees that the same worker runs a new pod, and that the cluster has no other Node but its members.
func (s *recovering) assertWorking(t *testing.T, lab lab, pod string) {
	t.Helper()

	lab.kubectl(ha, "run", pod, "--image", "lab.test/busybox", "--overrides", `{"spec": {"nodeName": "`+s.worker+`"}}`,
		"--", "sh", "-c", "echo alive; sleep 86400")
	lab.until("alive", "cluster", "kubectl", ha, "logs", pod)
	lab.kubectl(ha, "wait", "--for", "condition=Ready", "nodes", "--all", "--timeout", "2m")

	nodes := lab.readyNodes(ha)
	assert.Len(t, nodes, len(s.members)+1)
	assert.Equal(t, s.workerUID, nodes[s.worker])
}

func (s *recovering) haunt(t *testing.T, lab lab) {
	lab.must("lab", "kill", "server")

	for _, host := range s.former {
		lab.must("lab", "start", host)
	}

	for _, host := range s.former {
		lab.until("etcd was rebuilt without this member", "lab", "exec", host, "--", "journalctl", "--boot", "--unit", "hostler-agent")
	}

	lab.must("lab", "start", "server")

	for _, host := range s.former {
		lab.until("Quarantined", "kubectl", "get", "host", host, "-o", "jsonpath={.status.work.phase}")
		assert.Empty(t, lab.on(host, "pgrep -l 'kube|etcd' || true"))
		assert.Contains(t, lab.on(host, "ls /var/lib/etcd/member/snap"), "db")
		assert.Empty(t, lab.holders(host))
		lab.must("host", "release", host, "--yes")
	}

	assert.Equal(t, s.members, lab.members(3))
}

func (s *recovering) snapshot(t *testing.T, lab lab) {
	lab.writeData()
	lab.must("etcd", "snapshot", ha, "--name", "short")
	lab.must("etcd", "snapshot", ha, "--name", "whole")
	lab.kubectl(ha, "create", "configmap", "too-late")

	stored := read[v1alpha1.EtcdSnapshot](lab, "kubectl", "get", "etcdsnapshot", "short").Spec.Stored
	require.NoError(t, os.Truncate(stored.Location, stored.Size/2))

	before := lab.controlPlane().Spec.Membership.Members

	lab.refuses("is cut short", "etcd", "restore", ha, "--snapshot", "short", "--yes")
	assert.Equal(t, before, lab.controlPlane().Spec.Membership.Members)
	assert.Equal(t, s.members, lab.members(3))
}

// revision is that of a write, and so the cluster's latest.
func (l lab) revision() int64 {
	l.t.Helper()

	written := l.kubectl(ha, "create", "configmap", "mark-"+rand.String(8), "-o", "jsonpath={.metadata.resourceVersion}")

	revision, err := strconv.ParseInt(written, 10, 64)
	require.NoError(l.t, err)

	return revision
}

func (s *recovering) restore(t *testing.T, lab lab) {
	before := lab.revision()

	for _, host := range s.members {
		lab.must("lab", "kill", host)
	}

	lab.must("lab", "add", "host-7")
	lab.until("a new machine does", "etcd", "restore", ha, "--dry-run")
	t.Log(lab.must("etcd", "restore", ha, "--yes"))

	s.members = lab.members(3, s.members...)
	s.assertRestored(t, lab, before)
}

func (s *recovering) assertRestored(t *testing.T, lab lab, before int64) {
	t.Helper()

	lab.assertData()
	assert.NotContains(t, lab.kubectl(ha, "get", "configmaps"), "too-late")
	assert.Greater(t, lab.revision(), before)
	s.assertWorking(t, lab, "restored")
}

func (s *recovering) rollBack(t *testing.T, lab lab) {
	lab.kubectl(ha, "delete", "pod", "restored", "--now")
	lab.must("etcd", "snapshot", ha, "--name", "later")
	lab.kubectl(ha, "create", "configmap", "too-late")

	before, seed := lab.revision(), s.members[0]
	t.Log(lab.must("etcd", "restore", ha, "--host", seed, "--yes"))
	assert.NotEmpty(t, lab.on(seed, "ls /var/lib/etcd/before-*/snap/db"))

	for _, host := range s.members[1:] {
		lab.until("Quarantined", "kubectl", "get", "host", host, "-o", "jsonpath={.status.work.phase}")
		assert.Contains(t, lab.on(host, "ls /var/lib/etcd/member/snap"), "db")
		lab.must("host", "release", host, "--yes")
	}

	assert.Equal(t, s.members, lab.members(3))
	s.assertRestored(t, lab, before)
}
