package images

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/bundle"
)

// MaxProgramSize bounds what is read into memory. The largest program, kube-apiserver, has about 100 MB.
const MaxProgramSize = 512 << 20

// Archive is one image in the format of `docker save`.
type Archive struct {
	Image v1.Image
	// Refs are the names that the archive gives to the image.
	Refs []string

	indexes int
}

// OpenArchive reads the index of an archive. Each call of open must start at its beginning.
func OpenArchive(open tarball.Opener) (*Archive, error) {
	found, err := survey(open)
	if err = cmp.Or(err, found.checkSize(indexName, "index", maxDescriptionSize)); err != nil {
		return nil, err
	}

	manifest, err := tarball.LoadManifest(open)
	if err != nil {
		return nil, notAnArchive(err)
	}

	if len(manifest) != 1 {
		return nil, fmt.Errorf("it holds %d images instead of one", len(manifest))
	}

	if err := found.checkParts(manifest[0]); err != nil {
		return nil, err
	}

	image, err := tarball.Image(open, nil)
	if err != nil {
		return nil, fmt.Errorf("its image is damaged: %w", err)
	}

	config, err := image.ConfigFile()
	if err != nil {
		return nil, fmt.Errorf("its image is damaged: %w", err)
	}

	if listed, configured := len(manifest[0].Layers), len(config.RootFS.DiffIDs); listed != configured {
		return nil, fmt.Errorf("it has %d layers, but its configuration names %d", listed, configured)
	}

	return &Archive{Image: image, Refs: manifest[0].RepoTags, indexes: found.indexes}, nil
}

// Check refuses an archive that containerd would not run on arch under the name ref.
func (a *Archive) Check(ref, arch string) error {
	if len(a.Refs) != 1 || a.Refs[0] != ref {
		return fmt.Errorf("its archive names it %q", a.Refs)
	}

	config, err := a.Image.ConfigFile()
	if err != nil {
		return err
	}

	if config.OS != "linux" || config.Architecture != arch {
		return fmt.Errorf("it is built for %s/%s, not linux/%s", config.OS, config.Architecture, arch)
	}

	// containerd would follow a second index, and not the one examined here.
	if a.indexes > 1 {
		return errors.New("its archive has more than one index")
	}

	layers, err := a.Image.Layers()
	if err != nil {
		return err
	}

	unpacked := &bounded.Reader{Limit: bundle.MaxBlobSize}

	for index, layer := range layers {
		switch err := checkLayer(layer, config.RootFS.DiffIDs[index], unpacked); {
		case errors.Is(err, bounded.Error(bundle.MaxBlobSize)):
			return fmt.Errorf("once unpacked, %w", err)
		case err != nil:
			return fmt.Errorf("its layer %d is damaged: %w", index+1, err)
		}
	}

	return nil
}

// Program returns the content of the component's program.
func (a *Archive) Program(component string) ([]byte, error) {
	files := mutate.Extract(a.Image)
	defer func() { _ = files.Close() }()

	wanted := ProgramPath(component)

	for reader := tar.NewReader(files); ; {
		header, err := reader.Next()

		switch {
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("it has no %s", wanted)
		case err != nil:
			return nil, fmt.Errorf("reading its layers: %w", err)
		case path.Join("/", header.Name) != wanted:
			continue
		case header.Typeflag != tar.TypeReg || header.Size > MaxProgramSize:
			return nil, fmt.Errorf("its %s is not a plain file of at most %d MiB", wanted, MaxProgramSize>>20)
		}

		content := make([]byte, header.Size)
		_, err = io.ReadFull(reader, content)

		return content, err
	}
}

// checkLayer reads through a reader that counts all layers together.
func checkLayer(layer v1.Layer, want v1.Hash, through *bounded.Reader) error {
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	through.Source = content

	got, _, err := v1.SHA256(through)
	if err != nil || got == want {
		return err
	}

	return fmt.Errorf("its digest is %s, not %s", got, want)
}
