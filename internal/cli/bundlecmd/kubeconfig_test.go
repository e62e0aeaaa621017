package bundlecmd_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/cli/bundlecmd"
	"hostler.dev/hostler/internal/cli/session"
)

func TestEveryCommandSaysThatAKubeconfigDoesNotChooseTheStore(t *testing.T) {
	file, _ := exported(t)
	remark := "This uses the bundles in " + useNewHome(t).Bundles()

	remarks := func(variable string, arguments ...string) string {
		t.Setenv(session.KubeconfigVariable, variable)

		var said strings.Builder

		command := bundlecmd.New()
		session.AddFlags(command.PersistentFlags())
		command.SetArgs(arguments)
		command.SetOut(io.Discard)
		command.SetErr(&said)
		require.NoError(t, command.ExecuteContext(t.Context()))

		return said.String()
	}

	for _, arguments := range [][]string{
		{"import", file},
		{"build", "--from", folderOf(t, release("v1.36.3", "amd64")), "--arch", "amd64", "--sysroot", sysrootOf(t, "amd64"), "--replace"},
		{"export", "1.36.3", "--arch", "amd64", "--output", filepath.Join(t.TempDir(), "again.tar.zst")},
		{"list"},
	} {
		assert.NotContains(t, remarks("", arguments...), remark, arguments[0])
		assert.Contains(t, remarks("elsewhere", arguments...), remark, arguments[0])
		assert.Contains(t, remarks("", append(arguments, "--kubeconfig", "elsewhere")...), remark, arguments[0])
	}
}
