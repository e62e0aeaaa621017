package vault

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"hostler.dev/hostler/api/v1alpha1"
)

// leastBump is what etcd's makers advise to add to the revision.
const leastBump = 1_000_000_000

// Seat is the one member that a snapshot is made ready for.
type Seat struct {
	Name, PeerURL string
	// Token gives etcd a new cluster ID, so that no member from before can talk to it.
	Token string
	// Fresh says that the host is no node yet. A Node of its name is another claim's, and is left out.
	Fresh bool
}

// Revived is a member's folder. It has to be closed.
type Revived struct {
	scratch string
}

// Folder has what belongs in member/ below etcd's data folder.
func (r Revived) Folder() string { return filepath.Join(r.scratch, "data", "member") }

// Close removes it.
func (r Revived) Close() { _ = os.RemoveAll(r.scratch) }

// Verify reads a stored snapshot back, and returns why it is not whole.
func (v *Vault) Verify(ctx context.Context, stored *v1alpha1.EtcdSnapshot) error {
	return v.copyOut(ctx, stored, io.Discard)
}

func (v *Vault) copyOut(ctx context.Context, stored *v1alpha1.EtcdSnapshot, to io.Writer) error {
	place, err := v.shelf(ctx, stored.Namespace, stored.Spec.Attempt.S3)
	if err != nil {
		return err
	}

	content, err := place.get(ctx, keyOf(stored)+".db")
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	hash, known := sha256.New(), stored.Spec.Stored

	switch size, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(content, known.Size+1)); {
	case err != nil:
		return err
	case size < known.Size:
		return fmt.Errorf("%s is cut short, at %d of %d bytes", known.Location, size, known.Size)
	case fmt.Sprintf("%x", hash.Sum(nil)) != known.SHA256:
		return errors.New(known.Location + " does not have the hash that it was stored with")
	default:
		return nil
	}
}

// Revive makes a member's data of a snapshot. Its revision is the time in microseconds, which is above any that the cluster
// has had, also after an earlier restore. All below counts as compacted, so every watcher lists again.
func (v *Vault) Revive(ctx context.Context, stored *v1alpha1.EtcdSnapshot, seat Seat, now time.Time) (_ Revived, err error) {
	intake, err := v.Receive()
	if err != nil {
		return Revived{}, err
	}
	defer intake.Close()

	if err := v.copyOut(ctx, stored, intake); err != nil {
		return Revived{}, err
	}

	return v.ReviveFrom(intake, seat, now)
}

// ReviveFrom is Revive for a snapshot that has arrived, and is known to be whole.
func (v *Vault) ReviveFrom(intake *Intake, seat Seat, now time.Time) (Revived, error) {
	// Without etcd's own hash, the file can be changed.
	if err := intake.file.Truncate(intake.size - sha256.Size); err != nil {
		return Revived{}, err
	}

	revision, err := prepare(intake.file.Name(), seat)
	if err != nil {
		return Revived{}, fmt.Errorf("reading the snapshot: %w", err)
	}

	var revived Revived
	if revived.scratch, err = os.MkdirTemp(v.incoming(), ""); err != nil {
		return Revived{}, err
	}

	// etcd's library also writes in the background, where a failure ends the process, so the room is made sure of first.
	if err = checkRoom(intake.file, uint64(intake.size)); err == nil {
		err = restore(snapshot.RestoreConfig{
			SnapshotPath: intake.file.Name(), SkipHashCheck: true, OutputDataDir: filepath.Dir(revived.Folder()),
			Name: seat.Name, PeerURLs: []string{seat.PeerURL}, InitialCluster: seat.Name + "=" + seat.PeerURL, InitialClusterToken: seat.Token,
			RevisionBump: uint64(max(now.UnixMicro()-revision, leastBump)), MarkCompacted: true,
		})
	}

	if err != nil {
		revived.Close()
	}

	return revived, err
}

// restore makes an error of what etcd's library would end the server for.
func restore(config snapshot.RestoreConfig) (err error) {
	defer func() {
		if fatal := recover(); fatal != nil {
			err = fmt.Errorf("etcd cannot use the snapshot: %v", fatal)
		}
	}()

	return snapshot.NewV3(zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))).Restore(config)
}

// prepare returns the database's latest revision.
func prepare(path string, seat Seat) (revision int64, err error) {
	database, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		return 0, err
	}

	err = database.Update(func(transaction *bolt.Tx) error {
		history := transaction.Bucket([]byte("key"))
		if history == nil {
			return errors.New("it is no database of etcd's")
		}

		if seat.Fresh {
			if err := forget(history, []byte("/registry/minions/"+seat.Name)); err != nil {
				return err
			}
		}

		if last, _ := history.Cursor().Last(); len(last) >= 8 {
			revision = int64(binary.BigEndian.Uint64(last))
		}

		return nil
	})

	return revision, errors.Join(err, database.Close())
}

// forget removes every revision of a key.
func forget(history *bolt.Bucket, key []byte) error {
	var revisions [][]byte

	err := history.ForEach(func(revision, value []byte) error {
		var entry mvccpb.KeyValue
		if bytes.Contains(value, key) && entry.Unmarshal(value) == nil && bytes.Equal(entry.Key, key) {
			revisions = append(revisions, bytes.Clone(revision))
		}

		return nil
	})

	for _, revision := range revisions {
		err = errors.Join(err, history.Delete(revision))
	}

	return err
}
