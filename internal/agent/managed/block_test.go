package managed

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBlockLeavesOtherLinesByteForByte(t *testing.T) {
	block, none := keyBlock{user: "anna", keys: []string{"ONE", "TWO"}}, keyBlock{user: "anna"}

	for _, content := range []string{"", "\n", "hers", "hers\r\n\r\n# note\xff\n", "ONE\n", keyBlock{user: "bert", keys: []string{"HIS"}}.into("")} {
		with := block.into(content)

		require.Equal(t, with, block.into(with))
		require.Equal(t, content, none.into(with))
	}
}

func TestDamagedBlockIsMendedWithoutLosingAUsersLine(t *testing.T) {
	block := keyBlock{user: "anna", keys: []string{"ONE", "TWO"}}
	whole := block.into("")
	lines := strings.SplitAfter(whole, "\n")

	for name, damaged := range map[string]string{
		"a key added":   lines[0] + "OTHER\n" + strings.Join(lines[1:], ""),
		"no first line": strings.Join(lines[1:], ""),
		"no last line":  strings.Join(lines[:3], ""),
		"twice":         whole + whole,
		"saved as CRLF": strings.ReplaceAll(whole, "\n", "\r\n"),
	} {
		require.Equal(t, "above\n"+whole+"below", block.into("above\n"+damaged+"below"), name)
	}
}
