package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/bundle"
)

const (
	maxChecksumsSize = 1 << 20
	// requestTimeout ends a stalled download. It allows 100 MB at about 1 Mbit/s.
	requestTimeout = 15 * time.Minute
)

var sha256Pattern = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// download stores a release, and refuses it unless it has the published digest.
func download(ctx context.Context, staging *bundle.Store, release release) (bundle.Blob, error) {
	published, err := publishedDigest(ctx, release)
	if err != nil {
		return bundle.Blob{}, fmt.Errorf("reading its digest from %s: %w", path.Base(release.checksumsURL), err)
	}

	body, err := get(ctx, release.url)
	if err != nil {
		return bundle.Blob{}, err
	}
	defer func() { _ = body.Close() }()

	blob, err := staging.WriteBlob(body)
	if err != nil || blob.Digest == published {
		return blob, err
	}

	return bundle.Blob{}, fmt.Errorf("its digest is %s, but the published one is %s", blob.Digest, published)
}

// publishedDigest understands a bare digest, as Kubernetes publishes, and the output of sha256sum, which
// runc wraps in a PGP message.
func publishedDigest(ctx context.Context, release release) (string, error) {
	body, err := get(ctx, release.checksumsURL)
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()

	text, err := bounded.ReadAll(body, maxChecksumsSize)
	if err != nil {
		return "", err
	}

	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || !sha256Pattern.MatchString(fields[0]) {
			continue
		}

		if len(fields) == 1 || path.Base(strings.TrimPrefix(fields[1], "*")) == path.Base(release.url) {
			return "sha256:" + strings.ToLower(fields[0]), nil
		}
	}

	return "", errors.New("it lists none for this file")
}

func get(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}

	// Otherwise the client would unpack an archive that a mirror serves as gzip-encoded, and change its digest.
	request.Header.Set("Accept-Encoding", "identity")

	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
	if failure, found := errors.AsType[*url.Error](err); found {
		return nil, fmt.Errorf("%w; without a route to it, name a mirror or use --from source", failure.Err)
	}

	if err != nil {
		return nil, err
	}

	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}

	_ = response.Body.Close()

	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s; check that this version has been released", response.Status)
	}

	return nil, errors.New(response.Status)
}
