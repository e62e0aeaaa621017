package vault_test

import (
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"hostler.dev/hostler/internal/vault"
)

// database returns a snapshot in which the keys were written one after another. It has the other buckets too, empty.
func database(t *testing.T, buckets []string, keys ...string) []byte {
	t.Helper()

	path := filepath.Join(t.TempDir(), "db")

	opened, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	require.NoError(t, err)
	require.NoError(t, opened.Update(func(transaction *bolt.Tx) error {
		for _, name := range buckets {
			_, err := transaction.CreateBucket([]byte(name))
			require.NoError(t, err)
		}

		history, err := transaction.CreateBucket([]byte("key"))
		require.NoError(t, err)

		for i, key := range keys {
			entry, err := (&mvccpb.KeyValue{Key: []byte(key)}).Marshal()
			require.NoError(t, err)
			require.NoError(t, history.Put(append(binary.BigEndian.AppendUint64(nil, uint64(i+2)), "_\x00\x00\x00\x00\x00\x00\x00\x00"...), entry))
		}

		return nil
	}))
	require.NoError(t, opened.Close())

	content, err := os.ReadFile(path)
	require.NoError(t, err)

	sum := sha256.Sum256(content)

	return append(content, sum[:]...)
}

func contentOf(t *testing.T, revived vault.Revived) (keys []string, revision int64) {
	t.Helper()

	opened, err := bolt.Open(filepath.Join(revived.Folder(), "snap", "db"), 0o400, &bolt.Options{ReadOnly: true})
	require.NoError(t, err)
	require.NoError(t, opened.View(func(transaction *bolt.Tx) error {
		return transaction.Bucket([]byte("key")).ForEach(func(at, value []byte) error {
			var entry mvccpb.KeyValue

			require.NoError(t, entry.Unmarshal(value))

			if revision = int64(binary.BigEndian.Uint64(at)); len(entry.Key) > 0 {
				keys = append(keys, string(entry.Key))
			}

			return nil
		})
	}))
	require.NoError(t, opened.Close())

	return keys, revision
}

func TestRevivedDataHasAHigherRevisionAndNoNodeOfANewHostsName(t *testing.T) {
	const own, other = "/registry/minions/host-1", "/registry/minions/host-10"

	keeper, snapshot, now := newVault(t), attempted("a", nil), time.Unix(2e9, 0)

	var err error

	snapshot.Spec.Stored, err = keep(t, keeper, snapshot, database(t, []string{"meta", "members", "members_removed", "cluster"}, own, other, own))
	require.NoError(t, err)

	for fresh, want := range map[bool][]string{false: {own, other, own}, true: {other}} {
		revived, err := keeper.Revive(t.Context(), snapshot, vault.Seat{Name: "host-1", PeerURL: "https://192.0.2.1:2380", Fresh: fresh}, now)
		require.NoError(t, err)

		keys, revision := contentOf(t, revived)
		assert.Equal(t, want, keys)
		assert.Equal(t, now.UnixMicro(), revision)

		revived.Close()
		assert.Len(t, files(t, keeper), 2, "only the snapshot and its description stay")
	}
}

func TestADatabaseThatEtcdCannotUseDoesNotEndTheServer(t *testing.T) {
	keeper, snapshot := newVault(t), attempted("a", nil)

	var err error

	snapshot.Spec.Stored, err = keep(t, keeper, snapshot, database(t, nil, "key"))
	require.NoError(t, err)

	_, err = keeper.Revive(t.Context(), snapshot, vault.Seat{Name: "host-1", PeerURL: "https://192.0.2.1:2380"}, time.Now())
	require.ErrorContains(t, err, "etcd cannot use the snapshot")
	assert.Len(t, files(t, keeper), 2)
}

func TestASnapshotThatHasChangedSinceIsRefused(t *testing.T) {
	content := whole()

	for refusal, changed := range map[string][]byte{
		"is cut short, at 100 of 4128 bytes": content[:100],
		"does not have the hash":             append([]byte("E"), content[1:]...),
		"that it was stored with":            append(whole(), '\n'),
	} {
		keeper, snapshot := newVault(t), attempted("a", nil)

		stored, err := keep(t, keeper, snapshot, content)
		require.NoError(t, err)

		snapshot.Spec.Stored = stored
		require.NoError(t, keeper.Verify(t.Context(), snapshot))
		require.NoError(t, os.WriteFile(stored.Location, changed, 0o600))
		require.ErrorContains(t, keeper.Verify(t.Context(), snapshot), refusal)

		_, err = keeper.Revive(t.Context(), snapshot, vault.Seat{}, time.Now())
		require.ErrorContains(t, err, refusal)
	}
}
