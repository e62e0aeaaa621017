package bootstrap

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

const tokenLife = 15 * time.Minute

// tokenID follows from the claim, so that a repeat finds the token that it made before. It is the token's public part.
func tokenID(claimID string) string {
	sum := sha256.Sum256([]byte(claimID))

	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:tokenapi.BootstrapTokenIDBytes])
}

// ensureToken returns the claim's join token, with at least half of its life ahead of it.
func ensureToken(ctx context.Context, cluster kubernetes.Interface, claimID string, now time.Time) (string, error) {
	id, secrets := tokenID(claimID), cluster.CoreV1().Secrets(metav1.NamespaceSystem)
	expiry := []byte(now.Add(tokenLife).UTC().Format(time.RFC3339))

	secret, err := secrets.Get(ctx, tokenutil.BootstrapTokenSecretName(id), metav1.GetOptions{})

	switch {
	case apierrors.IsNotFound(err):
		if secret, err = newToken(id, expiry); err == nil {
			secret, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		}
	case err == nil && expiresBefore(secret, now.Add(tokenLife/2)):
		secret.Data[tokenapi.BootstrapTokenExpirationKey] = expiry
		secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}

	if err != nil {
		return "", err
	}

	return tokenutil.TokenFromIDAndSecret(id, string(secret.Data[tokenapi.BootstrapTokenSecretKey])), nil
}

func newToken(id string, expiry []byte) (*corev1.Secret, error) {
	random, err := tokenutil.GenerateBootstrapToken()
	_, secret, _ := strings.Cut(random, ".")

	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokenutil.BootstrapTokenSecretName(id)},
		Type:       tokenapi.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			tokenapi.BootstrapTokenIDKey:               []byte(id),
			tokenapi.BootstrapTokenSecretKey:           []byte(secret),
			tokenapi.BootstrapTokenExpirationKey:       expiry,
			tokenapi.BootstrapTokenUsageAuthentication: []byte("true"),
			tokenapi.BootstrapTokenExtraGroupsKey:      []byte("system:bootstrappers:kubeadm:default-node-token"),
			tokenapi.BootstrapTokenDescriptionKey:      []byte("Made by Hostler for one join."),
		},
	}, err
}

func expiresBefore(secret *corev1.Secret, deadline time.Time) bool {
	expiry, err := time.Parse(time.RFC3339, string(secret.Data[tokenapi.BootstrapTokenExpirationKey]))

	return err == nil && expiry.Before(deadline)
}

func revokeToken(ctx context.Context, cluster kubernetes.Interface, claimID string) error {
	name := tokenutil.BootstrapTokenSecretName(tokenID(claimID))

	return client.IgnoreNotFound(cluster.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, name, metav1.DeleteOptions{}))
}

// clearStaleNode removes a Node that an earlier claim on the host left, which a new kubelet would
// take over with its old provider ID. A Node that is somebody else's stays.
func (c *Controller) clearStaleNode(ctx context.Context, cluster kubernetes.Interface, host *v1alpha1.Host) (reconcile.Wait, error) {
	node, err := cluster.CoreV1().Nodes().Get(ctx, host.Name, metav1.GetOptions{})

	switch {
	case err != nil || providerid.Equal(node.Spec.ProviderID, host.Spec.Claim.ProviderID):
		return reconcile.Wait{}, client.IgnoreNotFound(err)
	case !providerid.OfHost(node.Spec.ProviderID, host.Namespace, host.Name):
		return reconcile.Waitf("NodeNameTaken", "The cluster has a Node %s that Hostler did not make. "+
			"Delete it, or enrol the host under another name.", host.Name), nil
	case node.DeletionTimestamp != nil:
		finalizers := strings.Join(slices.Sorted(slices.Values(node.Finalizers)), ", ")

		return reconcile.Waitf("StaleNode", "The earlier Node %s is held by its finalizers: %s.", host.Name, finalizers), nil
	}

	// The cache may show a claim that has ended, and the Node be that of the next. So the Host is read live, and after the Node.
	current, err := reconcile.Find[v1alpha1.Host](ctx, c.Live, host.Namespace, host.Name)
	if err != nil {
		return reconcile.Wait{}, err
	}

	if current == nil || current.Spec.Claim == nil || current.Spec.Claim.ID != host.Spec.Claim.ID {
		return reconcile.Waitf("WaitingForHost", "%s is no longer this Machine's.", host.Name), nil
	}

	err = cluster.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &node.UID}})
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Wait{}, err
	}

	return c.clearStaleNode(ctx, cluster, host)
}
