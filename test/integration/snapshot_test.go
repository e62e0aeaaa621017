package integration_test

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

func (m *machine) upload(order *wire.SnapshotOrder, content []byte) error {
	pieces, err := m.calls().PutSnapshot(m.t.Context())
	require.NoError(m.t, err)

	// The answer says why, if one of these fails.
	_, _ = pieces.Send(&wire.SnapshotPiece{Order: order}), pieces.Send(&wire.SnapshotPiece{Data: content})
	_, err = pieces.CloseAndReceive()

	return err
}

func TestASnapshotIsTakenOnlyWholeOnceAndFromTheHostThatWasAsked(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	member, stranger := tenant.withVoters(1)[0], tenant.enrolled("stranger")

	database := bytes.Repeat([]byte("etcd"), 1024)
	sum := sha256.Sum256(database)
	whole := append(database, sum[:]...)

	// The cluster is paused, so these stand in for the controller.
	ask := func(name string) *wire.SnapshotOrder {
		snapshot := v1alpha1.NewEtcdSnapshot(tenant.namespace, "demo", name)
		snapshot.Finalizers = []string{v1alpha1.Finalizer}
		snapshot.Spec.Attempt = &v1alpha1.SnapshotAttempt{
			ID: name, Began: member.host().CreationTimestamp, HostName: "host-0", ClaimID: member.host().Spec.Claim.ID,
		}
		require.NoError(t, tenant.api.Create(t.Context(), snapshot))

		return &wire.SnapshotOrder{Name: name, Id: name}
	}
	good, short := ask("good"), ask("short")

	tenant.refused(stranger.upload(good, whole), connect.CodeFailedPrecondition, "awaits no such snapshot")
	tenant.refused(member.upload(&wire.SnapshotOrder{Name: "good", Id: "earlier"}, whole), connect.CodeFailedPrecondition, "awaits no such snapshot")
	require.NoError(t, member.upload(good, whole))
	tenant.refused(member.upload(good, database), connect.CodeFailedPrecondition, "awaits no such snapshot")

	require.NoError(t, member.upload(short, database))
	assert.Contains(t, tenant.must("kubectl", "get", "etcdsnapshot", "short", "-o", "jsonpath={.spec.attempt.failure}"), "cut short")

	folder := filepath.Join(tenant.dir.Snapshots(), tenant.namespace, "demo")
	files, err := filepath.Glob(filepath.Join(folder, "*.db"))
	require.NoError(t, err)
	require.Len(t, files, 1)

	kept, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.Equal(t, whole, kept)
	assert.Regexp(t, `good +Stored +until deleted +4.0 KiB .*`+filepath.Base(files[0]), tenant.must("etcd", "list", "demo"))

	tenant.refuses("cannot change", "kubectl", "patch", "etcdsnapshot", "good", "--type", "merge", "-p", `{"spec": {"attempt": {"id": "other"}}}`)
	tenant.refuses("pass --yes", "etcd", "delete", "demo", "good")
	tenant.must("etcd", "delete", "demo", "good", "--yes")
	assert.NoFileExists(t, files[0])
}

func TestANewClusterGetsADailySnapshotAndABadScheduleIsRefused(t *testing.T) {
	t.Parallel()

	const daily = "A snapshot goes to the server's folder every 24h0m0s, and the last 7 stay."

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")
	tenant.must("kubectl", "create", "secret", "generic", "keys", "--from-literal", "AWS_ACCESS_KEY_ID=a", "--from-literal", "AWS_SECRET_ACCESS_KEY=b")

	for cause, flags := range map[string][]string{
		"at least 10s":         {"--every", "1s"},
		"equal to 1":           {"--keep", "0"},
		"needs --s3-secret":    {"--to", "s3://backups"},
		"other does not exist": {"--to", "s3://backups", "--s3-secret", "other"},
		"s3.prefix":            {"--to", "s3://backups/../up", "--s3-secret", "keys"},
	} {
		tenant.refuses(cause, append([]string{"etcd", "schedule", "demo"}, flags...)...)
	}

	assert.Contains(t, tenant.must("etcd", "schedule", "demo"), daily)
	tenant.refuses("has not started yet", "etcd", "snapshot", "demo")
}
