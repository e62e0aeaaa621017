package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKubectlsWordOrderReachesTheSameCommandWhereverTheFlagsStand(t *testing.T) {
	for line, want := range map[string]struct{ command, namespace, arguments string }{
		"get hosts":                           {"host list", "", ""},
		"host get":                            {"host list", "", ""},
		"describe cluster demo":               {"cluster show", "", "demo"},
		"delete pool demo workers":            {"pool remove", "", "demo workers"},
		"get hosts -n edge":                   {"host list", "edge", ""},
		"-n edge get hosts":                   {"host list", "edge", ""},
		"--namespace=edge -y delete host a":   {"host remove", "edge", "a"},
		"-n get get hosts":                    {"host list", "get", ""},
		"get -n edge hosts":                   {"host list", "edge", ""},
		"get -o json clusters":                {"cluster list", "", ""},
		"-o json get clusters":                {"cluster list", "", ""},
		"delete --force host a":               {"host remove", "", "a"},
		"delete -n host cluster demo":         {"cluster delete", "host", "demo"},
		"delete --timeout 1m -y cluster demo": {"cluster delete", "", "demo"},
	} {
		t.Run(line, func(t *testing.T) {
			command, rest, err := New().Find(nounFirst(strings.Fields(line)))
			require.NoError(t, err)
			require.Equal(t, "hostler "+want.command, command.CommandPath())
			require.NoError(t, command.ParseFlags(rest))

			assert.Equal(t, want.namespace, command.Flag("namespace").Value.String())
			assert.Equal(t, want.arguments, strings.Join(command.Flags().Args(), " "))
		})
	}
}

func TestOtherCommandLinesAreLeftAsTyped(t *testing.T) {
	for _, line := range []string{
		"", "get", "-n", "get -n", "get --help", "kubectl get hosts", "-n edge kubectl delete host a", "cluster kubectl demo get nodes",
		"lab exec host-1 -- get this", "cluster delete get",
	} {
		assert.Equal(t, line, strings.Join(nounFirst(strings.Fields(line)), " "))
	}
}

func TestAMistakeExitsNonZeroAndSaysWhatIsWrong(t *testing.T) {
	for line, want := range map[string]string{
		"cluster create":         "usage: hostler cluster create NAME",
		"cluster creat demo":     `unknown command "creat"`,
		"host list --wide":       "see `hostler host list --help`",
		"get hosts --output xml": "use json or yaml",
	} {
		var complaint strings.Builder

		root := New()
		root.SetErr(&complaint)

		assert.Equal(t, 1, Run(t.Context(), root, strings.Fields(line)), line)
		assert.Contains(t, complaint.String(), want)
	}
}
