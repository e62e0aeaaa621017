package servercmd

import (
	"cmp"
	"fmt"
	"net/url"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/destination"
)

// locate adds an s3:// URL to what the flags have set. No schema holds a backup's bucket, so its default and its checks are here.
func locate(given v1alpha1.S3Storage, location string) (*v1alpha1.S3Storage, error) {
	storage := destination.At(given, location)
	storage.Region = cmp.Or(storage.Region, destination.DefaultRegion)

	switch endpoint, err := url.Parse(storage.Endpoint); {
	case storage.Bucket == "":
		return nil, fmt.Errorf("%s names no bucket", location)
	case storage.Endpoint != "" && (err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http"):
		return nil, fmt.Errorf("--s3-endpoint takes a URL such as https://s3.example.com, not %q", storage.Endpoint)
	default:
		return storage, nil
	}
}
