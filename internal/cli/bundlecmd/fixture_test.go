package bundlecmd_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/bundlecmd"
	"hostler.dev/hostler/internal/home"
)

// programPaths says where each official image has its program.
var programPaths = map[string]string{
	"kube-apiserver":          "usr/local/bin/kube-apiserver",
	"kube-controller-manager": "usr/local/bin/kube-controller-manager",
	"kube-scheduler":          "usr/local/bin/kube-scheduler",
	"kube-proxy":              "usr/local/bin/kube-proxy",
	"etcd":                    "usr/local/bin/etcd",
	"coredns":                 "coredns",
	"pause":                   "pause",
	"flannel":                 "opt/bin/flanneld",
}

// release returns each part's program, with its version recorded the way its project's release builds do.
func release(version, arch string) map[string]fakeProgram {
	stamp := func(variable, value string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "-ldflags", Value: "-s -w -X " + variable + "=" + value}}
	}

	programs := map[string]fakeProgram{
		"runc":    {variable: "1.5.3\n", relocated: true, build: debug.BuildInfo{Path: "github.com/opencontainers/runc"}},
		"etcd":    {build: debug.BuildInfo{Deps: []*debug.Module{{Path: "go.etcd.io/etcd/api/v3", Version: "v3.6.8"}}}},
		"coredns": {build: debug.BuildInfo{Main: debug.Module{Path: "github.com/coredns/coredns", Version: "v1.14.2"}}},
		"pause":   {constants: "pause.c %s\n\x00v3.10.2-5a1c3f\x00"},
		"flannel": {build: debug.BuildInfo{Settings: stamp("github.com/flannel-io/flannel/pkg/version.Version", "v0.28.11")}},
	}

	for _, part := range bundle.Parts() {
		program, listed := programs[part]

		switch {
		case listed:
		case strings.HasPrefix(part, "kube"):
			program = fakeProgram{variable: version, stamped: true, build: debug.BuildInfo{Path: "k8s.io/kubernetes/cmd/" + part}}
		case bundle.KindOf(part) == bundle.KindProgram:
			program.build.Path = "github.com/containerd/containerd/v2/cmd/" + part
			program.build.Settings = stamp("github.com/containerd/containerd/v2/version.Version", "v2.4.2")
		default:
			program.build.Path = "github.com/containernetworking/plugins/plugins/main/" + part
			program.build.Settings = stamp("github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion", "v1.10.0")
		}

		program.arch = arch
		programs[part] = program
	}

	return programs
}

func imageOf(t *testing.T, component string, program fakeProgram) v1.Image {
	t.Helper()

	packed := pack(t, tarEntry{programPaths[component], program.bytes(t)})

	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil })
	require.NoError(t, err)

	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: program.arch})
	require.NoError(t, err)

	image, err = mutate.AppendLayers(image, layer)
	require.NoError(t, err)

	return image
}

// folderOf writes programs under the names that --from DIR looks for.
func folderOf(t *testing.T, programs map[string]fakeProgram) string {
	t.Helper()

	dir := t.TempDir()

	for part, program := range programs {
		if bundle.IsComponent(part) {
			part = path.Base(programPaths[part])
		}

		writeFile(t, filepath.Join(dir, part), program.bytes(t))
	}

	return dir
}

// sysrootOf makes a root file system with a dynamically linked iptables, laid out like Debian's.
func sysrootOf(t *testing.T, arch string) string {
	t.Helper()

	root := t.TempDir()
	libraries := "/usr/lib/" + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch] + "-linux-gnu"

	for name, program := range map[string]fakeProgram{
		"/usr/sbin/xtables-nft-multi":        {loader: "/lib64/ld.so", libraries: []string{"libxtables.so.12"}},
		libraries + "/ld.so":                 {},
		libraries + "/libc.so.6":             {},
		libraries + "/libm.so.6":             {},
		libraries + "/libunused.so":          {},
		libraries + "/libxtables.so.12":      {libraries: []string{"libc.so.6"}},
		libraries + "/xtables/libxt_mark.so": {libraries: []string{"libm.so.6"}},
	} {
		program.arch = arch
		writeFile(t, filepath.Join(root, name), program.bytes(t))
	}

	require.NoError(t, os.Mkdir(filepath.Join(root, "lib64"), 0o755))
	require.NoError(t, os.Symlink(libraries+"/ld.so", filepath.Join(root, "lib64", "ld.so")))

	return root
}

// useNewHome points the commands at an empty state folder and cache.
func useNewHome(t *testing.T) home.Dir {
	t.Helper()

	dir := t.TempDir()
	t.Setenv(home.Variable, dir)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())

	return home.Dir(dir)
}

// run runs `hostler bundle` and returns its standard output.
func run(t *testing.T, arguments ...string) (string, error) {
	t.Helper()

	var output strings.Builder

	command := bundlecmd.New()
	command.SilenceUsage = true
	command.SetArgs(arguments)
	command.SetOut(&output)
	command.SetErr(io.Discard)

	err := command.ExecuteContext(t.Context())

	return output.String(), err
}

// buildFrom builds an amd64 bundle from a folder.
func buildFrom(t *testing.T, dir string, arguments ...string) (string, error) {
	t.Helper()

	return run(t, append([]string{"build", "--from", dir, "--arch", "amd64", "--sysroot", sysrootOf(t, "amd64")}, arguments...)...)
}

func stored(t *testing.T) []bundle.Manifest {
	t.Helper()

	output, err := run(t, "list", "-o", "json")
	require.NoError(t, err)

	var manifests []bundle.Manifest
	require.NoError(t, json.Unmarshal([]byte(output), &manifests))

	return manifests
}

func storedBlob(t *testing.T, dir home.Dir, digest string) []byte {
	t.Helper()

	content, err := os.ReadFile(filepath.Join(dir.Bundles(), "blobs", "sha256", strings.TrimPrefix(digest, "sha256:")))
	require.NoError(t, err)

	return content
}

// requireNothingKept checks that a failure left no content in the store or in the cache.
func requireNothingKept(t *testing.T, dir home.Dir) {
	t.Helper()

	for _, root := range []string{string(dir), os.Getenv("XDG_CACHE_HOME")} {
		require.NoError(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && name != filepath.Join(dir.Bundles(), "format") {
				return errors.New("left behind: " + name)
			}

			return err
		}))
	}
}

func writeFile(t *testing.T, name string, content []byte) {
	t.Helper()

	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, content, 0o755))
}

type tarEntry struct {
	name    string
	content []byte
}

func pack(t *testing.T, entries ...tarEntry) []byte {
	t.Helper()

	var packed bytes.Buffer

	writer := tar.NewWriter(&packed)
	for _, entry := range entries {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: entry.name, Mode: 0o755, Size: int64(len(entry.content))}))

		_, err := writer.Write(entry.content)
		require.NoError(t, err)
	}

	require.NoError(t, writer.Close())

	return packed.Bytes()
}

func gzipped(t *testing.T, content []byte) []byte {
	t.Helper()

	var compressed bytes.Buffer

	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	return compressed.Bytes()
}

// unpack returns the entries of a tar archive, without its folders.
func unpack(t *testing.T, packed io.Reader) []tarEntry {
	t.Helper()

	var entries []tarEntry

	for reader := tar.NewReader(packed); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}

		require.NoError(t, err)

		content, err := io.ReadAll(reader)
		require.NoError(t, err)

		if header.Typeflag != tar.TypeDir {
			entries = append(entries, tarEntry{header.Name, content})
		}
	}
}
