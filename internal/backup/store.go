package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/vault"
)

// Source begins a copy of a running management plane. The snapshot has to be closed.
type Source func(context.Context) (manifest Manifest, snapshot io.ReadCloser, err error)

func (s Source) writeTo(ctx context.Context, to io.Writer, public []string) error {
	recipients, err := Recipients(public)
	if err != nil {
		return err
	}

	manifest, snapshot, err := s(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Close() }()

	return Write(to, manifest, snapshot, recipients)
}

// NewName returns a name for a backup in a vault. Names sort by time.
func NewName(now time.Time, encrypted bool) string {
	name := "server-" + now.UTC().Format("20060102T150405Z") + "-" + strings.ToLower(reconcile.NewID()[:6]) + ".backup"
	if encrypted {
		return name + ".age"
	}

	return name
}

// Store takes a backup into a vault: into the bucket, or without one into the vault's folder.
func (s Source) Store(
	ctx context.Context, into *vault.Vault, bucket *v1alpha1.S3Storage, name string, public []string,
) (*v1alpha1.StoredSnapshot, error) {
	if err := into.Check(ctx, v1alpha1.SystemNamespace, bucket); err != nil {
		return nil, err
	}

	intake, err := into.Receive()
	if err != nil {
		return nil, err
	}
	defer intake.Close()

	if err := s.writeTo(ctx, intake, public); err != nil {
		return nil, err
	}

	return into.KeepFile(ctx, vault.File{Namespace: v1alpha1.SystemNamespace, S3: bucket, Key: name}, intake)
}

// Save takes a backup into a file, which changes only once the new content is whole and flushed.
func (s Source) Save(ctx context.Context, path string, public []string) (err error) {
	defer func() {
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			err = fmt.Errorf("the disk that holds %s is full; make room there", filepath.Dir(path))
		}
	}()

	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()

	if err := s.writeTo(ctx, draft, public); err != nil {
		return err
	}

	return draft.CloseAtomicallyReplace()
}
