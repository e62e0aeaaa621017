package bundlecmd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/bundle"
)

func TestAStoredBundleChangesOnlyWithReplace(t *testing.T) {
	useNewHome(t)

	programs := release("v1.36.3", "amd64")

	_, err := buildFrom(t, folderOf(t, programs))
	require.NoError(t, err)

	first := stored(t)

	output, err := buildFrom(t, folderOf(t, programs))
	require.NoError(t, err)
	assert.Equal(t, "Bundle v1.36.3 (amd64) is already stored\n", output)

	patched := programs["kubelet"]
	patched.constants = "a fix"
	programs["kubelet"] = patched

	_, err = buildFrom(t, folderOf(t, programs))
	require.ErrorContains(t, err, "already stored with different content; pass --replace")
	assert.Equal(t, first, stored(t))

	_, err = buildFrom(t, folderOf(t, programs), "--replace")
	require.NoError(t, err)
	assert.NotEqual(t, first, stored(t))
}

func TestBadArgumentsAreRefusedBeforeAnyWork(t *testing.T) {
	folder := t.TempDir()

	for arguments, want := range map[string]string{
		"build --from source --version 1.36":                 `"1.36" is not a Kubernetes version`,
		"build --from source --version 1.35.0":               "only v1.36.3 can be built from source",
		"build --from source --arch x86_64":                  `architecture "x86_64" is not supported`,
		"build --from sorce":                                 `"sorce" is none of these`,
		"build --from source --fill-from 1.36.3":             "--fill-from applies only to --from DIR",
		"build --from source --pin etcd=3.6.8":               "--pin applies only to --from upstream",
		"build --from source --output DIR":                   "takes the name of a file",
		"build --from source --output DIR/absent/bundle.zst": "there is no folder",
		"build --from DIR --fill-from 1.36.3":                "no bundle 1.36.3 is stored",
		"build --from DIR":                                   "lacks kubeadm, kubelet",
		"build --from bundle_test.go":                        "use `hostler bundle import`",
		"import DIR":                                         "is a directory",
		"import DIR/absent":                                  "no such file",
		"list -o wide":                                       "use json or yaml",
		"lst":                                                `unknown command "lst"`,
	} {
		t.Run(arguments, func(t *testing.T) {
			useNewHome(t)

			_, err := run(t, strings.Fields(strings.ReplaceAll(arguments, "DIR", folder))...)
			require.ErrorContains(t, err, want)
			assert.Empty(t, stored(t))
		})
	}
}

func TestListShowsSoundBundlesAndFailsOverADamagedOne(t *testing.T) {
	dir := useNewHome(t)

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "amd64")))
	require.NoError(t, err)

	asYAML, err := run(t, "get", "-o", "yaml")
	require.NoError(t, err)

	var manifests []bundle.Manifest
	require.NoError(t, yaml.UnmarshalStrict([]byte(asYAML), &manifests))
	assert.Equal(t, stored(t), manifests)

	writeFile(t, filepath.Join(dir.Bundles(), "manifests", "v1.35.0-amd64.json"), []byte("{"))

	table, err := run(t, "list")
	require.ErrorContains(t, err, "v1.35.0-amd64.json")
	assert.Regexp(t, `(?m)^v1.36.3 +amd64 +directory +v2.4.2 +3.6.8-0 +v1.14.2 +\d+ KiB$`, table)
}

func TestAnEmptyListIsStillAList(t *testing.T) {
	useNewHome(t)

	output, err := run(t, "list", "-o", "json")
	require.NoError(t, err)
	assert.Equal(t, "[]\n", output)
}

func TestBundlesGoToTheLabWhileThereIsOne(t *testing.T) {
	dir := useNewHome(t)
	writeFile(t, dir.LabKubeconfig(), nil)

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "amd64")))
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir.LabServer().Bundles(), "manifests", "v1.36.3-amd64.json"))

	require.NoError(t, os.Remove(dir.LabKubeconfig()))
	assert.Empty(t, stored(t))
}
