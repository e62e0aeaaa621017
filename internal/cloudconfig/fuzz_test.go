package cloudconfig_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/cloudconfig"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/garble"
)

// generate returns a cloud-config, and the script that it stands for.
func generate(random *rand.Rand) (string, *wire.Script) {
	text, want := head+"write_files:\n", &wire.Script{ProviderId: host.ProviderID}
	name := func() string { return garble.Text(random, "abcxyz_", 1, 12) }
	// free returns any text, and its spelling in a template.
	free := func() (plain, spelt string) {
		plain = garble.Text(random, "ab \t\n\"'\\#:-*&{}%é世", 0, 40)
		quoted, _ := json.Marshal(plain) // Text always encodes.

		return plain, "{% raw %}" + string(quoted) + "{% endraw %}"
	}

	for range random.IntN(4) {
		content, spelt := free()
		if random.IntN(2) == 0 {
			spelt = "'" + base64.StdEncoding.EncodeToString([]byte(content)) + "', encoding: b64"
		}

		file := &wire.ManagedFile{Path: "/" + name() + "/" + name(), Mode: random.Uint32N(0o10000), User: name(), Content: []byte(content)}
		added := &wire.ScriptFile{File: file, Append: random.IntN(2) == 0}
		text += fmt.Sprintf("- {path: %s, permissions: '%04o', owner: %s, append: %t, content: %s}\n", file.Path, file.Mode, file.User, added.Append, spelt)
		want.Files = append(want.Files, added)
	}

	text += "users:\n"

	for range random.IntN(3) {
		user := &wire.ScriptUser{Name: name(), Groups: []string{name(), name()}, LockPassword: random.IntN(2) == 0}
		text += fmt.Sprintf("- {name: %s, groups: [%s], lock_passwd: %t}\n", user.Name, strings.Join(user.Groups, ", "), user.LockPassword)
		want.Users = append(want.Users, user)
	}

	text, want.Commands = text+"runcmd:\n- echo {{ v1.local_hostname }}\n", "echo "+host.Name+"\n"

	for range random.IntN(4) {
		command, spelt := free()
		text, want.Commands = text+"- "+spelt+"\n", want.Commands+command+"\n"
	}

	return text, want
}

// requireSound holds for any input, and returns whether that was accepted.
func requireSound(t *testing.T, content []byte) bool {
	t.Helper()

	script, err := cloudconfig.Parse(content, host)
	if err != nil {
		require.Nil(t, script)

		return false
	}

	encoded, err := proto.Marshal(script)
	require.NoError(t, err)
	require.LessOrEqual(t, len(encoded), cloudconfig.MaxBytes+4096)

	for _, each := range script.GetFiles() {
		name := each.GetFile().GetPath()
		require.True(t, path.IsAbs(name) && name == path.Clean(name) && name != "/" && !strings.ContainsRune(name, 0), "%q", name)
		require.LessOrEqual(t, each.GetFile().GetMode(), uint32(0o7777))
	}

	for _, user := range script.GetUsers() {
		require.Regexp(t, `^\w[\w.-]*(,\w[\w.-]*)*$`, strings.Join(append([]string{user.GetName()}, user.GetGroups()...), ","))
		require.NotContains(t, fmt.Sprint(user.GetSudo(), user.GetKeys(), user.GetPasswordHash(), user.GetGecos(), user.GetHome(), user.GetShell()), "\n")
	}

	return true
}

func TestAGeneratedCloudConfigMeansItsScriptAndAGarbledOneIsRefusedOrSound(t *testing.T) {
	verdicts := map[bool]int{}

	for seed := range 200 {
		random := garble.Seeded(seed)
		text, want := generate(random)

		script, err := cloudconfig.Parse([]byte(text), host)
		require.NoError(t, err, text)
		require.True(t, proto.Equal(want, script), "%s\nbecame %v", text, script)

		for range 10 {
			verdicts[requireSound(t, garble.Bytes(random, []byte(text)))]++
		}
	}

	require.Len(t, verdicts, 2, "some changes leave a cloud-config, and some do not")
}

func FuzzWhatIsAcceptedCanBeSent(f *testing.F) {
	for _, seed := range []string{
		whole, head + "write_files: [{path: /a, encoding: gz+b64, content: " + packed(f, 9) + "}]", head + "users: [{name: a, gecos: !!binary /w==}]",
		head + "users: [~]\nruncmd: [~, [!!binary /w==]]", head + "users: [&a {name: a}, {<<: *a}]\nruncmd: &b [*b]",
	} {
		f.Add([]byte(seed))
	}

	f.Fuzz(func(t *testing.T, content []byte) { requireSound(t, content) })
}
