// Package integration_test checks the real server, as a child process, through its CLI, its API and
// the agent protocol. It needs bin/hostler or $HOSTLER_BIN, and curl. All traffic stays on loopback.
package integration_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/bundle"
)

const (
	patience = 2 * time.Minute
	tick     = 50 * time.Millisecond

	bundleVersion = "v1.36.3"
	// blobContent stands for every file and image of the bundle.
	blobContent = "stand-in"
)

var (
	// scratch is open to every user, since the servers do not run as root.
	scratch string
	shared  *server

	// These run within a test, where `go test` notices that the binary was read and caches accordingly.
	binary       = sync.OnceValues(copyBinary)
	sharedServer = sync.OnceValues(startShared)
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())

	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	// The tests mostly wait for the server, so more of them than there are processors can run at once.
	if err := flag.Set("test.parallel", "5"); err != nil {
		return err
	}

	if scratch, err = os.MkdirTemp("", "hostler-integration-"); err != nil {
		return err
	}

	if err = os.Chmod(scratch, 0o755); err == nil {
		m.Run()
	}

	if shared != nil {
		shared.kill()
	}

	return errors.Join(err, os.RemoveAll(scratch))
}

// copyBinary puts the binary where another user can run it, and where no rebuild replaces it.
func copyBinary() (string, error) {
	source, err := os.Open(cmp.Or(os.Getenv("HOSTLER_BIN"), "../../bin/hostler"))
	if err != nil {
		return "", fmt.Errorf("%w; run `make build`, or set HOSTLER_BIN", err)
	}
	defer func() { _ = source.Close() }()

	copied, err := os.Create(filepath.Join(scratch, "hostler"))
	if err != nil {
		return "", err
	}

	_, err = io.Copy(copied, source)

	return copied.Name(), errors.Join(err, copied.Chmod(0o755), copied.Close())
}

// startShared logs all that it can, for the test that looks for secrets there.
func startShared() (_ *server, err error) {
	if shared, err = newServer(); err != nil {
		return nil, err
	}

	return shared, shared.start("--verbose")
}

// addBundle stores a bundle that is complete, though nothing in it could run.
func addBundle(folder string) error {
	store, err := bundle.Open(folder)
	if err != nil {
		return err
	}

	blob, err := store.WriteBlob(strings.NewReader(blobContent))
	if err != nil {
		return err
	}

	manifest := bundle.Manifest{FormatVersion: bundle.FormatVersion, Version: bundleVersion, Arch: bundle.ArchAMD64, Source: bundle.SourceDirectory}

	for _, part := range bundle.Parts() {
		if bundle.IsComponent(part) {
			reference := "registry.k8s.io/" + part + ":" + bundleVersion
			manifest.Images = append(manifest.Images, bundle.Image{Component: part, Ref: reference, Digest: blob.Digest, Size: blob.Size})
		} else {
			manifest.Files = append(manifest.Files, bundle.File{Name: part, Kind: bundle.KindOf(part), Digest: blob.Digest, Size: blob.Size})
		}
	}

	_, err = store.Add(manifest, store, false)

	return err
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()

	require.EventuallyWithT(t, check, patience, tick)
}
