package aws_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/test/emulator"
)

func TestASnapshotGoesIntoABucketAndOutAgain(t *testing.T) {
	t.Parallel()

	storage := &v1alpha1.S3Storage{Bucket: "backups", Prefix: "etcd", Endpoint: emulator.S3(t), Region: emulator.Region, SecretName: keysName}
	owner := s3.New(s3.Options{
		Region: storage.Region, BaseEndpoint: &storage.Endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("a", "dummy", ""),
	})
	listed := func() (keys []string) {
		for _, object := range must(owner.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &storage.Bucket})).Contents {
			keys = append(keys, aws.ToString(object.Key))
		}

		return keys
	}

	keeper := &vault.Vault{Folder: t.TempDir(), Live: fake.NewClientBuilder().WithObjects(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: keysName},
		Data:       map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("a"), "AWS_SECRET_ACCESS_KEY": []byte("dummy")},
	}).Build()}

	snapshot := v1alpha1.NewEtcdSnapshot("team", "demo", "nightly")
	snapshot.Spec.Attempt = &v1alpha1.SnapshotAttempt{ID: "a", Began: metav1.Unix(1e9, 0), Receiving: true, S3: storage}

	database := bytes.Repeat([]byte("etcd"), 1<<20)
	sum := sha256.Sum256(database)

	intake := must(keeper.Receive())
	defer intake.Close()

	must(intake.Write(append(database, sum[:]...)))

	_, err := keeper.Keep(t.Context(), snapshot, intake)
	require.ErrorContains(t, err, "the bucket backups refuses s3:PutObject: NoSuchBucket")
	require.NoError(t, keeper.Discard(t.Context(), snapshot))

	must(owner.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &storage.Bucket}))

	assert.Equal(t, "s3://backups/etcd/team/demo/20010909T014640Z-a.db", must(keeper.Keep(t.Context(), snapshot, intake)).Location)
	assert.Equal(t, []string{"etcd/team/demo/20010909T014640Z-a.db", "etcd/team/demo/20010909T014640Z-a.json"}, listed())

	require.NoError(t, keeper.Discard(t.Context(), snapshot))
	assert.Empty(t, listed())
}

func TestABackupOfTheServerGoesIntoABucketAndComesBackWithoutAnAPI(t *testing.T) {
	t.Parallel()

	storage := &v1alpha1.S3Storage{Bucket: "servers", Prefix: "hostler", Endpoint: emulator.S3(t), Region: emulator.Region, SecretName: keysName}
	keys := awskeys.Keys{ID: "a", Secret: "dummy"}

	must(s3.New(s3.Options{
		Region: storage.Region, BaseEndpoint: &storage.Endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("a", "dummy", ""),
	}).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &storage.Bucket}))

	keeper := &vault.Vault{Folder: t.TempDir(), Live: fake.NewClientBuilder().WithObjects(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: keysName},
		Data:       map[string][]byte{"AWS_ACCESS_KEY_ID": []byte(keys.ID), "AWS_SECRET_ACCESS_KEY": []byte(keys.Secret)},
	}).Build()}

	empty := sha256.Sum256(nil)
	source := backup.Source(func(context.Context) (backup.Manifest, io.ReadCloser, error) {
		return backup.Manifest{Build: "v1"}, io.NopCloser(bytes.NewReader(empty[:])), nil
	})
	assert.Equal(t, "s3://servers/hostler/a.backup", must(source.Store(t.Context(), keeper, storage, "a.backup", nil)).Location)

	content := must(vault.Fetch(t.Context(), *storage, keys, "a.backup"))
	assert.Equal(t, "v1", must(backup.Read(content, nil, io.Discard)).Build)
	require.NoError(t, content.Close())

	require.NoError(t, keeper.RemoveFile(t.Context(), vault.File{Namespace: v1alpha1.SystemNamespace, S3: storage, Key: "a.backup"}))

	_, err := vault.Fetch(t.Context(), *storage, keys, "a.backup")
	assert.ErrorContains(t, err, "NoSuchKey")
}
