//go:build e2e

package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/workload"
)

// upkeep is what the steps of the test know of those before.
type upkeep struct {
	members     []string
	firstExpiry time.Time
}

func TestAControlPlaneIsKeptUp(t *testing.T) {
	t.Setenv("HOSTLER_LAB_SERVER_FLAGS", "--certificate-lifetime 3m")

	lab, story := startLab(t, 3), &upkeep{}

	lab.step("a cluster starts with certificates for three minutes", story.create)
	lab.step("a snapshot holds what was written", story.snapshot)
	lab.step("a schedule keeps the last two", story.schedule)
	lab.step("members are defragmented one at a time", story.defragment)
	lab.step("the cluster outlives its first certificates", story.outlive)
}

func (s *upkeep) create(t *testing.T, lab lab) {
	manifest := lab.must("cluster", "create", ha, "--control-planes", "3", "--virtual-ip", virtualIP, "--dry-run",
		"--apiserver-arg", "etcd-compaction-interval=10s")
	require.NoError(t, lab.Apply(t.Context(), strings.Replace(manifest, "  kubeadm:\n", "  kubeadm:\n    certificateValidity: 3m\n", 1)))

	s.members = lab.members(3)

	lab.eventually(tick, func(t *assert.CollectT, lab tryLab) {
		for _, host := range read[v1alpha1.HostList](lab, "kubectl", "get", "hosts").Items {
			require.NotNil(t, host.Status.Member)
			require.NotNil(t, host.Status.Member.CertificatesExpire)

			if expiry := host.Status.Member.CertificatesExpire.Time; expiry.After(s.firstExpiry) {
				s.firstExpiry = expiry
			}
		}
	})

	// The server's and the agents' are older than these.
	require.WithinDuration(t, time.Now(), s.firstExpiry, 3*time.Minute)

	stored := lab.storedExpiry()
	require.WithinDuration(t, time.Now(), stored, 3*time.Minute)

	if stored.After(s.firstExpiry) {
		s.firstExpiry = stored
	}
}

// storedExpiry is that of the kubeconfig with which the server reaches the cluster.
func (l lab) storedExpiry() time.Time {
	l.t.Helper()

	stored := read[corev1.Secret](l, "kubectl", "get", "secret", workload.KubeconfigName(ha))

	config, err := workload.Config(&stored)
	require.NoError(l.t, err)

	chain, err := cert.ParseCertsPEM(config.CertData)
	require.NoError(l.t, err)

	return chain[0].NotAfter
}

func (s *upkeep) snapshot(t *testing.T, lab lab) {
	lab.kubectl(ha, "create", "configmap", "written-before", "--from-literal", "a=b")
	lab.must("etcd", "snapshot", ha, "--name", "first")

	stored := read[v1alpha1.EtcdSnapshot](lab, "kubectl", "get", "etcdsnapshot", "first").Spec.Stored

	content, err := os.ReadFile(stored.Location)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(content)), stored.SHA256)

	database, err := bolt.Open(stored.Location, 0o400, &bolt.Options{ReadOnly: true})
	require.NoError(t, err)

	var found bool

	require.NoError(t, database.View(func(transaction *bolt.Tx) error {
		return transaction.Bucket([]byte("key")).ForEach(func(_, value []byte) error {
			found = found || strings.Contains(string(value), "/registry/configmaps/default/written-before")

			return nil
		})
	}))
	require.NoError(t, database.Close())
	assert.True(t, found)
}

func (s *upkeep) schedule(t *testing.T, lab lab) {
	machines, seen := lab.must("kubectl", "get", "machines", "-o", "name"), map[string]bool{}
	folder := filepath.Join(lab.Home.LabServer().Snapshots(), "default", ha)

	lab.must("etcd", "schedule", ha, "--every", "10s", "--keep", "2")

	lab.eventually(tick, func(t *assert.CollectT, _ tryLab) {
		files, err := filepath.Glob(filepath.Join(folder, "*.db"))
		require.NoError(t, err)

		for _, file := range files {
			seen[file] = true
		}

		assert.Greater(t, len(seen), 3)
		assert.Len(t, files, 3, "two, and the one that was asked for")
	})

	lab.must("etcd", "schedule", ha, "--every", "0")
	assert.Contains(t, lab.must("etcd", "list", ha), "first")
	assert.Equal(t, machines, lab.must("kubectl", "get", "machines", "-o", "name"))
}

