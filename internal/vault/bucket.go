package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
)

const removalTimeout = 10 * time.Second

// bucket is a shelf in S3.
type bucket struct {
	v1alpha1.S3Storage

	client *s3.Client
}

// openBucket takes nothing from the server's own environment, so no namespace gets its credentials.
func openBucket(ctx context.Context, live client.Reader, namespace string, storage v1alpha1.S3Storage) (shelf, error) {
	keys, err := awskeys.Read(ctx, live, client.ObjectKey{Namespace: namespace, Name: storage.SecretName})
	if err != nil {
		return nil, err
	}

	return bucketOf(storage, keys), nil
}

func bucketOf(storage v1alpha1.S3Storage, keys awskeys.Keys) bucket {
	options := s3.Options{
		Region: storage.Region, AppID: "hostler", Credentials: credentials.NewStaticCredentialsProvider(keys.ID, keys.Secret, keys.SessionToken),
		// Not every other server knows AWS's newer checksums. The file is read back instead.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}
	if storage.Endpoint != "" {
		options.BaseEndpoint, options.UsePathStyle = &storage.Endpoint, true
	}

	return bucket{S3Storage: storage, client: s3.New(options)}
}

func (b bucket) object(key string) *string { return new(path.Join(b.Prefix, key)) }

func (b bucket) put(ctx context.Context, key string, content io.ReadSeeker) (string, error) {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.Bucket, Key: b.object(key), Body: content})

	return "s3://" + b.Bucket + "/" + *b.object(key), b.explain("s3:PutObject", err)
}

func (b bucket) get(ctx context.Context, key string) (io.ReadCloser, error) {
	found, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket, Key: b.object(key)})
	if err != nil {
		return nil, b.explain("s3:GetObject", err)
	}

	return found.Body, nil
}

func (b bucket) remove(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()

	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Bucket, Key: b.object(key)})
	if refusal, refused := errors.AsType[smithy.APIError](err); refused &&
		(refusal.ErrorCode() == "NoSuchBucket" || refusal.ErrorCode() == "NoSuchKey") {
		return nil
	}

	return b.explain("s3:DeleteObject", err)
}

// explain leaves out the IDs and ports that change with every request, and would each cost a write.
func (b bucket) explain(action string, err error) error {
	refusal, refused := errors.AsType[smithy.APIError](err)
	socket, unreachable := errors.AsType[*net.OpError](err)

	switch {
	case err == nil:
		return nil
	case refused:
		return fmt.Errorf("the bucket %s refuses %s: %s: %s", b.Bucket, action, refusal.ErrorCode(), refusal.ErrorMessage())
	case unreachable:
		return fmt.Errorf("the bucket %s cannot be reached: %w", b.Bucket, socket.Err)
	default:
		return fmt.Errorf("the bucket %s: %w", b.Bucket, err)
	}
}
