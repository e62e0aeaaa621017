package console_test

import (
	"log"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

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

const steering = "a\x1b[2J\rb\a\u009bc é"

func TestTextFromAHostCannotSteerATerminal(t *testing.T) {
	const shown = "a\ufffd[2J\ufffdb\ufffd\ufffdc é"

	command, out, complaints := newCommand()

	require.NoError(t, console.Say(command, "%s", steering))
	require.NoError(t, names.Print(command, "", []string{steering}))
	console.NewProgress(out).Show([]console.Line{{Subject: steering, Text: steering}})
	log.New(console.Out(command), "", 0).Print(steering)
	assert.Equal(t, 5, strings.Count(out.String(), shown), out.String())

	console.Remark(command, "%s", steering)
	log.New(console.Err(command), "", 0).Print(steering)
	assert.Equal(t, shown+"\n"+shown+"\n", complaints.String())
}

func TestJSONAndYAMLEscapeSuchTextAndKeepItWhole(t *testing.T) {
	for _, format := range []console.Format{"json", "yaml"} {
		var read []string

		command, out, _ := newCommand()
		written := []string{steering, "two\n\u0085lines", "\x7f"}

		require.NoError(t, names.Print(command, format, written))
		assert.Equal(t, console.Printable(out.String()), out.String())
		require.NoError(t, yaml.Unmarshal([]byte(out.String()), &read))
		assert.Equal(t, written, read)
	}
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
