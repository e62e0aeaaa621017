package moto

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installer stands in for the programs that install moto.
type installer struct {
	installation Installation
	failing      string

	mutex sync.Mutex
	ran   []string
}

func newInstaller(t *testing.T, programs ...string) *installer {
	path := t.TempDir()
	t.Setenv("PATH", path)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())

	for _, program := range programs {
		require.NoError(t, os.WriteFile(filepath.Join(path, program), nil, 0o755))
	}

	installation, err := Find()
	require.ErrorIs(t, err, ErrMissing)

	return &installer{installation: installation}
}

func (i *installer) run(command *exec.Cmd) error {
	i.mutex.Lock()
	defer i.mutex.Unlock()

	program, python := filepath.Base(command.Path), i.installation.python()
	i.ran = append(i.ran, program)

	err := errors.Join(os.MkdirAll(filepath.Dir(python), 0o755), os.WriteFile(python, nil, 0o755))
	if program == i.failing {
		return errors.New("killed")
	}

	return err
}

func TestCallersAtTheSameTimeInstallOnce(t *testing.T) {
	installer := newInstaller(t, "micromamba", "python3")

	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() { assert.NoError(t, Install(t.Context(), installer.run, io.Discard)) })
	}

	callers.Wait()
	assert.Equal(t, []string{"micromamba", "python"}, installer.ran)
}

func TestPipTakesOverWhenMicromambaFails(t *testing.T) {
	installer := newInstaller(t, "micromamba", "python3")
	installer.failing = "micromamba"

	require.NoError(t, Install(t.Context(), installer.run, io.Discard))
	assert.True(t, slices.Contains(installer.ran, "python3"))
}

func TestAHalfMadeInstallationDoesNotCount(t *testing.T) {
	installer := newInstaller(t, "micromamba")
	installer.failing = "micromamba"

	err := Install(t.Context(), installer.run, io.Discard)
	assert.ErrorContains(t, err, "with micromamba: killed")
	assert.ErrorContains(t, err, "with python3: it is not on the PATH")

	_, err = Find()
	require.ErrorIs(t, err, ErrMissing)

	installer.failing = ""
	require.NoError(t, Install(t.Context(), installer.run, io.Discard))

	_, err = Find()
	assert.NoError(t, err)
}
