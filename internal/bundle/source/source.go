// Package source builds a bundle from pinned Go modules, with no download but through the Go module proxy.
package source

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/draft"
	"hostler.dev/hostler/internal/bundle/images"
)

// Options says what to build.
type Options struct {
	// Version must be empty or the pinned Version.
	Version string
	Arch    string
	// Cache is the folder under which finished bundles are kept.
	Cache    string
	Progress *log.Logger
}

// Build returns the bundle and the store in the cache that holds it. It compiles only when the cache has
// no bundle for this recipe.
func Build(ctx context.Context, options Options) (bundle.Manifest, *bundle.Store, error) {
	if options.Version != "" && options.Version != Version {
		return bundle.Manifest{}, nil, fmt.Errorf(
			"only %s can be built from source; for %s use --from upstream or --from DIR", Version, options.Version)
	}

	key, err := recipeKey()
	if err != nil {
		return bundle.Manifest{}, nil, err
	}

	dir := filepath.Join(options.Cache, "source", key)

	store, err := bundle.Open(filepath.Join(dir, "store"))
	if err != nil {
		return bundle.Manifest{}, nil, err
	}

	if manifest, found := cached(store, options.Arch); found {
		options.Progress.Printf("Using the earlier build of %s", manifest.Name())

		return manifest, store, nil
	}

	manifest, err := buildOnce(ctx, options, dir, store)

	return manifest, store, err
}

// buildOnce lets one process build while the others wait for its result.
func buildOnce(ctx context.Context, options Options, dir string, store *bundle.Store) (bundle.Manifest, error) {
	system := images.System{Root: "/", Arch: options.Arch}
	if err := checkPrerequisites(ctx, system); err != nil {
		return bundle.Manifest{}, err
	}

	options.Progress.Printf("Building %s from source; with a cold Go cache this takes several minutes", Version)

	lock, err := bundle.Lock(ctx, dir)
	if err != nil {
		return bundle.Manifest{}, fmt.Errorf("waiting for another build: %w", err)
	}
	defer func() { _ = lock.Close() }()

	if manifest, found := cached(store, options.Arch); found {
		return manifest, nil
	}

	// The path ends up inside the programs, so a fixed one makes a repeated build give the same bundle.
	work := workspace{dir: filepath.Join(dir, "work"), arch: options.Arch}
	defer func() { _ = os.RemoveAll(work.dir) }()

	if err := work.prepare(); err != nil {
		return bundle.Manifest{}, fmt.Errorf("preparing %s: %w", work.dir, err)
	}

	pieces := draft.New(store, Version, options.Arch, bundle.SourceSource)
	if err := compileAll(ctx, work, pieces, system, options.Progress); err != nil {
		return bundle.Manifest{}, err
	}

	manifest, err := pieces.Finish()
	if err != nil {
		return bundle.Manifest{}, err
	}

	_, err = store.Add(manifest, store, true)

	return manifest, err
}

func compileAll(ctx context.Context, work workspace, pieces *draft.Draft, system images.System, progress *log.Logger) error {
	add := func(name, version string) error {
		if err := pieces.AddProgram(name, version, work.program(name), system); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}

		return nil
	}

	for _, target := range targets() {
		progress.Printf("Compiling %s %s", target.Title, target.Version)

		if err := work.compile(ctx, target); err != nil {
			return fmt.Errorf("compiling %s: %w", target.Title, err)
		}

		for _, name := range slices.Sorted(maps.Keys(target.Packages)) {
			if err := add(name, target.Version); err != nil {
				return err
			}
		}
	}

	progress.Printf("Compiling pause %s", pauseVersion)

	if err := work.compilePause(ctx); err != nil {
		return fmt.Errorf("compiling pause: %w", err)
	}

	return add(bundle.ComponentPause, pauseVersion)
}

// cached finds a finished bundle. One that has lost a blob to a cache cleaner is built again.
func cached(store *bundle.Store, arch string) (bundle.Manifest, bool) {
	manifest, err := store.Get(Version, arch)
	if err != nil {
		return bundle.Manifest{}, false
	}

	return manifest, !slices.ContainsFunc(manifest.Blobs(), func(blob bundle.Blob) bool { return !store.HasBlob(blob) })
}
