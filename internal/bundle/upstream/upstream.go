// Package upstream makes a bundle from the projects' official releases, or from mirrors of them, and checks
// each download against the digest that its project publishes.
package upstream

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/url"
	"path"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/draft"
	"hostler.dev/hostler/internal/bundle/executable"
)

// The official download sites.
const (
	KubernetesSite = "https://dl.k8s.io"
	GitHubSite     = "https://github.com"
)

// Mirrors says where to download from.
type Mirrors struct {
	// Kubernetes is KubernetesSite or a URL with the same layout.
	Kubernetes string
	// GitHub is GitHubSite or a URL with the same layout.
	GitHub string
	// Registry, if set, replaces the host in every image name. It has the form [http://]HOST[/PREFIX].
	Registry string
}

// Options says what to download.
type Options struct {
	Version  string
	Arch     string
	Pins     Pins
	Mirrors  Mirrors
	Progress *log.Logger
}

// Build puts the content of the bundle into staging and returns its manifest.
func Build(ctx context.Context, staging *bundle.Store, options Options) (bundle.Manifest, error) {
	versions, err := choose(options.Version, options.Pins)
	if err := errors.Join(err, options.Mirrors.validate()); err != nil {
		return bundle.Manifest{}, err
	}

	pieces := draft.New(staging, options.Version, options.Arch, bundle.SourceUpstream)

	for _, release := range options.releases(versions) {
		options.Progress.Printf("Downloading %s", redacted(release.url))

		if err := addRelease(ctx, pieces, staging, release); err != nil {
			return bundle.Manifest{}, fmt.Errorf("%s: %w", redacted(release.url), err)
		}
	}

	for _, component := range bundle.Components() {
		version := versions[component]
		if executable.IsKubernetes(component) {
			version = options.Version
		}

		if err := options.addImage(ctx, pieces, component, version); err != nil {
			return bundle.Manifest{}, err
		}
	}

	return pieces.Finish()
}

func (m Mirrors) validate() error {
	for _, site := range []string{m.Kubernetes, m.GitHub} {
		parsed, err := url.Parse(site)
		if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			return fmt.Errorf("the mirror %q is not an http or https URL", redacted(site))
		}
	}

	_, err := m.tag(bundle.ComponentPause, "0")

	return err
}

func addRelease(ctx context.Context, pieces *draft.Draft, staging *bundle.Store, release release) error {
	blob, err := download(ctx, staging, release)
	if err != nil {
		return err
	}

	content, err := staging.OpenBlob(blob.Digest)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	if release.packed {
		return addPacked(pieces, content, release)
	}

	return pieces.AddFile(release.files[0], release.version, content)
}

func addPacked(pieces *draft.Draft, content io.Reader, release release) error {
	decompressed, err := gzip.NewReader(content)
	if err != nil {
		return err
	}

	awaited := slices.Clone(release.files)

	for reader := tar.NewReader(decompressed); len(awaited) > 0; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("it lacks %s", strings.Join(awaited, ", "))
		}

		if err != nil {
			return err
		}

		index := slices.Index(awaited, path.Base(header.Name))
		if index < 0 || header.Typeflag != tar.TypeReg {
			continue
		}

		if err := pieces.AddFile(awaited[index], release.version, reader); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}

		awaited = slices.Delete(awaited, index, index+1)
	}

	return nil
}

// redacted hides the password in a mirror's URL.
func redacted(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}

	return parsed.Redacted()
}
