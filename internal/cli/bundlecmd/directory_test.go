package bundlecmd_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/home"
)

var officialRefs = []string{
	"registry.k8s.io/kube-apiserver:v1.36.3",
	"registry.k8s.io/kube-controller-manager:v1.36.3",
	"registry.k8s.io/kube-scheduler:v1.36.3",
	"registry.k8s.io/kube-proxy:v1.36.3",
	"registry.k8s.io/etcd:3.6.8-0",
	"registry.k8s.io/coredns/coredns:v1.14.2",
	"registry.k8s.io/pause:3.10.2",
	"ghcr.io/flannel-io/flannel:v0.28.11",
}

func refsOf(manifest bundle.Manifest) []string {
	var refs []string
	for _, image := range manifest.Images {
		refs = append(refs, image.Ref)
	}

	return refs
}

// filesIn lists the files of a stored image, which its archive must name as the manifest does.
func filesIn(t *testing.T, dir home.Dir, manifest bundle.Manifest, component string) []string {
	t.Helper()

	entry, found := manifest.Image(component)
	require.True(t, found)

	content := storedBlob(t, dir, entry.Digest)
	tag, err := name.NewTag(entry.Ref)
	require.NoError(t, err)

	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, &tag)
	require.NoError(t, err)

	var names []string
	for _, file := range unpack(t, mutate.Extract(image)) {
		names = append(names, file.name)
	}

	return names
}

func saveImage(t *testing.T, path, ref, component string, program fakeProgram) {
	t.Helper()

	tag, err := name.NewTag(ref)
	require.NoError(t, err)
	require.NoError(t, tarball.WriteToFile(path, tag, imageOf(t, component, program)))
}

func TestAFolderGivesABundleLabelledWithItsProgramsVersions(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			dir := useNewHome(t)
			programs := release("v1.36.3", arch)

			output, err := run(t, "build", "--from", folderOf(t, programs), "--arch", arch, "--sysroot", sysrootOf(t, arch))
			require.NoError(t, err)
			assert.Contains(t, output, "Bundle v1.36.3 ("+arch+") stored")

			manifest := stored(t)[0]
			assert.Equal(t, "directory", manifest.Source)
			assert.Equal(t, officialRefs, refsOf(manifest))

			for part, version := range map[string]string{"kubelet": "v1.36.3", "ctr": "v2.4.2", "runc": "v1.5.3", "bridge": "v1.10.0"} {
				file, _ := manifest.File(part)
				assert.Equal(t, version, file.Version)
				assert.Equal(t, programs[part].bytes(t), storedBlob(t, dir, file.Digest))
			}
		})
	}
}

func TestAssembledImagesHoldWhatTheirProgramsLoadAndNoMore(t *testing.T) {
	dir := useNewHome(t)
	programs := release("v1.36.3", "amd64")

	asCondaBuildsIt := programs["kube-scheduler"]
	asCondaBuildsIt.loader, asCondaBuildsIt.relocated, asCondaBuildsIt.patched = "/lib64/ld.so", true, true
	programs["kube-scheduler"] = asCondaBuildsIt

	_, err := buildFrom(t, folderOf(t, programs))
	require.NoError(t, err)

	manifest := stored(t)[0]
	assert.Equal(t, []string{"coredns"}, filesIn(t, dir, manifest, "coredns"))
	assert.ElementsMatch(t, []string{"usr/local/bin/kube-scheduler", "lib64/ld.so"}, filesIn(t, dir, manifest, "kube-scheduler"))
	assert.ElementsMatch(t, []string{
		"opt/bin/flanneld", "lib64/ld.so", "usr/sbin/xtables-nft-multi",
		"usr/sbin/iptables", "usr/sbin/iptables-save", "usr/sbin/iptables-restore",
		"usr/sbin/ip6tables", "usr/sbin/ip6tables-save", "usr/sbin/ip6tables-restore",
		"usr/lib/x86_64-linux-gnu/libxtables.so.12", "usr/lib/x86_64-linux-gnu/xtables/libxt_mark.so",
		"usr/lib/x86_64-linux-gnu/libc.so.6", "usr/lib/x86_64-linux-gnu/libm.so.6",
	}, filesIn(t, dir, manifest, "flannel"))
}

