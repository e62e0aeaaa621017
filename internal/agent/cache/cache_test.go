package cache_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/cache"
	"hostler.dev/hostler/internal/agent/journal"
)

const content = "a program"

var program = journal.Artifact{
	Name: "kubelet", Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))), Size: int64(len(content)),
}

// serving returns a cache whose gateway gives one answer to everything, and the count of its requests.
func serving(t *testing.T, answer string) (*cache.Cache, *atomic.Int32) {
	t.Helper()

	var requests atomic.Int32

	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		requests.Add(1)

		_, _ = io.WriteString(response, answer)
	}))
	t.Cleanup(server.Close)

	return &cache.Cache{Folder: t.TempDir(), Server: server.URL, Client: server.Client()}, &requests
}

func TestDownloadWithAWrongDigestOrSizeLeavesNothing(t *testing.T) {
	for answer, cause := range map[string]string{"A PROGRAM": "digest", "a prog": "size", content + "!": "size"} {
		store, _ := serving(t, answer)

		_, err := store.Fetch(t.Context(), program)
		require.ErrorContains(t, err, "fetch kubelet: its "+cause)

		left, err := os.ReadDir(store.Folder)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestCachedCopyIsCheckedAtEachUseAndFetchedAgainOnlyIfWrong(t *testing.T) {
	store, requests := serving(t, content)

	fetch := func() string {
		path, err := store.Fetch(t.Context(), program)
		require.NoError(t, err)

		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, content, string(stored))

		return path
	}

	require.Equal(t, fetch(), fetch())
	require.EqualValues(t, 1, requests.Load())

	require.NoError(t, os.WriteFile(fetch(), make([]byte, len(content)), 0o600))
	fetch()
	require.EqualValues(t, 2, requests.Load())
}

func TestMalformedDigestIsRefusedUnasked(t *testing.T) {
	store, requests := serving(t, content)

	_, err := store.Fetch(t.Context(), journal.Artifact{Name: "kubelet", Digest: "sha256:../key.pem"})
	require.ErrorContains(t, err, "not sha256:<hex>")
	require.Zero(t, requests.Load())
}

func TestPruningKeepsOnlyWhatIsNeeded(t *testing.T) {
	store, _ := serving(t, content)

	path, err := store.Fetch(t.Context(), program)
	require.NoError(t, err)

	require.NoError(t, store.Prune([]journal.Artifact{program}))
	require.FileExists(t, path)

	require.NoError(t, store.Prune(nil))
	require.NoFileExists(t, path)
}
