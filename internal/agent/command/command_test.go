package command

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEnrolKnowsEveryFlagThatTheJoinScriptPasses(t *testing.T) {
	script, err := os.ReadFile("../../gateway/join.sh.tmpl")
	require.NoError(t, err)

	command := enrolCommand()
	_, rest, _ := strings.Cut(string(script), `"$agent" `+command.Name()+" ")
	arguments, _, _ := strings.Cut(rest, "\n")

	flags := regexp.MustCompile(`--[a-z-]+`).FindAllString(arguments, -1)
	require.Subset(t, flags, []string{"--server", "--ca-file"})

	for _, flag := range flags {
		require.NoError(t, command.ParseFlags([]string{flag + "=value"}))
	}
}
