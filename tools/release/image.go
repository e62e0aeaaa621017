package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// imageUser is a number, so that a kubelet can tell that it is not root.
	imageUser = 65532
	imageHome = "var/lib/hostler-server"
)

// writeImage writes one archive, whose one name leads to an image for each architecture.
func (r release) writeImage() error {
	version := strings.ReplaceAll(r.version, "+", "_")
	tag := r.image + ":" + version

	// This only checks it: the parser would take "localhost" for an account on Docker Hub.
	if _, err := name.NewTag(tag); err != nil {
		return err
	}

	var images v1.ImageIndex = empty.Index

	for _, architecture := range r.architectures {
		image, err := r.imageFor(architecture)
		if err != nil {
			return err
		}

		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		images = mutate.AppendManifests(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}

	// containerd goes by the first of these, and other tools by the second.
	names := map[string]string{"io.containerd.image.name": tag, "org.opencontainers.image.ref.name": version}
	index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: images, Descriptor: v1.Descriptor{Annotations: names}})

	folder := filepath.Join(r.scratch, "layout")
	if _, err := layout.Write(folder, index); err != nil {
		return err
	}

	entries, err := filesIn(folder)
	if err != nil {
		return err
	}

	return r.create("hostler-"+r.version+".oci.tar", func(out io.Writer) error { return r.writeTar(out, entries) })
}

func (r release) imageFor(architecture string) (v1.Image, error) {
	entries := append(r.installed(architecture),
		entry{path: "etc/ssl/certs/ca-certificates.crt", source: r.staged("ca-certificates.crt"), mode: 0o644},
		entry{path: imageHome, mode: 0o700, owner: imageUser},
		entry{path: "tmp", mode: 0o1777},
	)

	path := filepath.Join(r.scratch, "layer-"+architecture)
	if err := writeFile(path, func(out io.Writer) error { return r.writeCompressed(out, entries) }); err != nil {
		return nil, err
	}

	layer, err := tarball.LayerFromFile(path, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}

	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Created: v1.Time{Time: r.time}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/usr/bin/hostler"}, Cmd: []string{"server"}, User: fmt.Sprintf("%d:%[1]d", imageUser),
			Env: []string{"PATH=/usr/bin", "HOME=/" + imageHome}, WorkingDir: "/" + imageHome, ExposedPorts: map[string]struct{}{"7443/tcp": {}},
			Labels: map[string]string{
				"org.opencontainers.image.version": r.version, "org.opencontainers.image.description": summary, "org.opencontainers.image.licenses": licence,
			},
		},
	})
	if err != nil {
		return nil, err
	}

	base = mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON)

	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: r.time}, CreatedBy: "make release"}})
}

func filesIn(folder string) (entries []entry, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, found fs.DirEntry, err error) error {
		if err == nil && !found.IsDir() {
			entries = append(entries, entry{path: path, source: filepath.Join(folder, path), mode: 0o644})
		}

		return err
	})

	return entries, err
}
