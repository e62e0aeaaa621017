package yamlalias_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"hostler.dev/hostler/internal/yamlalias"
)

func TestGrowthIsWhatAliasesWouldAdd(t *testing.T) {
	doubling := "- &n0 a\n"
	for i := range 100 {
		doubling += fmt.Sprintf("- &n%d [*n%d, *n%[2]d]\n", i+1, i)
	}

	for text, want := range map[string]int{
		"[a, &unused b]":             0,
		"[&a four, *a, *a]":          10,
		"[&a four, &b [*a, *a], *b]": 21,
		"&a [*a]":                    0,
		doubling:                     1 << 29,
	} {
		var document yaml.Node

		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		assert.Equal(t, want, yamlalias.Growth(&document), text)
	}
}

func TestAliasesMayAddUpToTheAllowance(t *testing.T) {
	check := func(added int) error { return yamlalias.Check([]byte("[&a " + strings.Repeat("x", added-1) + ", *a]")) }

	require.NoError(t, check(16<<10))
	assert.ErrorContains(t, check(16<<10+1), "more than 16 KiB")
}
