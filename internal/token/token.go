// Package token makes and reads enrolment tokens. A token is stored as a Secret in the namespace
// that its hosts will join; the Secret holds only a hash of it.
package token

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Limits of a token. Its uses are listed in one Secret, which has to hold them all.
const (
	MaxUses = 2000
	MaxTTL  = 7 * 24 * time.Hour
)

// SecretType marks a token's Secret.
const SecretType corev1.SecretType = "hostler.dev/enrolment-token"

const (
	formatVersion = 1
	prefix        = "hostler1"
	namePrefix    = "enrolment-token-"
	recordKey     = "token.json"
)

// Token is what a host presents.
type Token struct {
	Namespace string
	ID        string
	secret    string
}

// Record is what the server keeps of a token.
type Record struct {
	Format  int               `json:"format"`
	Hash    string            `json:"hash"`
	Expires time.Time         `json:"expires"`
	MaxUses int               `json:"maxUses"`
	Labels  map[string]string `json:"labels,omitempty"`
	Uses    []Use             `json:"uses,omitempty"`
	// HostName, if set, takes the place of the name that the host asks for.
	HostName    string            `json:"hostName,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Claim, if set, is on the Host from the start, so that it is never free. The Host is then named after the claim's
	// Machine, and has the same owners as the token's Secret.
	Claim *v1alpha1.Claim `json:"claim,omitempty"`
}

// Use is one enrolment. It is stored before the Host is made, so that a repeat makes the same Host.
type Use struct {
	KeyFingerprint string `json:"keyFingerprint"`
	HostID         string `json:"hostID"`
	HostName       string `json:"hostName"`
	// Done is set once the Host exists. If the Host is missing after that, it was revoked.
	Done bool `json:"done,omitempty"`
}

// New returns a token and the Secret to store for it.
func New(namespace string, expires time.Time, uses int, labels map[string]string) (Token, *corev1.Secret, error) {
	token := Mint(namespace)
	secret, err := token.Secret(Record{Expires: expires, MaxUses: uses, Labels: labels})

	return token, secret, err
}

// Mint returns a new token, which is good for nothing until its Secret is stored.
func Mint(namespace string) Token {
	return Token{Namespace: namespace, ID: reconcile.NewID(), secret: strings.ToLower(rand.Text())}
}

// ForClaim returns a token that has a claim's ID.
func ForClaim(environment reconcile.Environment, namespace, claimID string) Token {
	return Token{Namespace: namespace, ID: claimID, secret: environment.NewID() + environment.NewID()}
}

// Secret returns what to store for a new token with these terms.
func (t Token) Secret(record Record) (*corev1.Secret, error) {
	record.Format, record.Hash, record.Expires = formatVersion, t.hash(), record.Expires.UTC()
	encoded, err := record.Data()

	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.Namespace, Name: SecretName(t.ID), Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeToken},
		},
		Type: SecretType, Data: encoded,
	}, err
}

// Parse reads a token as String wrote it.
func Parse(text string) (Token, error) {
	parts := strings.Split(strings.TrimSpace(text), ".")
	malformed := func(part string) bool { return len(validation.IsDNS1123Label(part)) > 0 }

	if len(parts) != 4 || parts[0] != prefix || slices.ContainsFunc(parts, malformed) {
		return Token{}, errors.New("this is not an enrolment token")
	}

	return Token{Namespace: parts[1], ID: parts[2], secret: parts[3]}, nil
}

// String returns the whole token, secret part included.
func (t Token) String() string {
	return strings.Join([]string{prefix, t.Namespace, t.ID, t.secret}, ".")
}

// hash covers the namespace too, so that a Secret copied to another does not work there.
func (t Token) hash() string {
	sum := sha256.Sum256([]byte(t.String()))

	return hex.EncodeToString(sum[:])
}

// SecretName names the Secret of the token with this ID.
func SecretName(id string) string { return namePrefix + id }

// IDOf returns the ID of the token that a Secret stores.
func IDOf(secret *corev1.Secret) string { return strings.TrimPrefix(secret.Name, namePrefix) }

// Read returns the record in a token's Secret.
func Read(secret *corev1.Secret) (Record, error) {
	var record Record

	if secret.Type != SecretType {
		return record, fmt.Errorf("the Secret %s is not an enrolment token", secret.Name)
	}

	if err := json.Unmarshal(secret.Data[recordKey], &record); err != nil {
		return record, fmt.Errorf("the Secret %s is damaged: %w", secret.Name, err)
	}

	if record.Format > formatVersion {
		return record, fmt.Errorf("the Secret %s was written by a newer Hostler", secret.Name)
	}

	return record, nil
}

// Data returns the record as a Secret holds it.
func (r Record) Data() (map[string][]byte, error) {
	encoded, err := json.Marshal(r)

	return map[string][]byte{recordKey: encoded}, err
}

// Matches reports whether this is the token's record.
func (r Record) Matches(token Token) bool {
	return subtle.ConstantTimeCompare([]byte(r.Hash), []byte(token.hash())) == 1
}