func (s *upkeep) defragment(t *testing.T, lab lab) {
	var ballast strings.Builder
	for i := range 80 {
		fmt.Fprintf(&ballast, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ballast-%d", "labels": {"ballast": ""}}, "data": {"a": %q}}`,
			i, strings.Repeat("x", 1e6))
	}

	_, err := lab.Feed(t.Context(), ballast.String(), "cluster", "kubectl", ha, "create", "-f", "-")
	require.NoError(t, err)

	lab.must("etcd", "snapshot", ha, "--name", "large")
	assert.Greater(t, read[v1alpha1.EtcdSnapshot](lab, "kubectl", "get", "etcdsnapshot", "large").Spec.Stored.Size, int64(80e6))

	// The file shrinks by defragmentation alone. That may come before all the ballast has gone, but frees 64 MiB at least.
	const database = "/var/lib/etcd/member/snap/db"

	probe, sizes := lab.probe("server"), map[string]string{}
	for _, host := range s.members {
		sizes[host] = lab.on(host, "stat --format %s "+database)
	}

	lab.kubectl(ha, "delete", "configmaps", "--selector", "ballast", "--wait=false")

	lab.eventually(tick, func(t *assert.CollectT, lab tryLab) {
		for _, host := range s.members {
			lab.on(host, fmt.Sprintf("test $(stat --format %%s %s) -lt $((%s - (32 << 20)))", database, sizes[host]))

			reported := read[v1alpha1.Host](lab, "kubectl", "get", "host", host)
			require.NotNil(t, reported.Status.Member)
			assert.NotEmpty(t, reported.Status.Member.Defragmented)
		}
	})

	// Each had a turn of its own, and the address answered throughout.
	orders := strings.Fields(lab.must("kubectl", "get", "hosts", "-o", "jsonpath={.items[*].status.member.defragmented}"))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(orders))), 3)

	for _, attempt := range probe.Stop() {
		assert.True(t, attempt.Connected, "at %s: %v", attempt.Began, attempt.Err)
	}

	assert.Equal(t, s.members, lab.members(3))
}

func (s *upkeep) outlive(t *testing.T, lab lab) {
	require.Eventually(t, func() bool { return time.Now().After(s.firstExpiry) }, patience, tick)

	certificates := read[overview.Cluster](lab, "cluster", "show", ha).Certificates
	assert.True(t, certificates.Expiry.After(time.Now()), "%s on %s", certificates.Expiry, certificates.Host)
	assert.Empty(t, certificates.Failures)
	assert.True(t, lab.storedExpiry().After(time.Now()))

	// Cluster API takes the new kubeconfig up by itself, or it could not pass a label on to a Node.
	lab.must("kubectl", "label", "machine", lab.machineOn(s.members[0]), "node.cluster.x-k8s.io/renewed=yes")
	lab.until(s.members[0], "cluster", "kubectl", ha, "get", "nodes", "--selector", "node.cluster.x-k8s.io/renewed", "-o", "name")

	// On a new connection, an agent has to show a certificate that is good now.
	lab.must("lab", "kill", "server")
	lab.must("lab", "start", "server")
	lab.must("etcd", "snapshot", ha, "--name", "renewed")

	for _, host := range s.members {
		assert.Contains(t, lab.on(host, "journalctl --unit hostler-agent"), "Renewed the certificate")
	}

	// An open connection would hide an old certificate. These are etcd's, and the API servers' to the kubelets.
	for _, host := range s.members {
		lab.on(host, "ss --kill --tcp '( dport = :2379 or dport = :2380 or dport = :10250 )' >/dev/null")
	}

	// A pod takes the controller manager and the scheduler, and its log the API server's certificate for kubelets.
	lab.until("created", "cluster", "kubectl", ha, "create", "deployment", "later", "--image", "lab.test/busybox", "--", "sh", "-c",
		"echo alive; sleep 86400")
	lab.until("alive", "cluster", "kubectl", ha, "logs", "deployment/later")
	assert.Equal(t, s.members, lab.members(3))
}
