// Package vault keeps etcd's snapshots, in the server's folder or in S3. A file is there whole and verified, or not at all.
package vault

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

// descriptionFormat is that of the file beside each snapshot.
const descriptionFormat = 1

// abandonedAfter is far longer than another replica waits for the next part of an upload.
const abandonedAfter = 24 * time.Hour

// Vault is the server's folder of snapshots, and its way to buckets.
type Vault struct {
	Folder string
	// Live reads the Secrets with the buckets' keys.
	Live client.Reader
	// Shared says that other replicas of the server write to the folder too.
	Shared bool
}

// shelf is one place for files.
type shelf interface {
	// put returns where the content is kept from now on.
	put(ctx context.Context, key string, content io.ReadSeeker) (location string, err error)
	get(ctx context.Context, key string) (io.ReadCloser, error)
	// remove takes a missing file for a removed one.
	remove(ctx context.Context, key string) error
}

// description lets a snapshot be told and checked when the server that took it is gone.
type description struct {
	Format    int       `json:"format"`
	Namespace string    `json:"namespace"`
	Cluster   string    `json:"cluster"`
	Name      string    `json:"name"`
	Lineage   string    `json:"lineage"`
	Version   string    `json:"kubernetesVersion"`
	Taken     time.Time `json:"taken"`
	SHA256    string    `json:"sha256"`
	Size      int64     `json:"size"`
}

// Tidy removes what uploads have left that were under way when the server last stopped.
func (v *Vault) Tidy() error {
	if !v.Shared {
		return os.RemoveAll(v.incoming())
	}

	entries, err := os.ReadDir(v.incoming())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) > abandonedAfter {
			err = errors.Join(err, os.RemoveAll(filepath.Join(v.incoming(), entry.Name())))
		}
	}

	return err
}

// No namespace begins with a dot.
func (v *Vault) incoming() string { return filepath.Join(v.Folder, ".incoming") }

// Check says why the storage could not be used, as far as that shows without trying.
func (v *Vault) Check(ctx context.Context, namespace string, storage *v1alpha1.S3Storage) error {
	_, err := v.shelf(ctx, namespace, storage)

	return err
}

func (v *Vault) shelf(ctx context.Context, namespace string, storage *v1alpha1.S3Storage) (shelf, error) {
	if storage == nil {
		return folder(v.Folder), nil
	}

	return openBucket(ctx, v.Live, namespace, *storage)
}

// keyOf is new with each attempt, so that a late one overwrites nothing. The schema keeps its parts from leading elsewhere.
func keyOf(snapshot *v1alpha1.EtcdSnapshot) string {
	attempt := snapshot.Spec.Attempt

	return path.Join(snapshot.Namespace, snapshot.Spec.ClusterName, attempt.Began.UTC().Format("20060102T150405Z")+"-"+attempt.ID)
}

// Keep stores what has arrived for a snapshot's attempt, and reads it back.
func (v *Vault) Keep(ctx context.Context, snapshot *v1alpha1.EtcdSnapshot, arrived *Intake) (*v1alpha1.StoredSnapshot, error) {
	attempt, key := snapshot.Spec.Attempt, keyOf(snapshot)

	stored, err := arrived.finish()
	if err != nil {
		return nil, err
	}

	place, err := v.shelf(ctx, snapshot.Namespace, attempt.S3)
	if err != nil {
		return nil, err
	}

	if stored.Location, err = place.put(ctx, key+".db", arrived.file); err != nil {
		return nil, err
	}

	if err := verify(ctx, place, key+".db", stored); err != nil {
		return nil, err
	}

	described, err := json.MarshalIndent(description{
		Format: descriptionFormat, Namespace: snapshot.Namespace, Cluster: snapshot.Spec.ClusterName, Name: snapshot.Name,
		Lineage: attempt.Lineage, Version: attempt.Version, Taken: attempt.Began.UTC(), SHA256: stored.SHA256, Size: stored.Size,
	}, "", "  ")
	if err == nil {
		_, err = place.put(ctx, key+".json", bytes.NewReader(append(described, '\n')))
	}

	return stored, err
}

func verify(ctx context.Context, place shelf, key string, stored *v1alpha1.StoredSnapshot) error {
	content, err := place.get(ctx, key)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return err
	}

	if hex.EncodeToString(hash.Sum(nil)) != stored.SHA256 {
		return errors.New(stored.Location + " reads back with another hash than it was written with")
	}

	return nil
}

// Discard removes whatever a snapshot's attempt may have stored.
func (v *Vault) Discard(ctx context.Context, snapshot *v1alpha1.EtcdSnapshot) error {
	if snapshot.Spec.Attempt == nil || !snapshot.Spec.Attempt.Receiving {
		return nil
	}

	place, err := v.shelf(ctx, snapshot.Namespace, snapshot.Spec.Attempt.S3)
	if err != nil {
		return err
	}

	// Without its description, a file that is left does not pass for a whole one.
	if err := place.remove(ctx, keyOf(snapshot)+".json"); err != nil {
		return err
	}

	return place.remove(ctx, keyOf(snapshot)+".db")
}
