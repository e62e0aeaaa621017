package bundlecmd_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
)

const (
	kubeletPath = "k8s/release/v1.36.3/bin/linux/amd64/kubelet"
	pluginsPath = "github/containernetworking/plugins/releases/download/v1.10.0/cni-plugins-linux-amd64-v1.10.0.tgz"
	runcDir     = "github/opencontainers/runc/releases/download/v1.5.3/"
)

// mirror serves the layouts of dl.k8s.io, GitHub's releases and the registries on loopback.
type mirror struct {
	// files is served over HTTP, and blobs holds the registry's layers.
	files, blobs      string
	filesURL, imageAt string
}

func newMirror(t *testing.T) mirror {
	t.Helper()

	m := mirror{files: t.TempDir(), blobs: t.TempDir()}

	files := httptest.NewServer(http.FileServer(http.Dir(m.files)))
	t.Cleanup(files.Close)

	images := httptest.NewServer(registry.New(
		registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(m.blobs))))
	t.Cleanup(images.Close)

	m.filesURL, m.imageAt = files.URL, strings.TrimPrefix(images.URL, "http://")+"/mirror"

	runcDigests := "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"

	for _, arch := range []string{"amd64", "arm64"} {
		programs := release("v1.36.3", arch)

		for _, part := range []string{"kubeadm", "kubelet"} {
			m.publishBare(t, "k8s/release/v1.36.3/bin/linux/"+arch+"/"+part, programs[part].bytes(t))
		}

		m.publishPacked(t, "github/containerd/containerd/releases/download/v2.4.2/containerd-static-2.4.2-linux-"+arch+".tar.gz",
			".sha256sum", programs, "bin/containerd-shim-runc-v2", "bin/ctr", "bin/containerd")
		m.publishPacked(t, "github/containernetworking/plugins/releases/download/v1.10.0/cni-plugins-linux-"+arch+"-v1.10.0.tgz",
			".sha256", programs, "./portmap", "./dhcp", "./bridge", "./loopback", "./host-local")

		runc := programs["runc"].bytes(t)
		m.put(t, runcDir+"runc."+arch, runc)
		runcDigests += fmt.Sprintf("%x  runc.%s\n", sha256.Sum256(runc), arch)
	}

	m.put(t, runcDir+"runc.sha256sum", []byte(runcDigests+"-----BEGIN PGP SIGNATURE-----\n"))

	for index, component := range bundle.Components() {
		_, ref, _ := strings.Cut(officialRefs[index], "/")
		m.push(t, ref, component, "v1.36.3")
	}

	return m
}

func (m mirror) put(t *testing.T, path string, content []byte) {
	t.Helper()
	writeFile(t, filepath.Join(m.files, path), content)
}

func (m mirror) publishBare(t *testing.T, path string, content []byte) {
	t.Helper()

	m.put(t, path, content)
	m.put(t, path+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(content)))
}

func (m mirror) publishPacked(t *testing.T, path, suffix string, programs map[string]fakeProgram, names ...string) {
	t.Helper()

	var entries []tarEntry
	for _, entry := range names {
		entries = append(entries, tarEntry{entry, programs[filepath.Base(entry)].bytes(t)})
	}

	compressed := gzipped(t, pack(t, entries...))

	m.put(t, path, compressed)
	m.put(t, path+suffix, fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(compressed), filepath.Base(path)))
}

// push publishes a component of one Kubernetes version for both architectures.
func (m mirror) push(t *testing.T, ref, component, version string) {
	t.Helper()

	var index v1.ImageIndex = empty.Index

	for _, arch := range []string{"amd64", "arm64"} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        imageOf(t, component, release(version, arch)[component]),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}

	tag, err := name.NewTag(m.imageAt + "/" + ref)
	require.NoError(t, err)
	require.NoError(t, remote.WriteIndex(tag, index))
}

// build always names all three mirrors. Later arguments override earlier ones.
func (m mirror) build(t *testing.T, arguments ...string) error {
	t.Helper()

	_, err := run(t, append([]string{
		"build", "--version", "1.36.3", "--arch", "amd64",
		"--kubernetes-mirror", m.filesURL + "/k8s/", "--github-mirror", m.filesURL + "/github", "--registry-mirror", m.imageAt,
	}, arguments...)...)

	return err
}

