package node

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManualListsExactlyTheFoldersThatAReleaseClears(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/agent.md")
	require.NoError(t, err)

	_, section, _ := strings.Cut(string(manual), "### Folders that are cleared")
	_, block, _ := strings.Cut(section, "```")
	listed, _, _ := strings.Cut(block, "```")

	require.ElementsMatch(t, slices.Concat(runtimeFolders, kubeletFolders, []string{pluginFolder}), strings.Fields(listed))
}