func TestImageArchivesAreTakenUnderTheirOfficialNames(t *testing.T) {
	dir := useNewHome(t)
	programs := release("v1.36.3", "amd64")
	folder := folderOf(t, programs)

	saveImage(t, filepath.Join(folder, "kube-proxy.tar"), "registry.k8s.io/kube-proxy-amd64:v1.36.3", "kube-proxy", programs["kube-proxy"])
	saveImage(t, filepath.Join(folder, "etcd.tar"), "own.test/etcd:latest", "etcd", programs["etcd"])
	saveImage(t, filepath.Join(folder, "coredns.tar"), "coredns/coredns:1.14.2", "coredns",
		fakeProgram{arch: "amd64", constants: "CoreDNS1.14.2dns", build: debug.BuildInfo{Path: "github.com/coredns/coredns"}})

	_, err := buildFrom(t, folder)
	require.NoError(t, err)

	manifest := stored(t)[0]
	assert.Equal(t, officialRefs, refsOf(manifest))
	assert.Equal(t, []string{"usr/local/bin/kube-proxy"}, filesIn(t, dir, manifest, "kube-proxy"))
}

func TestAnImageWhoseTagLiesIsRefused(t *testing.T) {
	useNewHome(t)

	programs := release("v1.36.3", "amd64")
	folder := folderOf(t, programs)
	saveImage(t, filepath.Join(folder, "etcd.tar"), "registry.k8s.io/etcd:3.5.21-0", "etcd", programs["etcd"])

	_, err := buildFrom(t, folder)
	assert.ErrorContains(t, err, "etcd.tar: it is version v3.6.8, not v3.5.21")
}

func TestAProgramThatDoesNotMatchItsLabelIsNamed(t *testing.T) {
	sound, older, foreign := release("v1.36.3", "amd64"), release("v1.35.0", "amd64"), release("v1.36.3", "arm64")
	changed := func(part string, change func(*fakeProgram)) []byte {
		program := sound[part]
		change(&program)

		return program.bytes(t)
	}

	for _, test := range []struct {
		file    string
		content []byte
		want    string
	}{
		{"kubelet", older["kubelet"].bytes(t), "it is version v1.35.0, not v1.36.3"},
		{"kube-apiserver", older["kube-apiserver"].bytes(t), "it is version v1.35.0, not v1.36.3"},
		{"kubelet", foreign["kubelet"].bytes(t), "it is built for arm64, not amd64"},
		{"flanneld", foreign["flannel"].bytes(t), "it is built for arm64, not amd64"},
		{"kubelet", sound["kubeadm"].bytes(t), "it is k8s.io/kubernetes/cmd/kubeadm, not kubelet"},
		{"kubelet", []byte("<html>Not found</html>"), "it is not a complete Linux executable"},
		{"kubelet", sound["kubelet"].bytes(t)[:300], "it is not a complete Linux executable"},
		{"kubelet", nil, "it is empty"},
		{"pause", sound["etcd"].bytes(t), "it is not the pause program"},
		{"kubelet", changed("kubelet", func(p *fakeProgram) { p.stamped = false }), "it does not record its version"},
		{"runc", changed("runc", func(p *fakeProgram) { p.loader = "/lib64/ld.so" }), "it is linked dynamically"},
		{
			"etcd", changed("etcd", func(p *fakeProgram) { p.libraries = []string{"libabsent.so"} }),
			"it is linked dynamically, and there is no libabsent.so for amd64",
		},
		{
			"kubelet", changed("kubelet", func(p *fakeProgram) { p.build.Main = debug.Module{Path: "k8s.io/kubernetes", Version: "v1.35.0"} }),
			"it calls itself v1.36.3 but was built from k8s.io/kubernetes v1.35.0",
		},
		{
			"containerd", changed("containerd", func(p *fakeProgram) { p.build.Settings, p.variable, p.stamped = nil, "v1.7.27", true }),
			"it is version v1.7.27, and hosts are configured for containerd 2",
		},
	} {
		t.Run(test.file+": "+test.want, func(t *testing.T) {
			dir := useNewHome(t)
			folder := folderOf(t, sound)
			writeFile(t, filepath.Join(folder, test.file), test.content)

			_, err := buildFrom(t, folder)
			require.ErrorContains(t, err, filepath.Join(folder, test.file)+": "+test.want)
			requireNothingKept(t, dir)
		})
	}
}

