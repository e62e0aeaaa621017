package vault

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
)

// File is the place of something other than a cluster's snapshot.
type File struct {
	// Namespace holds the bucket's Secret.
	Namespace string
	// S3 is nil for the vault's folder.
	S3  *v1alpha1.S3Storage
	Key string
}

// KeepFile stores what has arrived, and reads it back.
func (v *Vault) KeepFile(ctx context.Context, file File, arrived *Intake) (*v1alpha1.StoredSnapshot, error) {
	place, err := v.shelf(ctx, file.Namespace, file.S3)
	if err != nil {
		return nil, err
	}

	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(arrived.file, 0, arrived.size)); err != nil {
		return nil, err
	}

	if _, err := arrived.file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}

	stored := &v1alpha1.StoredSnapshot{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: arrived.size}
	if stored.Location, err = place.put(ctx, file.Key, arrived.file); err != nil {
		return nil, err
	}

	if err := verify(ctx, place, file.Key, stored); err != nil {
		// Its name would pass it off as a whole one.
		_ = place.remove(ctx, file.Key)

		return nil, err
	}

	return stored, nil
}

// RemoveFile takes a missing file for a removed one.
func (v *Vault) RemoveFile(ctx context.Context, file File) error {
	place, err := v.shelf(ctx, file.Namespace, file.S3)
	if err != nil {
		return err
	}

	return place.remove(ctx, file.Key)
}

// Fetch reads an object from a bucket where there is no API to hold the keys.
func Fetch(ctx context.Context, storage v1alpha1.S3Storage, keys awskeys.Keys, key string) (io.ReadCloser, error) {
	return bucketOf(storage, keys).get(ctx, key)
}
