package configcmd

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/internal/cli/manifest"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

func TestAChangeOfAFileShowsAllButWhatIsOrWasSecret(t *testing.T) {
	file := func(content string, mode uint32, secret bool) *wire.Item {
		return &wire.Item{Kind: &wire.Item_File{File: &wire.ManagedFile{Content: []byte(content), Mode: mode, Secret: secret}}}
	}
	plain, secret := file("a\n", 0o644, false), file("hush\n", 0o644, true)

	for _, each := range []struct {
		before, after *wire.Item
		text          string
	}{
		{nil, plain, "add /a: 0644 root\n  @@ -0,0 +1 @@\n  +a\n"},
		{plain, nil, "remove /a\n  @@ -1 +0,0 @@\n  -a\n"},
		{plain, file("a\n", 0o600, false), "change /a: 0644 root -> 0600 root"},
		{plain, file("a\r\n", 0o644, false), "change /a\n  @@ -1 +1 @@\n  -a\n  +a^M\n"},
		{plain, file("a", 0o644, false), "change /a\n  @@ -1 +1 @@\n  -a\n  +a\n  \\ No newline at end of file\n"},
		{plain, file("\x00", 0o644, false), "change /a: not text, 2 -> 1 bytes"},
		{plain, secret, "change /a: content from a Secret is not shown"},
		{secret, file("hush!\n", 0o644, false), "change /a: content from a Secret is not shown"},
		{secret, nil, "remove /a: content from a Secret is not shown"},
	} {
		assert.Equal(t, each.text, describeChange(configplan.Change{Key: "/a", Before: each.before, After: each.after}).text())
	}
}

func TestARevisionIsChosenByItsNameOrTheStartOfItsHash(t *testing.T) {
	entries := []entry{{Name: "demo-workers-ab12"}, {Name: "demo-workers-ab34"}}

	for _, given := range []string{"demo-workers-ab34", "ab34", "ab3"} {
		name, err := chooseRevision(entries, given)
		require.NoError(t, err)
		assert.Equal(t, "demo-workers-ab34", name)
	}

	for given, cause := range map[string]string{"ab": "2 of the pool's", "": "no revision", "demo": "no revision"} {
		_, err := chooseRevision(entries, given)
		assert.ErrorContains(t, err, cause)
	}
}

func TestFilesAreRefusedAsAdmissionWouldWithTheLine(t *testing.T) {
	const config = "apiVersion: hostler.dev/v1alpha1\nkind: NodeConfig\nmetadata: {name: a}\nspec:\n  clusterName: demo\n"

	for text, cause := range map[string]string{
		config + "  files:\n  - path: /a\n    content: a\n    mode: 0644\n": "line 9: spec.files[0].mode",
		config + "---\n" + config:                               "line 7: the NodeConfig a is also in standard input, line 1",
		strings.Replace(config, "{name: a}", "{name: A}", 1):    "line 3: metadata.name",
		strings.Replace(config, "a}", "a, namespace: edge}", 1): "line 3: the namespace is edge",
		strings.Replace(config, "v1alpha1", "v1", 1):            "line 1: write apiVersion: hostler.dev/v1alpha1",
		strings.Replace(config, "  clusterName: demo\n", "", 1): "line 4: spec.clusterName",
		strings.Replace(config, "Config", "Conf", 1):            `line 2: hostler.dev/v1alpha1 has no kind "NodeConf"`,
		"apiVersion: v1\nkind: ConfigMap\n":                     "line 1: the ConfigMap is skipped",
	} {
		reader, proposed := manifest.Reader{Stdin: strings.NewReader(text)}, proposal{namespace: "default", fixed: true}

		require.NoError(t, reader.Read("-"))
		assert.ErrorContains(t, proposed.take(reader.Objects), cause)
	}
}

func TestALongFileIsShownButNotCompared(t *testing.T) {
	long := slices.Repeat([]string{"a\n"}, maxComparedLines+1)

	assert.Equal(t, "1 -> 2001 lines, which are too many to compare\n", unified(long[:1], long))
	assert.Equal(t, len(long), strings.Count(unified(nil, long), "+a\n"))
}

func TestAnObjectWithManyFaultsIsRefusedWithTheFirst(t *testing.T) {
	faults := slices.Repeat(field.ErrorList{field.Required(field.NewPath("a"), "")}, 1000)

	assert.Len(t, strings.Split(located(manifest.Object{}, faults).Error(), "\n"), manifest.MaxFaults)
}
