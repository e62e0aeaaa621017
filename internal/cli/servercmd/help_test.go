package servercmd

import (
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/cli"
)

// eachFlag visits the flags of the whole command line. It is here because only this package's tests link the server.
func eachFlag(visit func(where string, flag *pflag.Flag)) {
	var walk func(*cobra.Command)

	walk = func(command *cobra.Command) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { visit(command.CommandPath()+" --"+flag.Name, flag) })

		for _, child := range command.Commands() {
			walk(child)
		}
	}

	walk(cli.WithServer(New))
}

func TestBackquotesInAFlagsHelpOnlyNameItsValue(t *testing.T) {
	eachFlag(func(where string, flag *pflag.Flag) {
		if !strings.Contains(flag.Usage, "`") {
			return
		}

		name, rest := pflag.UnquoteUsage(flag)

		assert.NotEqual(t, "bool", flag.Value.Type(), "%s takes no value", where)
		assert.Regexp(t, `^(duration|list|number|[A-Z=]+)$`, name, "%s: pflag shows this as the name of the value", where)
		assert.NotContains(t, rest, "`", where)
	})
}

func TestNoFlagsHelpDependsOnTheMachinesArchitecture(t *testing.T) {
	eachFlag(func(where string, flag *pflag.Flag) { assert.NotEqual(t, runtime.GOARCH, flag.DefValue, where) })
}

func TestNoCommandHasAFlagThatALibraryRegistered(t *testing.T) {
	pflag.Bool("a-librarys", false, "")

	libraries := pflag.CommandLine

	eachFlag(func(where string, flag *pflag.Flag) { assert.NotSame(t, libraries.Lookup(flag.Name), flag, where) })
}
