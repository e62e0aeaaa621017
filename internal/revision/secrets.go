package revision

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// SecretError is a reference that cannot be followed until somebody acts.
type SecretError struct {
	Fragment, Path string
	Reference      v1alpha1.SecretKey
	// Cause follows the Secret's name in a sentence.
	Cause string
}

func (e *SecretError) Error() string {
	return fmt.Sprintf("the NodeConfig %s takes %s from the Secret %s, which %s", e.Fragment, e.Path, e.Reference.Name, e.Cause)
}

// FindSecret returns a Secret by its name, or nil.
type FindSecret func(name string) (*corev1.Secret, error)

// SecretsIn finds the Secrets of a namespace. The reader must not be the cache, which lacks them.
func SecretsIn(ctx context.Context, live client.Reader, namespace string) FindSecret {
	return func(name string) (*corev1.Secret, error) {
		return reconcile.Find[corev1.Secret](ctx, live, namespace, name)
	}
}

// SecretFiles lists the files whose content comes from a Secret, the proxy's among them.
func SecretFiles(settings v1alpha1.NodeSettings) []v1alpha1.File {
	files := slices.Clone(settings.Files)
	if settings.Proxy != nil {
		files = append(files, v1alpha1.File{Path: ProxyFile, ContentFrom: settings.Proxy.URLFrom})
	}

	return slices.DeleteFunc(files, func(file v1alpha1.File) bool { return file.ContentFrom == nil })
}

// ReadSecrets gathers what the fragments refer to. Each Secret is read once, so a key and its certificate belong together.
func ReadSecrets(fragments []v1alpha1.Fragment, find FindSecret) (Secrets, error) {
	read, secrets := map[string]*corev1.Secret{}, Secrets{}

	for _, fragment := range fragments {
		for _, file := range SecretFiles(fragment.NodeSettings) {
			reference := file.ContentFrom.SecretKeyRef

			if read[reference.Name] == nil {
				secret, err := find(reference.Name)
				if err != nil {
					return nil, err
				}

				read[reference.Name] = secret
			}

			if cause := unusable(read[reference.Name], reference.Key); cause != "" {
				return nil, &SecretError{Fragment: fragment.Name, Path: file.Path, Reference: reference, Cause: cause}
			}

			secrets[reference] = read[reference.Name].Data[reference.Key]
		}
	}

	return secrets, nil
}

func unusable(secret *corev1.Secret, key string) string {
	if secret == nil {
		return "does not exist"
	}

	switch content, found := secret.Data[key]; {
	// A NodeConfig must be no way to a cluster's keys.
	case secret.Type == clusterv1.ClusterSecretType || metav1.HasLabel(secret.ObjectMeta, v1alpha1.PurposeLabel) ||
		secret.Namespace == v1alpha1.SystemNamespace:
		return "holds credentials of Hostler or of a cluster, and is never sent to hosts"
	case !found:
		return "has no key " + key
	case len(content) > MaxFileBytes:
		return fmt.Sprintf("has more than %d KiB under %s", MaxFileBytes>>10, key)
	default:
		return ""
	}
}
