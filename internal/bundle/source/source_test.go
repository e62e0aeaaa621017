package source

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
)

// requirementPattern matches "module version" and "module => module version" inside a block of a go.mod file.
var requirementPattern = regexp.MustCompile(`(?m)^\t(\S+) (?:=> \S+ )?(v\S+)`)

// versionsIn reads a go.mod file. A replacement comes after the requirement, and so wins.
func versionsIn(t *testing.T, path string) map[string]string {
	t.Helper()

	text, err := os.ReadFile(path)
	require.NoError(t, err)

	versions := map[string]string{}
	for _, match := range requirementPattern.FindAllStringSubmatch(string(text), -1) {
		versions[match[1]] = match[2]
	}

	return versions
}

func optionsIn(t *testing.T) Options {
	t.Helper()

	return Options{Arch: runtime.GOARCH, Cache: t.TempDir(), Progress: log.New(io.Discard, "", 0)}
}

func TestTheRecipeNamesThePinnedVersions(t *testing.T) {
	work := workspace{dir: filepath.Join(t.TempDir(), "work")}
	require.NoError(t, work.prepare())

	for _, want := range []struct{ folder, module, version string }{
		{"kubernetes", "k8s.io/kubernetes", Version},
		{"kubernetes", "go.etcd.io/etcd/server/v3", etcdVersion},
		{"kubernetes", "github.com/coredns/coredns", coreDNSVersion},
		{"flannel", "github.com/flannel-io/flannel", flannelVersion},
		{"runtime", "github.com/containerd/containerd/v2", containerdVersion},
		{"runtime", "github.com/opencontainers/runc", runcVersion},
		{"runtime", "github.com/containernetworking/plugins", cniVersion},
	} {
		assert.Equal(t, want.version, versionsIn(t, filepath.Join(work.dir, want.folder, "go.mod"))[want.module], want.module)
		assert.FileExists(t, filepath.Join(work.dir, want.folder, "go.sum"))
	}
}

func TestTheRecipeBuildsEveryPart(t *testing.T) {
	built := []string{bundle.ComponentPause}

	for _, target := range targets() {
		for name := range target.Packages {
			built = append(built, name)
		}
	}

	assert.ElementsMatch(t, bundle.Parts(), built)
}

// One different version near the bottom of the import graph compiles all of Kubernetes a second time.
func TestKubernetesSharesItsCoreDependenciesWithHostler(t *testing.T) {
	own := versionsIn(t, "../../../go.mod")
	pinned := versionsIn(t, "_modules/kubernetes/pinned.mod")
	core := regexp.MustCompile(`^(k8s\.io|golang\.org/x|google\.golang\.org|go\.etcd\.io|go\.opentelemetry\.io)/`)

	require.Contains(t, own, "k8s.io/kubernetes")

	for module, version := range pinned {
		if core.MatchString(module) && own[module] != "" {
			assert.Equal(t, own[module], version, "%s: docs/bundles.md says how to move a pin", module)
		}
	}
}

func TestACachedBundleNeedsNoToolsUntilItLosesABlob(t *testing.T) {
	t.Setenv("PATH", "")

	options := optionsIn(t)

	key, err := recipeKey()
	require.NoError(t, err)

	dir := filepath.Join(options.Cache, "source", key, "store")
	store, err := bundle.Open(dir)
	require.NoError(t, err)

	blob, err := store.WriteBlob(strings.NewReader("program"))
	require.NoError(t, err)

	want := bundle.Manifest{FormatVersion: 1, Version: Version, Arch: options.Arch, Source: bundle.SourceSource}

	for _, part := range bundle.Parts() {
		if bundle.IsComponent(part) {
			want.Images = append(want.Images, bundle.Image{Component: part, Ref: "a.test/b:c", Digest: blob.Digest, Size: blob.Size})
		} else {
			want.Files = append(want.Files, bundle.File{Name: part, Kind: bundle.KindOf(part), Digest: blob.Digest, Size: blob.Size})
		}
	}

	_, err = store.Add(want, store, false)
	require.NoError(t, err)

	got, _, err := Build(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "blobs")))

	_, _, err = Build(t.Context(), options)
	assert.ErrorContains(t, err, "needs Go")
}

func TestMissingPackagesAreNamedTogether(t *testing.T) {
	onlyGo := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(onlyGo, "go"), nil, 0o755))
	t.Setenv("PATH", onlyGo)

	_, _, err := Build(t.Context(), optionsIn(t))
	assert.ErrorContains(t, err, "apt-get install gcc libc6-dev libseccomp-dev pkg-config")
}

func TestAnotherArchitectureIsRefusedWithTheReason(t *testing.T) {
	options := optionsIn(t)
	options.Arch = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]

	_, _, err := Build(t.Context(), options)
	assert.ErrorContains(t, err, "takes iptables and the C libraries from the machine that builds it")
}
