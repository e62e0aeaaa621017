// Package destination holds the flags by which commands say where snapshots and backups go: the server's folder, or a bucket.
package destination

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
)

const (
	// Scheme begins the URL of a bucket.
	Scheme = "s3://"
	// DefaultRegion is that of a bucket for which none is named.
	DefaultRegion = "us-east-1"

	ownFolder = "server"
)

// Flags are --to and those that begin with --s3.
type Flags struct {
	// To is empty if the place is to stay as it is.
	To string
	S3 v1alpha1.S3Storage
}

// AddTo gives a command the flags. Things names what is stored, and secret what --s3-secret takes.
func (f *Flags) AddTo(flags *pflag.FlagSet, things, secret string) {
	flags.StringVar(&f.To, "to", "", "where new "+things+" go: s3://BUCKET[/PREFIX], or "+ownFolder+" for its own folder")
	flags.StringVar(&f.S3.SecretName, "s3-secret", "", secret+" with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	AddBucketFlags(flags, &f.S3)
}

// AddBucketFlags adds only those that say how a bucket is reached.
func AddBucketFlags(flags *pflag.FlagSet, storage *v1alpha1.S3Storage) {
	flags.StringVar(&storage.Endpoint, "s3-endpoint", "", "the URL of a server other than AWS's")
	flags.StringVar(&storage.Region, "s3-region", "", "the bucket's region (default "+DefaultRegion+")")
}

// Storage returns the bucket that the flags name, or nil if they name none. Its Secret has to be in the namespace.
func (f *Flags) Storage(ctx context.Context, reader client.Reader, namespace string) (*v1alpha1.S3Storage, error) {
	switch isBucket := strings.HasPrefix(f.To, Scheme); {
	case !isBucket && f.To != "" && f.To != ownFolder:
		return nil, fmt.Errorf("--to takes s3://BUCKET[/PREFIX] or %s, not %q", ownFolder, f.To)
	case !isBucket && f.S3 != v1alpha1.S3Storage{}:
		return nil, errors.New("the --s3 flags need --to s3://BUCKET")
	case !isBucket:
		return nil, nil
	case f.S3.SecretName == "":
		return nil, errors.New("a bucket needs --s3-secret; the server's own credentials are never used for one")
	}

	if _, err := awskeys.Read(ctx, reader, client.ObjectKey{Namespace: namespace, Name: f.S3.SecretName}); err != nil {
		return nil, err
	}

	return At(f.S3, f.To), nil
}

// At adds the bucket and the prefix of a URL to what the flags have set.
func At(storage v1alpha1.S3Storage, location string) *v1alpha1.S3Storage {
	storage.Bucket, storage.Prefix, _ = strings.Cut(strings.TrimRight(strings.TrimPrefix(location, Scheme), "/"), "/")

	return &storage
}

// Describe names a bucket for people, or the server's folder for nil.
func Describe(storage *v1alpha1.S3Storage) string {
	if storage == nil {
		return "the server's folder"
	}

	return strings.TrimSuffix(Scheme+storage.Bucket+"/"+storage.Prefix, "/")
}
