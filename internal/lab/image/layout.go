package image

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// The annotations in which an OCI archive may name an image. The standard one often holds only a tag.
const (
	containerdNameAnnotation = "io.containerd.image.name"
	standardNameAnnotation   = "org.opencontainers.image.ref.name"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

func layoutImages(folder string) ([]Named, error) {
	index, err := layout.ImageIndexFromPath(folder)
	if err != nil {
		return nil, errNoIndex
	}

	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, fmt.Errorf("reading index.json: %w", err)
	}

	var images []Named

	for _, descriptor := range manifest.Manifests {
		name := cmp.Or(descriptor.Annotations[containerdNameAnnotation], descriptor.Annotations[standardNameAnnotation])
		if !strings.ContainsAny(name, "/:") {
			return nil, errUnnamed
		}

		image, err := resolve(index, descriptor)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}

		images = append(images, Named{Name: name, Image: image})
	}

	return images, nil
}

// resolve follows a descriptor to the image for this machine.
func resolve(parent v1.ImageIndex, descriptor v1.Descriptor) (v1.Image, error) {
	if !descriptor.MediaType.IsIndex() {
		return parent.Image(descriptor.Digest)
	}

	index, err := parent.ImageIndex(descriptor.Digest)
	if err != nil {
		return nil, err
	}

	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}

	for _, child := range manifest.Manifests {
		if child.Platform == nil || child.Platform.Satisfies(platform) {
			return resolve(index, child)
		}
	}

	return nil, fmt.Errorf("there is no image for %s; save it for that platform", platform)
}
