package stock

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var imageLine = regexp.MustCompile(`(?m)^\s+image: (\S+:\S+)$`)

// loadImage gives the lab a program under the name of the image that its manifests run.
func (r *Repository) loadImage(ctx context.Context, program, manifests string) error {
	found := imageLine.FindStringSubmatch(manifests)
	if found == nil {
		return errors.New("its manifests name no image")
	}

	tag, tagErr := name.NewTag(found[1])
	base, baseErr := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}})
	layer, layerErr := layerOf(program)

	if err := errors.Join(tagErr, baseErr, layerErr); err != nil {
		return err
	}

	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return err
	}

	path := filepath.Join(r.folder, "image.tar")
	if err := tarball.WriteToFile(path, tag, image); err != nil {
		return err
	}

	_, err = r.lab.Run(ctx, "lab", "load", path)

	return errors.Join(err, os.Remove(path))
}

func layerOf(program string) (v1.Layer, error) {
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}

	var packed bytes.Buffer

	archive := tar.NewWriter(&packed)
	headerErr := archive.WriteHeader(&tar.Header{Name: "manager", Mode: 0o755, Size: int64(len(content))})
	_, err = archive.Write(content)

	if err := errors.Join(headerErr, err, archive.Close()); err != nil {
		return nil, err
	}

	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }

	return tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression))
}
