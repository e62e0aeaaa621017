package installation

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Note names a ConfigMap in the installation's namespace that holds one value as JSON.
type Note[T any] string

// Read returns the zero value if none is stored.
func (n Note[T]) Read(ctx context.Context, live client.Reader) (value T, err error) {
	stored, err := reconcile.Find[corev1.ConfigMap](ctx, live, v1alpha1.SystemNamespace, string(n))
	if stored == nil {
		return value, err
	}

	return n.decode(stored)
}

func (n Note[T]) decode(stored *corev1.ConfigMap) (value T, err error) {
	if err = json.Unmarshal([]byte(stored.Data[v1alpha1.ValueKey]), &value); err != nil {
		err = fmt.Errorf("reading the ConfigMap %s/%s: %w", stored.Namespace, stored.Name, err)
	}

	return value, err
}

// Update changes the value by compare-and-swap, and starts again while others get in first. The client must not cache.
func (n Note[T]) Update(ctx context.Context, live client.Client, change func(*T)) error {
	overtaken := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

	return retry.OnError(retry.DefaultRetry, overtaken, func() error {
		var value T

		stored, err := reconcile.Find[corev1.ConfigMap](ctx, live, v1alpha1.SystemNamespace, string(n))
		if stored != nil {
			value, err = n.decode(stored)
		}

		if err != nil {
			return err
		}

		change(&value)

		encoded, err := json.MarshalIndent(value, "", "  ")
		if err != nil {
			return err
		}

		data := map[string]string{v1alpha1.ValueKey: string(encoded)}
		if stored == nil {
			return live.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: string(n)}, Data: data})
		}

		return reconcile.Patch(ctx, live, stored, func(stored *corev1.ConfigMap) { stored.Data = data })
	})
}
