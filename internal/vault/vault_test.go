package vault_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/vault"
)

// whole is a database with the hash that etcd ends it with.
func whole() []byte {
	database := bytes.Repeat([]byte("etcd"), 1024)
	sum := sha256.Sum256(database)

	return append(database, sum[:]...)
}

func newVault(t *testing.T) *vault.Vault {
	t.Helper()

	keys := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "keys"},
		Data:       map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("id\n"), "AWS_SECRET_ACCESS_KEY": []byte("dummy\n")},
	}

	return &vault.Vault{Folder: filepath.Join(t.TempDir(), "snapshots"), Live: fake.NewClientBuilder().WithObjects(keys).Build()}
}

func attempted(id string, storage *v1alpha1.S3Storage) *v1alpha1.EtcdSnapshot {
	snapshot := v1alpha1.NewEtcdSnapshot("team", "demo", "nightly")
	snapshot.Spec.Attempt = &v1alpha1.SnapshotAttempt{ID: id, Began: metav1.NewTime(time.Unix(1e9, 0)), Receiving: true, S3: storage}

	return snapshot
}

func keep(t *testing.T, keeper *vault.Vault, snapshot *v1alpha1.EtcdSnapshot, content []byte) (*v1alpha1.StoredSnapshot, error) {
	t.Helper()

	intake, err := keeper.Receive()
	require.NoError(t, err)

	defer intake.Close()

	_, err = intake.Write(content)
	require.NoError(t, err)

	return keeper.Keep(t.Context(), snapshot, intake)
}

func files(t *testing.T, keeper *vault.Vault) (names []string) {
	t.Helper()

	require.NoError(t, fs.WalkDir(os.DirFS(keeper.Folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}

		return err
	}))

	return names
}

func TestOnlyAWholeSnapshotIsKeptAndTheLastGoodOneStays(t *testing.T) {
	keeper, good := newVault(t), attempted("a", nil)

	stored, err := keep(t, keeper, good, whole())
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(whole())), stored.SHA256)

	flipped := whole()
	flipped[100]++

	for cause, content := range map[string][]byte{"cut short, at 0": nil, "cut short, at 4096": whole()[:4096], "does not match": flipped} {
		_, err := keep(t, keeper, attempted("b", nil), content)
		assert.ErrorContains(t, err, cause)
	}

	kept, err := os.ReadFile(stored.Location)
	require.NoError(t, err)
	assert.Equal(t, whole(), kept)
	assert.Equal(t, []string{"team/demo/20010909T014640Z-a.db", "team/demo/20010909T014640Z-a.json"}, files(t, keeper))

	for range 2 {
		require.NoError(t, keeper.Discard(t.Context(), good))
		assert.Empty(t, files(t, keeper))
	}
}

func TestABucketThatRefusesOrGarblesASnapshotIsNamed(t *testing.T) {
	var objects sync.Map

	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		content, err := io.ReadAll(request.Body)
		assert.NoError(t, err)

		switch stored, _ := objects.Load(request.URL.Path); {
		case strings.HasPrefix(request.URL.Path, "/closed/"):
			http.Error(response, "<Error><Code>AccessDenied</Code><Message>No</Message></Error>", http.StatusForbidden)
		case request.Method == http.MethodPut:
			objects.Store(request.URL.Path, string(content))
		case strings.HasPrefix(request.URL.Path, "/rotten/"):
			_, _ = io.WriteString(response, "rot")
		default:
			_, _ = fmt.Fprint(response, stored)
		}
	}))
	t.Cleanup(server.Close)

	keeper := newVault(t)
	in := func(bucket, secret string) *v1alpha1.EtcdSnapshot {
		return attempted("a", &v1alpha1.S3Storage{Bucket: bucket, Prefix: "etcd", Endpoint: server.URL, Region: "us-east-1", SecretName: secret})
	}

	stored, err := keep(t, keeper, in("sound", "keys"), whole())
	require.NoError(t, err)
	assert.Equal(t, "s3://sound/etcd/team/demo/20010909T014640Z-a.db", stored.Location)

	for cause, snapshot := range map[string]*v1alpha1.EtcdSnapshot{
		"the bucket closed refuses s3:PutObject: AccessDenied": in("closed", "keys"),
		"reads back with another hash":                         in("rotten", "keys"),
		"The Secret other does not exist":                      in("sound", "other"),
	} {
		_, err := keep(t, keeper, snapshot, whole())
		assert.ErrorContains(t, err, cause)
	}

	assert.Empty(t, files(t, keeper))
}
