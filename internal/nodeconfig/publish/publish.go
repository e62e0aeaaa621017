package publish

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

// publish stores the merge of the pool's fragments and returns its name, or why there is none.
func (c *Controller) publish(ctx context.Context, pool *revision.Pool) (name string, wait reconcile.Wait, err error) {
	var configs v1alpha1.NodeConfigList
	if err := c.Live.List(ctx, &configs, client.InNamespace(pool.Cluster.Namespace)); err != nil {
		return "", wait, err
	}

	if pool.Site, err = reconcile.SiteOf(ctx, c.Environment, pool.Cluster); err != nil {
		return "", wait, err
	}

	fragments, err := pool.Fragments(configs.Items)
	if err != nil {
		return "", unmerged("InvalidFragments", err), nil
	}

	secrets, err := revision.ReadSecrets(fragments, revision.SecretsIn(ctx, c.Live, pool.Cluster.Namespace))
	if unusable, found := errors.AsType[*revision.SecretError](err); found {
		return "", unmerged("SecretUnusable", unusable), nil
	} else if err != nil {
		return "", wait, err
	}

	rendered, err := revision.Render(fragments, secrets)
	if err != nil {
		return "", unmerged("InvalidFragments", err), nil
	}

	var key []byte

	if len(secrets) > 0 {
		if key, err = c.ensureKey(ctx, pool); err != nil {
			return "", wait, err
		}

		addFingerprints(fragments, secrets, key)
	}

	if name, err = revision.Name(pool.Name, rendered, key); err != nil {
		return "", wait, err
	}

	return name, wait, c.store(ctx, pool, name, fragments, rendered)
}

func unmerged(reason string, cause error) reconcile.Wait {
	return reconcile.Waitf(reason, "No new revision is made: %v.", cause)
}

func addFingerprints(fragments []v1alpha1.Fragment, secrets revision.Secrets, key []byte) {
	for i := range fragments {
		fingerprints := map[string]string{}

		for _, file := range revision.SecretFiles(fragments[i].NodeSettings) {
			fingerprints[file.Path] = revision.Fingerprint(key, secrets[file.ContentFrom.SecretKeyRef])
		}

		fragments[i].SecretFingerprints = fingerprints
	}
}

// ensureKey returns the key of the pool's fingerprints. If it is lost, the revisions only get new names.
func (c *Controller) ensureKey(ctx context.Context, pool *revision.Pool) ([]byte, error) {
	name := pool.Name + "-fingerprint-key"

	secret, err := reconcile.Confirm[corev1.Secret](ctx, c.Client, c.Live, pool.Cluster.Namespace, name)
	if err != nil {
		return nil, err
	}

	if secret == nil {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: pool.Cluster.Namespace, Name: name},
			Immutable:  new(true), Data: map[string][]byte{v1alpha1.ValueKey: []byte(c.NewID() + c.NewID())},
		}
		err = c.create(ctx, pool, secret)
	}

	return secret.Data[v1alpha1.ValueKey], err
}

// store has the NodeConfigRevision own the Secret, so that the content is kept for exactly as long.
func (c *Controller) store(ctx context.Context, pool *revision.Pool, name string, fragments []v1alpha1.Fragment, rendered *wire.Revision) error {
	meta := metav1.ObjectMeta{Namespace: pool.Cluster.Namespace, Name: name}

	stored, err := reconcile.Find[v1alpha1.NodeConfigRevision](ctx, c.Live, meta.Namespace, name)
	if stored == nil && err == nil {
		stored = &v1alpha1.NodeConfigRevision{ObjectMeta: meta, Spec: v1alpha1.NodeConfigRevisionSpec{PoolName: pool.Name, Fragments: fragments}}
		err = c.create(ctx, pool, stored)
	}

	if err != nil {
		return err
	}

	secret, err := reconcile.Find[corev1.Secret](ctx, c.Live, meta.Namespace, name)
	if secret != nil || err != nil {
		return err
	}

	data, err := revision.Encode(rendered)
	if err != nil {
		return err
	}

	secret = &corev1.Secret{ObjectMeta: meta, Immutable: new(true), Data: data}
	label(pool, secret)

	if err := controllerutil.SetOwnerReference(stored, secret, c.Client.Scheme()); err != nil {
		return err
	}

	return c.Client.Create(ctx, secret)
}
