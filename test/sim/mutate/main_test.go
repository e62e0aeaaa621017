package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryMutationStillFindsItsGuard(t *testing.T) {
	t.Chdir("../../..")

	for _, mutation := range all {
		_, err := mutation.writeOverlay(t.TempDir())
		assert.NoError(t, err, mutation.name)
	}
}
