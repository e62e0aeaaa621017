package console_test

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/cli/console"
)

func newCommand() (command *cobra.Command, out, complaints *strings.Builder) {
	command, out, complaints = &cobra.Command{}, &strings.Builder{}, &strings.Builder{}
	command.SetOut(out)
	command.SetErr(complaints)
	console.AddFlags(command.Flags())

	return command, out, complaints
}

var names = console.List[string]{Heading: "NAME", Empty: "None yet.", Row: func(name string) []string { return []string{name} }}

func TestOnlyTheFlagSaysYesWhenThereIsNoTerminal(t *testing.T) {
	command, _, _ := newCommand()
	command.SetIn(strings.NewReader("yes\n"))

	require.ErrorContains(t, console.Confirm(command, "Delete it?"), "--yes")
	require.NoError(t, command.ParseFlags([]string{"--yes"}))
	assert.NoError(t, console.Confirm(command, "Delete it?"))
}

func TestTextFromAHostCannotSteerATerminal(t *testing.T) {
	const text = "a\x1b[2J\rb\a\u009bc é"

	command, out, _ := newCommand()

	require.NoError(t, console.Say(command, "%s", text))
	require.NoError(t, names.Print(command, "", []string{text}))
	console.NewProgress(out).Show([]console.Line{{Subject: "host", Text: text}})

	assert.Equal(t, 3, strings.Count(out.String(), "a\ufffd[2J\ufffdb\ufffd\ufffdc é\n"), out.String())
}

func TestAnEmptyListIsAdviceForPeopleAndAnArrayForPrograms(t *testing.T) {
	for format, want := range map[console.Format][2]string{"": {"", "None yet.\n"}, "json": {"[]\n", ""}, "yaml": {"[]\n", ""}} {
		command, out, complaints := newCommand()

		require.NoError(t, names.Print(command, format, nil))
		assert.Equal(t, want, [2]string{out.String(), complaints.String()})
	}
}

func TestColumnsStayAlignedWhateverTheCellsHold(t *testing.T) {
	table := console.Columns([][]string{
		{"NAME", "STATE", "DETAIL"},
		{"a", "Running", ""},
		{"b", "WaitingForHost", "first\nsecond"},
		{"c\td\v", "", "e"},
	})

	assert.Equal(t, ""+
		"NAME   STATE            DETAIL\n"+
		"a      Running\n"+
		"b      WaitingForHost   first\n"+
		"c d\ufffd   -                e\n", table)
}

func TestProgressInAFileIsOneLineForEachChange(t *testing.T) {
	var out strings.Builder

	progress := console.NewProgress(&out)

	for _, text := range []string{"Installing", "Installing", "Failing", "Installing"} {
		progress.Show([]console.Line{{Subject: "a", Text: text}, {Subject: "b", Text: "Running"}})
	}

	assert.Regexp(t, `^ +\w+  a: Installing\n +\w+  b: Running\n +\w+  a: Failing\n +\w+  a: Installing\n$`, out.String())
}
