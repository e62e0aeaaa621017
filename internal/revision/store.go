package revision

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

const (
	nameBytes        = 6
	fingerprintBytes = 16
)

var encoding = proto.MarshalOptions{Deterministic: true}

// Fingerprint stands for secret content. Without the key, no guess can be tried against it.
func Fingerprint(key, content []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(content)

	return hex.EncodeToString(mac.Sum(nil)[:fingerprintBytes])
}

// Name names a pool's revision by its content. The key is needed only if some of that is secret.
func Name(pool string, rendered *wire.Revision, key []byte) (string, error) {
	public := proto.CloneOf(rendered)

	for _, item := range public.GetItems() {
		if file := item.GetFile(); file.GetSecret() {
			file.Content = []byte(Fingerprint(key, file.GetContent()))
		}
	}

	encoded, err := encoding.Marshal(public)
	sum := sha256.Sum256(encoded)

	return pool + "-" + hex.EncodeToString(sum[:nameBytes]), err
}

// Encode returns the data of the Secret that holds a revision.
func Encode(rendered *wire.Revision) (map[string][]byte, error) {
	encoded, err := encoding.Marshal(rendered)

	return map[string][]byte{v1alpha1.FormatKey: []byte(v1alpha1.RevisionFormat), v1alpha1.ValueKey: encoded}, err
}

// Decode reads the Secret that holds a revision.
func Decode(secret *corev1.Secret) (*wire.Revision, error) {
	if secret.Labels[v1alpha1.PurposeLabel] != v1alpha1.PurposeRevision || string(secret.Data[v1alpha1.FormatKey]) != v1alpha1.RevisionFormat {
		return nil, fmt.Errorf("the Secret %s holds no revision in format %s", secret.Name, v1alpha1.RevisionFormat)
	}

	rendered := &wire.Revision{}
	if err := proto.Unmarshal(secret.Data[v1alpha1.ValueKey], rendered); err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", secret.Name, err)
	}

	return rendered, nil
}
