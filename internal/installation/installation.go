// Package installation keeps what identifies one Hostler: its ID, its epoch and the gateway's keys.
// They live in the API, so that every replica of the server shares them.
package installation

import (
	"context"
	"crypto"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/version"
)

const (
	// AddressName is that of the ConfigMap that holds the Address.
	AddressName = "gateway"
	// SecretName is that of the Secret that holds the Installation.
	SecretName = "installation"

	formatVersion = "1"
)

var secretKey = client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: SecretName}

// Installation is one Hostler.
type Installation struct {
	ID string
	// Epoch is the first part of every assignment's version.
	Epoch int64
	// Authority signs the gateway's certificate and the hosts'.
	Authority *pki.Authority
	// GatewayKey never changes, since join lines pin it.
	GatewayKey crypto.Signer
}

// Ensure reads the installation, and makes it first if this is a new one. The client must not cache.
func Ensure(ctx context.Context, live client.Client, now time.Time) (*Installation, error) {
	if stored, err := Read(ctx, live); !apierrors.IsNotFound(err) {
		return stored, err
	}

	namespace, err := reconcile.Find[corev1.Namespace](ctx, live, "", v1alpha1.SystemNamespace)
	if namespace == nil && err == nil {
		err = client.IgnoreAlreadyExists(live.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.SystemNamespace}}))
	}

	if err != nil {
		return nil, err
	}

	secret, err := generate(now)
	if err != nil {
		return nil, err
	}

	if err := client.IgnoreAlreadyExists(live.Create(ctx, secret)); err != nil {
		return nil, err
	}

	return Read(ctx, live)
}

// Read returns the stored installation.
func Read(ctx context.Context, live client.Reader) (*Installation, error) {
	var stored corev1.Secret
	if err := live.Get(ctx, secretKey, &stored); err != nil {
		return nil, err
	}

	installation, err := parse(stored.Data)
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", secretKey, err)
	}

	return installation, nil
}

// StartEpoch makes every assignment from now on newer than any that an agent has, even those of a
// time that the server's data does not know of. It goes by the clock, since one backup may be restored twice.
func (i *Installation) StartEpoch(ctx context.Context, live client.Client, now time.Time) error {
	var stored corev1.Secret
	if err := live.Get(ctx, secretKey, &stored); err != nil {
		return err
	}

	i.Epoch = max(i.Epoch+1, now.Unix())

	return reconcile.Patch(ctx, live, &stored, func(stored *corev1.Secret) { stored.Data["epoch"] = strconv.AppendInt(nil, i.Epoch, 10) })
}

func generate(now time.Time) (*corev1.Secret, error) {
	certificate, key, authorityErr := pki.NewAuthority("hostler-gateway", now)
	_, gatewayKey, keyErr := pki.NewKey()

	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: SecretName},
		Data: map[string][]byte{
			"format": []byte(formatVersion), "id": []byte(reconcile.NewID()), "epoch": []byte("1"),
			"ca.crt": certificate, "ca.key": key, "gateway.key": gatewayKey,
		},
	}, errors.Join(authorityErr, keyErr)
}

func parse(data map[string][]byte) (*Installation, error) {
	if format := string(data["format"]); format != formatVersion {
		return nil, fmt.Errorf("it has format %q, and this build reads %s", format, formatVersion)
	}

	epoch, epochErr := strconv.ParseInt(string(data["epoch"]), 10, 64)
	authority, authorityErr := pki.ParseAuthority(data["ca.crt"], data["ca.key"])
	key, keyErr := pki.ParseKey(data["gateway.key"])

	return &Installation{ID: string(data["id"]), Epoch: epoch, Authority: authority, GatewayKey: key},
		errors.Join(epochErr, authorityErr, keyErr)
}

// Address tells a new host where the gateway is and how to recognise it. It holds no secret.
type Address struct {
	URL string
	// Pin is the gateway's key, in the form of curl's --pinnedpubkey.
	Pin string
	// API is where other machines reach the Kubernetes API. It is empty if they cannot.
	API string
	// Version is that of the server which published it. Only ReadAddress sets it.
	Version string
}

// AddressAt returns the address of this installation's gateway at a URL.
func (i *Installation) AddressAt(url string) (Address, error) {
	pin, err := PinOf(i.GatewayKey.Public())

	return Address{URL: url, Pin: pin}, err
}

// PinOf returns a key as an Address holds it.
func PinOf(key crypto.PublicKey) (string, error) {
	fingerprint, err := pki.Fingerprint(key)

	return "sha256//" + base64.StdEncoding.EncodeToString(fingerprint), err
}

// Publish stores the address for ReadAddress, with the version of this build.
func (a Address) Publish(ctx context.Context, live client.Client) error {
	published := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: AddressName}}

	_, err := controllerutil.CreateOrPatch(ctx, live, published, func() error {
		published.Data = map[string]string{"url": a.URL, "pin": a.Pin, "api": a.API, "version": version.String()}

		return nil
	})

	return err
}

// ReadAddress returns the address that the server last published.
func ReadAddress(ctx context.Context, reader client.Reader) (Address, error) {
	var published corev1.ConfigMap

	err := reader.Get(ctx, client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: AddressName}, &published)

	data := published.Data

	return Address{URL: data["url"], Pin: data["pin"], API: data["api"], Version: data["version"]}, err
}