func TestWhatAFolderLacksIsNamedOrFilledOnRequest(t *testing.T) {
	useNewHome(t)

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "amd64")))
	require.NoError(t, err)

	programs := release("v1.35.0", "amd64")
	for part := range programs {
		if !strings.HasPrefix(part, "kube") {
			delete(programs, part)
		}
	}

	folder := folderOf(t, programs)

	_, err = buildFrom(t, folder)
	require.ErrorContains(t, err, "lacks containerd, containerd-shim-runc-v2, ctr, runc, bridge,")
	require.ErrorContains(t, err, "flanneld (or flannel.tar)")

	_, err = buildFrom(t, folder, "--fill-from", "1.36.3")
	require.NoError(t, err)

	manifests := stored(t)
	assert.Equal(t, "registry.k8s.io/kube-apiserver:v1.35.0", manifests[1].Images[0].Ref)
	assert.Equal(t, manifests[0].Images[4:], manifests[1].Images[4:])
	assert.Equal(t, manifests[0].Files[2:], manifests[1].Files[2:])

	require.NoError(t, os.Remove(filepath.Join(folder, "kubelet")))

	_, err = buildFrom(t, folder, "--fill-from", "1.36.3")
	assert.ErrorContains(t, err, "lacks kubelet; Kubernetes itself cannot come from a bundle of another version")
}

func TestAVersionThatTheFolderDoesNotHaveIsRefused(t *testing.T) {
	dir := useNewHome(t)

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "amd64")), "--version", "1.36.4")
	require.ErrorContains(t, err, "kubeadm: it is version v1.36.3, not v1.36.4")
	requireNothingKept(t, dir)
}

func TestPartsAreFoundUnderTheNamesThatDownloadsHave(t *testing.T) {
	useNewHome(t)

	programs := release("v1.36.3", "amd64")
	folder := folderOf(t, programs)

	for from, to := range map[string]string{"runc": "runc.amd64", "flanneld": "flanneld-amd64", "kubelet": "bin/kubelet"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, to)), 0o755))
		require.NoError(t, os.Rename(filepath.Join(folder, from), filepath.Join(folder, to)))
	}

	for component, fileName := range map[string]string{"etcd": "etcd.tar.gz", "pause": "pause.tgz", "coredns": "coredns.tar"} {
		file := filepath.Join(folder, fileName)
		saveImage(t, file, "own.test/image:latest", component, programs[component])

		plain, err := os.ReadFile(file)
		require.NoError(t, err)

		writeFile(t, file, gzipped(t, plain))
		require.NoError(t, os.Remove(filepath.Join(folder, component)))
	}

	_, err := buildFrom(t, folder)
	require.NoError(t, err)
	assert.Equal(t, officialRefs, refsOf(stored(t)[0]))
}

func TestFillingDoesNotHideAMistakeInTheFolder(t *testing.T) {
	useNewHome(t)

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "amd64")))
	require.NoError(t, err)

	for want, spoil := range map[string]func(t *testing.T, folder string){
		"has no part of a bundle": func(t *testing.T, folder string) {
			writeFile(t, filepath.Join(folder, "server", "bin", "kubelet"), nil)
		},
		"kubelet is a link to moved, which does not exist": func(t *testing.T, folder string) {
			require.NoError(t, os.Symlink("moved", filepath.Join(folder, "kubelet")))
		},
		"etcd.tar.gz: decompressing it: unexpected EOF": func(t *testing.T, folder string) {
			writeFile(t, filepath.Join(folder, "etcd.tar.gz"), gzipped(t, pack(t))[:16])
		},
	} {
		t.Run(want, func(t *testing.T) {
			folder := t.TempDir()
			spoil(t, folder)

			_, err := buildFrom(t, folder, "--version", "1.36.3", "--fill-from", "1.36.3")
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestImagesThatNeedIPTablesSayWhenThereIsNone(t *testing.T) {
	useNewHome(t)

	_, err := run(t, "build", "--from", folderOf(t, release("v1.36.3", "arm64")), "--arch", "arm64", "--sysroot", sysrootOf(t, "amd64"))
	assert.ErrorContains(t, err, "there is no xtables-nft-multi for arm64")
}
