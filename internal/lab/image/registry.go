// Package image is the lab's registry, which stands in for every other, and the ways that images get into it.
package image

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"hostler.dev/hostler/internal/lab/network"
)

// Named is an image with the name under which pods ask for it.
type Named struct {
	Name  string
	Image v1.Image
}

// NewRegistry returns a registry that keeps its layers in folder.
func NewRegistry(folder string) (http.Handler, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}

	handler := registry.New(
		registry.WithBlobHandler(registry.NewDiskBlobHandler(folder)),
		registry.Logger(log.New(io.Discard, "", 0)))

	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		request = request.Clone(request.Context())

		// The handler refuses the open-ended ranges that containerd asks for. A server may ignore a range instead.
		request.Header.Del("Range")

		// containerd tells a mirror in "ns" which registry it meant.
		path, isAPI := strings.CutPrefix(request.URL.Path, "/v2/")
		if domain := request.URL.Query().Get("ns"); isAPI && path != "" && domain != "" {
			request.URL.Path = "/v2/" + qualify(domain, path)
		}

		handler.ServeHTTP(writer, request)
	}), nil
}

// Push stores an image in the lab's registry, which transport must reach.
func Push(ctx context.Context, transport http.RoundTripper, image Named) error {
	parsed, err := reference.ParseDockerRef(image.Name)
	if err != nil {
		return fmt.Errorf("%q is not an image name: %w", image.Name, err)
	}

	tagged, hasTag := parsed.(reference.Tagged)
	if !hasTag {
		return fmt.Errorf("%s is named by its digest; tag the image and save it again", image.Name)
	}

	repository := qualify(reference.Domain(parsed), reference.Path(parsed))

	destination, err := name.NewTag(fmt.Sprintf("%s/%s:%s", network.Registry, repository, tagged.Tag()), name.Insecure)
	if err != nil {
		return fmt.Errorf("%q is not an image name: %w", image.Name, err)
	}

	if err := remote.Write(destination, image.Image, remote.WithContext(ctx), remote.WithTransport(transport)); err != nil {
		return fmt.Errorf("storing %s: %w", image.Name, err)
	}

	return nil
}

// qualify keeps apart the repositories that have one path in different registries.
func qualify(domain, path string) string {
	return strings.ReplaceAll(strings.ToLower(domain), ":", "_") + "/" + path
}
