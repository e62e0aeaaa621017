// Package cache keeps the artifacts that a host fetched, by digest.
//
// Nothing in it is flushed or trusted: a copy is checked whenever it is used, and fetched again if it is wrong.
package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// stallTimeout ends a download that makes no progress on a connection that still answers pings.
const stallTimeout = time.Minute

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Client sends requests to the gateway.
type Client interface {
	Do(request *http.Request) (*http.Response, error)
}

// Cache is a folder of artifacts and the gateway that fills it.
type Cache struct {
	Folder string
	Server string
	Client Client

	flights singleflight.Group
}

// Fetch returns the path of a checked copy of the artifact.
func (c *Cache) Fetch(ctx context.Context, artifact journal.Artifact) (string, error) {
	if !digestPattern.MatchString(artifact.Digest) {
		return "", fmt.Errorf("%s has the digest %q, which is not sha256:<hex>", artifact.Name, artifact.Digest)
	}

	path := filepath.Join(c.Folder, fileName(artifact))

	// Two names can share their content, and with it one partial file.
	_, err, _ := c.flights.Do(path, func() (any, error) {
		if checkFile(path, artifact) == nil {
			return path, nil
		}

		return path, c.download(ctx, path, artifact)
	})
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", artifact.Name, err)
	}

	return path, nil
}

// Prune removes all but the given artifacts.
func (c *Cache) Prune(keep []journal.Artifact) error {
	entries, err := os.ReadDir(c.Folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	for _, entry := range entries {
		if slices.ContainsFunc(keep, func(artifact journal.Artifact) bool { return fileName(artifact) == entry.Name() }) {
			continue
		}

		if err := os.Remove(filepath.Join(c.Folder, entry.Name())); err != nil {
			return err
		}
	}

	return nil
}

func (c *Cache) download(ctx context.Context, path string, artifact journal.Artifact) error {
	return c.Stream(ctx, wire.BlobPath+artifact.Digest, func(content io.Reader) error { return store(path, content, artifact) })
}

// Stream hands over what the gateway serves at a path, and keeps nothing.
func (c *Cache) Stream(ctx context.Context, path string, take func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("the gateway sent nothing for %s", stallTimeout)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Server+path, http.NoBody)
	if err != nil {
		return err
	}

	response, err := c.Client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, wire.MaxTextBytes))

		return fmt.Errorf("the gateway answered %s: %s", response.Status, strings.TrimSpace(string(reason)))
	}

	return take(io.TeeReader(response.Body, progress{watchdog}))
}

func store(path string, content io.Reader, artifact journal.Artifact) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}

	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}

	// The mode is that of a program, so that one can be installed as a link to its copy here.
	if err := errors.Join(check(io.TeeReader(content, file), artifact), file.Chmod(0o755), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}

	return os.Rename(file.Name(), path)
}

func checkFile(path string, artifact journal.Artifact) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(check(file, artifact), file.Chmod(0o755), file.Close())
}

func check(content io.Reader, artifact journal.Artifact) error {
	hash := sha256.New()

	size, err := io.CopyBuffer(hash, io.LimitReader(content, artifact.Size+1), make([]byte, 256<<10))
	if err != nil {
		return err
	}

	if size != artifact.Size {
		return fmt.Errorf("its size is not the expected %d bytes", artifact.Size)
	}

	if digest := fmt.Sprintf("sha256:%x", hash.Sum(nil)); digest != artifact.Digest {
		return fmt.Errorf("its digest is %s, not the expected %s", digest, artifact.Digest)
	}

	return nil
}

func fileName(artifact journal.Artifact) string {
	return strings.TrimPrefix(artifact.Digest, "sha256:")
}

// progress puts a watchdog off whenever bytes arrive.
type progress struct {
	watchdog *time.Timer
}

func (p progress) Write(content []byte) (int, error) {
	p.watchdog.Reset(stallTimeout)

	return len(content), nil
}
