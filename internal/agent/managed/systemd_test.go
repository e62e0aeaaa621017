package managed

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/journal"
)

func TestUnitNeedsAStartUnlessItRunsOrHasDoneItsWork(t *testing.T) {
	const ran = "ActiveState=inactive ConditionTimestampMonotonic=1200 ConditionResult=yes "

	for properties, served := range map[string]bool{
		"ActiveState=active":                           true,
		"ActiveState=activating SubState=start":        true,
		"ActiveState=activating SubState=auto-restart": false,
		"ActiveState=failed Type=oneshot":              false,

		"ActiveState=inactive ConditionTimestampMonotonic=0 ConditionResult=no Type=oneshot": false,
		"ActiveState=inactive ConditionTimestampMonotonic=1200 ConditionResult=no":           true,

		ran + "Type=simple":                       false,
		ran + "Type=simple Result=exec-condition": true,
		ran + "Type=oneshot RemainAfterExit=no":   true,
		ran + "Type=oneshot RemainAfterExit=yes":  false,
	} {
		require.Equal(t, served, parseState(strings.ReplaceAll(properties, " ", "\n")).served(journal.ManagedUnit{}), properties)
	}

	require.True(t, parseState("ActiveState=inactive\nConditionTimestampMonotonic=0").served(journal.ManagedUnit{Ended: true}))
}
