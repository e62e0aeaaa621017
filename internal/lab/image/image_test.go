package image_test

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/lab/image"
)

const appName = "registry.test/app:v1"

func TestEveryKindOfArchiveYieldsItsImageByName(t *testing.T) {
	app := randomImage(t)
	platforms := mutate.AppendManifests(empty.Index, onPlatform(randomImage(t), "s390x"), onPlatform(app, runtime.GOARCH))

	archives := map[string]string{
		"docker":             dockerArchive(t, app),
		"docker, gzipped":    gzipped(t, dockerArchive(t, app)),
		"OCI":                ociArchive(t, app, appName),
		"OCI, gzipped":       gzipped(t, ociArchive(t, app, appName)),
		"OCI, two platforms": ociArchive(t, platforms, appName),
	}

	for kind, path := range archives {
		t.Run(kind, func(t *testing.T) {
			images, err := image.ReadArchive(path, t.TempDir())
			require.NoError(t, err)
			require.Len(t, images, 1)

			assert.Equal(t, appName, images[0].Name)
			assert.Equal(t, digest(t, app), digest(t, images[0].Image))
		})
	}
}

func TestNamesComeFromTheIndexWhenDockersManifestHasNone(t *testing.T) {
	folder := ociLayout(t, randomImage(t), appName)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "manifest.json"), []byte(`[{"RepoTags":null}]`), 0o600))

	images, err := image.ReadArchive(tarOf(t, folder), t.TempDir())
	require.NoError(t, err)
	require.Len(t, images, 1)
	assert.Equal(t, appName, images[0].Name)
}

func TestUnusableArchivesAreRefusedWithTheCause(t *testing.T) {
	notes := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(notes, "notes"), []byte("no image here"), 0o600))

	foreign := mutate.AppendManifests(empty.Index, onPlatform(randomImage(t), "s390x"))

	archives := map[string]string{
		"not a whole tar archive":              filepath.Join(notes, "notes"),
		"neither manifest.json nor index.json": tarOf(t, notes),
		"an image with no name":                ociArchive(t, randomImage(t), "latest"),
		"no image for linux/" + runtime.GOARCH: ociArchive(t, foreign, appName),
	}

	for cause, path := range archives {
		_, err := image.ReadArchive(path, t.TempDir())
		assert.ErrorContains(t, err, cause)
	}
}

func TestRegistryServesEachImageOnlyForItsOwnRegistry(t *testing.T) {
	registry, err := image.NewRegistry(t.TempDir())
	require.NoError(t, err)

	server := httptest.NewServer(registry)
	t.Cleanup(server.Close)

	transport := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}

	pull := func(path string) string {
		response := httptest.NewRecorder()
		registry.ServeHTTP(response, httptest.NewRequest(http.MethodHead, path, nil))

		return response.Header().Get("Docker-Content-Digest")
	}

	paths := map[string]string{
		"app":                           "/v2/library/app/manifests/latest?ns=docker.io",
		"registry.test/library/app":     "/v2/library/app/manifests/latest?ns=registry.test",
		"localhost:5000/library/app:v1": "/v2/library/app/manifests/v1?ns=localhost:5000",
	}

	for imageName, path := range paths {
		assert.Empty(t, pull(path), imageName)

		pushed := randomImage(t)
		require.NoError(t, image.Push(t.Context(), transport, image.Named{Name: imageName, Image: pushed}))

		assert.Equal(t, digest(t, pushed), pull(path), imageName)
	}
}

func randomImage(t *testing.T) v1.Image {
	t.Helper()

	made, err := random.Image(256, 2)
	require.NoError(t, err)

	return made
}

func digest(t *testing.T, of v1.Image) string {
	t.Helper()

	hash, err := of.Digest()
	require.NoError(t, err)

	return hash.String()
}

func onPlatform(content v1.Image, architecture string) mutate.IndexAddendum {
	platform := &v1.Platform{OS: "linux", Architecture: architecture}

	return mutate.IndexAddendum{Add: content, Descriptor: v1.Descriptor{Platform: platform}}
}

func dockerArchive(t *testing.T, content v1.Image) string {
	t.Helper()

	path := filepath.Join(t.TempDir(), "docker.tar")
	require.NoError(t, tarball.WriteToFile(path, name.MustParseReference(appName), content))

	return path
}

func ociArchive(t *testing.T, content mutate.Appendable, imageName string) string {
	t.Helper()

	return tarOf(t, ociLayout(t, content, imageName))
}

func ociLayout(t *testing.T, content mutate.Appendable, imageName string) string {
	t.Helper()

	named := v1.Descriptor{Annotations: map[string]string{"org.opencontainers.image.ref.name": imageName}}
	folder := t.TempDir()

	_, err := layout.Write(folder, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: content, Descriptor: named}))
	require.NoError(t, err)

	return folder
}

func tarOf(t *testing.T, folder string) string {
	t.Helper()

	file, err := os.Create(filepath.Join(t.TempDir(), "archive.tar"))
	require.NoError(t, err)

	writer := tar.NewWriter(file)
	require.NoError(t, writer.AddFS(os.DirFS(folder)))
	require.NoError(t, writer.Close())
	require.NoError(t, file.Close())

	return file.Name()
}

func gzipped(t *testing.T, path string) string {
	t.Helper()

	content, err := os.ReadFile(path)
	require.NoError(t, err)

	file, err := os.Create(path + ".gz")
	require.NoError(t, err)

	writer := gzip.NewWriter(file)
	_, err = writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, file.Close())

	return file.Name()
}
