//go:build e2e

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/home"
)

// Two minor versions of which conda-forge has the programs.
const (
	oldRelease = "v1.33.4"
	newRelease = "v1.34.3"
)

// addBundle stores a bundle of conda-forge's Kubernetes. The rest comes from the one that the lab started with.
func (l lab) addBundle(version string) {
	l.t.Helper()

	cache, err := home.Cache()
	require.NoError(l.t, err)

	prefix := filepath.Join(cache, "kubernetes-"+version)
	complete := filepath.Join(prefix, "complete")

	if _, err := os.Stat(complete); err != nil {
		require.NoError(l.t, os.RemoveAll(prefix))

		output, err := exec.CommandContext(l.t.Context(), "micromamba", "create", "--yes", "--prefix", prefix, "--override-channels",
			"--channel", "conda-forge", "kubernetes-server="+version[1:], "kubernetes-client="+version[1:]).CombinedOutput()
		require.NoError(l.t, err, "this test needs micromamba on the PATH\n%s", output)
		require.NoError(l.t, os.WriteFile(complete, nil, 0o600))
	}

	for _, stored := range read[[]bundle.Manifest](l, "bundle", "list") {
		if stored.Source == bundle.SourceSource {
			l.must("bundle", "build", "--from", prefix, "--fill-from", stored.Version)

			return
		}
	}

	require.Fail(l.t, "the lab has no bundle of its own")
}