func TestOfficialReleasesGiveABundleForEachArchitecture(t *testing.T) {
	dir := useNewHome(t)
	m := newMirror(t)

	require.NoError(t, m.build(t))
	require.NoError(t, m.build(t, "--arch", "arm64", "--registry-mirror", "http://"+m.imageAt))

	manifests := stored(t)
	require.Len(t, manifests, 2)

	for _, manifest := range manifests {
		assert.Equal(t, "upstream", manifest.Source)
		assert.Equal(t, officialRefs, refsOf(manifest))
		assert.Equal(t, []string{"pause"}, filesIn(t, dir, manifest, "pause"))
		assert.Len(t, manifest.Files, 10)

		for _, file := range manifest.Files {
			assert.Equal(t, release("v1.36.3", manifest.Arch)[file.Name].bytes(t), storedBlob(t, dir, file.Digest), file.Name)
		}
	}
}

func TestAPinChoosesAnotherRelease(t *testing.T) {
	useNewHome(t)

	m := newMirror(t)
	m.push(t, "etcd:3.6.8-1", "etcd", "v1.36.3")

	require.NoError(t, m.build(t, "--pin", "etcd=3.6.8-1"))
	assert.Contains(t, refsOf(stored(t)[0]), "registry.k8s.io/etcd:3.6.8-1")
}

func TestAMirrorThatServesTheWrongThingIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*testing.T, mirror){
		"kubelet: its digest is": func(t *testing.T, m mirror) {
			m.put(t, kubeletPath, []byte("tampered"))
		},
		"v1.10.0.tgz: its digest is": func(t *testing.T, m mirror) {
			m.put(t, pluginsPath, gzipped(t, pack(t)))
		},
		"v1.10.0.tgz: it lacks host-local, portmap": func(t *testing.T, m mirror) {
			m.publishPacked(t, pluginsPath, ".sha256", release("v1.36.3", "amd64"), "./bridge", "./loopback")
		},
		"kubelet: it is built for arm64, not amd64": func(t *testing.T, m mirror) {
			m.publishBare(t, kubeletPath, release("v1.36.3", "arm64")["kubelet"].bytes(t))
		},
		"kubelet: reading its digest from kubelet.sha256: 404": func(t *testing.T, m mirror) {
			require.NoError(t, os.Remove(filepath.Join(m.files, kubeletPath+".sha256")))
		},
		"runc.sha256sum: it lists none for this file": func(t *testing.T, m mirror) {
			m.put(t, runcDir+"runc.sha256sum", []byte(strings.Repeat("0", 64)+"  runc.s390x\n"))
		},
		"kubelet: it is version v1.35.0, not v1.36.3": func(t *testing.T, m mirror) {
			m.publishBare(t, kubeletPath, release("v1.35.0", "amd64")["kubelet"].bytes(t))
		},
		"kube-proxy:v1.36.3: it is version v1.35.0, not v1.36.3": func(t *testing.T, m mirror) {
			m.push(t, "kube-proxy:v1.36.3", "kube-proxy", "v1.35.0")
		},
		"pause:3.10.2: error verifying sha256 checksum": func(t *testing.T, m mirror) {
			layers, err := imageOf(t, "pause", release("v1.36.3", "amd64")["pause"]).Layers()
			require.NoError(t, err)

			layer, err := partial.Descriptor(layers[0])
			require.NoError(t, err)

			writeFile(t, filepath.Join(m.blobs, "sha256", layer.Digest.Hex), make([]byte, layer.Size))
		},
	} {
		t.Run(want, func(t *testing.T) {
			dir := useNewHome(t)
			m := newMirror(t)
			spoil(t, m)

			require.ErrorContains(t, m.build(t), want)
			requireNothingKept(t, dir)
		})
	}
}

func TestTheTimeoutEndsAStalledDownload(t *testing.T) {
	dir := useNewHome(t)

	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		<-request.Context().Done()
	}))
	t.Cleanup(stalled.Close)

	err := newMirror(t).build(t, "--kubernetes-mirror", stalled.URL, "--timeout", "50ms")
	require.ErrorContains(t, err, "gave up after 50ms; pass a longer --timeout")
	requireNothingKept(t, dir)
}

func TestBadUpstreamArgumentsNameTheFix(t *testing.T) {
	useNewHome(t)

	m := newMirror(t)

	for arguments, want := range map[string]string{
		"--version=":                      "name the Kubernetes version",
		"--version 1.36.99":               "404 Not Found; check that this version has been released",
		"--version 1.50.0":                "pass --pin etcd=TAG,coredns=TAG,pause=TAG",
		"--pin kubelet=1.35.0":            `cannot pin "kubelet"`,
		"--pin runc=../latest":            "which is not a version",
		"--github-mirror 127.0.0.1/files": "is not an http or https URL",
		"--registry-mirror 127.0.0.1/A_":  "is not of the form HOST[:PORT][/PREFIX]",
	} {
		assert.ErrorContains(t, m.build(t, strings.Fields(arguments)...), want)
	}
}
