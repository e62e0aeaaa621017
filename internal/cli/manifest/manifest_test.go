package manifest_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/manifest"
)

const (
	head   = "apiVersion: hostler.dev/v1alpha1\nkind: NodeConfig\nspec:\n"
	sample = head + "  sysctls: {kernel.shmmax: 68719476736}\n  onChange: {drain: yes}\n  files:\n  - path: /a\n    content: |\n      café\n"
	inJSON = `{"apiVersion": "hostler.dev/v1alpha1", "kind": "NodeConfig", "spec": {"sysctls": {"kernel.shmmax": 68719476736},` +
		"\n\t" + `"onChange": {"drain": true}, "files": [{"path": "\/a", "content": "caf\u00e9\n"}]}}`
)

func read(text string) (configs []v1alpha1.NodeConfig, err error) {
	reader := manifest.Reader{Stdin: strings.NewReader(text)}
	if err := reader.Read("-"); err != nil {
		return nil, err
	}

	for _, object := range reader.Objects {
		var config v1alpha1.NodeConfig
		if err := object.Decode(&config); err != nil {
			return nil, err
		}

		configs = append(configs, config)
	}

	return configs, nil
}

func TestAManifestMeansTheSameHoweverItWasSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)

	for name, text := range map[string]string{
		"plain":              sample,
		"CRLF and a BOM":     "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":             wide,
		"no last newline":    strings.TrimSuffix(sample, "\n"),
		"empty documents":    "---\n---\n# nothing\n--- # next\n" + sample + "---\n\n---\n",
		"an end marker":      sample + "...\n",
		"a merge key":        strings.Replace(sample, "{drain: yes}", "{<<: {drain: no}, drain: on}", 1),
		"a List":             "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.TrimSpace(sample), "\n", "\n  "),
		"JSON":               inJSON,
		"JSON with an emoji": strings.Replace(inJSON, `"spec"`, `"metadata": {"annotations": {"a": "\ud83d\ude00"}}, "spec"`, 1),
	} {
		configs, err := read(text)
		require.NoError(t, err, name)
		require.Len(t, configs, 1, name)

		assert.Equal(t, v1alpha1.NodeSettings{
			Sysctls:  map[string]v1alpha1.Scalar{"kernel.shmmax": {Text: "68719476736", Number: true}},
			OnChange: v1alpha1.OnChange{Drain: true}, Files: []v1alpha1.File{{Path: "/a", Content: new("café\n")}},
		}, configs[0].Spec.NodeSettings, name)
	}
}

func TestAFaultIsNamedWithItsLineAndWithoutItsValue(t *testing.T) {
	// The text of each case begins in line 16.
	const before = "# first\n---\n" + sample + "---\n" + head

	for text, cause := range map[string]string{
		"  files:\n  - path: /a\n  - pth: hush\n":                   `line 18: unknown field "spec.files[1].pth"`,
		"  ClusterName: hush\n":                                     `line 16: unknown field "spec.ClusterName"`,
		"  pools: []\n  pools: [hush]\n":                            `line 17: the field "pools" is also in line 16`,
		"  files:\n  - content: hush\n  - content: no\n":            "line 18: spec.files[1].content: must be text",
		"  files:\n  - data: hush!\n":                               "line 17: spec.files[0].data: must be text in base64",
		"  sysctls:\n    vm.a: 1\n    vm.a.b: [hush]\n":             "line 18: spec.sysctls.vm.a.b: must be text",
		"  pools: hush\n":                                           "line 16: spec.pools: must be a list",
		"  onChange: {drain: hush}\n":                               "line 16: spec.onChange.drain: must be true or false",
		"  onChange: hush\n":                                        "line 16: spec.onChange: must have fields",
		"  pools: []\n\tfiles: hush\n":                              "line 17: this is not valid YAML",
		"  clusterName: !!int hush\n":                               "not valid YAML",
		"  clusterName: *hush\n":                                    "not valid YAML",
		"  clusterName: hush\xe9\n":                                 "line 16: this is not UTF-8",
		"  clusterName: hush\x1b\n":                                 "line 16: YAML allows no control character",
		"--- hush\n":                                                "line 16: only a comment may follow",
		"---\nhush\n":                                               "line 17: this is no Kubernetes object",
		"---\n" + strings.ReplaceAll(head+"---\n"+head, "\n", "\r"): "more than one document",
	} {
		_, err := read(before + text)

		require.ErrorContains(t, err, cause, text)
		assert.Contains(t, err.Error(), "standard input, line ")
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestAFolderGivesItsManifestsInOrder(t *testing.T) {
	folder, reader := t.TempDir(), manifest.Reader{}
	require.ErrorContains(t, reader.Read(folder), "has no file")

	for name, text := range map[string]string{"b.yml": sample, "a.json": inJSON, "README.md": "# Not one"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}

	require.NoError(t, reader.Read(folder))
	require.Len(t, reader.Objects, 2)
	assert.Equal(t, filepath.Join(folder, "b.yml")+", line 4", reader.Objects[1].Where("spec.sysctls[kernel.shmmax]"))
}

func TestInputWithoutEndIsRefusedAtTheLimit(t *testing.T) {
	reader := manifest.Reader{Stdin: rand.Reader}

	assert.ErrorContains(t, reader.Read("-"), "more than 4 MiB")
}

func TestAliasesCountAsWrittenOutAcrossDocuments(t *testing.T) {
	document := head + "  pools: [&a " + strings.Repeat("x", 1<<20) + ", *a, *a]\n---\n"

	require.NoError(t, (&manifest.Reader{Stdin: strings.NewReader(document)}).Read("-"))
	assert.ErrorContains(t, (&manifest.Reader{Stdin: strings.NewReader(document + document)}).Read("-"), "with its aliases written out")
}
