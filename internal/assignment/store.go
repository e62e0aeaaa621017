package assignment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

const hashBytes, rememberedDeletions = 8, 1024

var encoding = proto.MarshalOptions{Deterministic: true}

// Next returns the version under which a content is stored. It is the current one if the content is.
func Next(current v1alpha1.AssignmentVersion, epoch int64, content []byte) v1alpha1.AssignmentVersion {
	var hash string

	if len(content) > 0 {
		sum := sha256.Sum256(content)
		hash = hex.EncodeToString(sum[:hashBytes])
	}

	switch {
	case hash == current.Hash && (hash == "" || epoch <= current.Epoch):
		return current
	case epoch > current.Epoch:
		return v1alpha1.AssignmentVersion{Epoch: epoch, Counter: 1, Hash: hash}
	default:
		return v1alpha1.AssignmentVersion{Epoch: current.Epoch, Counter: current.Counter + 1, Hash: hash}
	}
}

func (c *Controller) store(ctx context.Context, host *v1alpha1.Host, assignment *wire.Assignment) error {
	content, err := encoding.Marshal(assignment)
	if err != nil {
		return err
	}

	next := host.DeepCopy()
	next.Spec.Assignment = Next(host.Spec.Assignment, c.Epoch, content)

	if len(content) > 0 {
		if err := c.ensureSecret(ctx, next, assignment, next.Spec.Assignment != host.Spec.Assignment); err != nil {
			return err
		}
	}

	return reconcile.Patch(ctx, c.Client, host, func(host *v1alpha1.Host) { host.Spec.Assignment = next.Spec.Assignment })
}

func (c *Controller) ensureSecret(ctx context.Context, host *v1alpha1.Host, assignment *wire.Assignment, isNew bool) error {
	secret, err := reconcile.Find[corev1.Secret](ctx, c.Client, host.Namespace, host.AssignmentName())
	if secret == nil && err == nil && !isNew {
		secret, err = reconcile.Find[corev1.Secret](ctx, c.Live, host.Namespace, host.AssignmentName())
	}

	if secret != nil || err != nil {
		return err
	}

	assignment.Epoch, assignment.Counter = uint64(host.Spec.Assignment.Epoch), uint64(host.Spec.Assignment.Counter)

	value, err := encoding.Marshal(assignment)
	if err != nil {
		return err
	}

	if len(value) > wire.MaxAssignmentBytes {
		return fmt.Errorf("the assignment has %d bytes; the limit is %d", len(value), wire.MaxAssignmentBytes)
	}

	secret = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: host.Namespace, Name: host.AssignmentName(),
			Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeAssignment, v1alpha1.HostIDLabel: host.Spec.ID},
		},
		Immutable: new(true),
		Data:      map[string][]byte{v1alpha1.ValueKey: value},
	}
	if err := controllerutil.SetOwnerReference(host, secret, c.Client.Scheme()); err != nil {
		return err
	}

	return client.IgnoreAlreadyExists(c.Client.Create(ctx, secret))
}

// pruned spares a second request for a Secret that the cache still shows.
func (c *Controller) pruned() *lru.Cache {
	c.once.Do(func() { c.deleted = lru.New(rememberedDeletions) })

	return c.deleted
}

// prune deletes the Secrets that can never be current again. One with a later version may already be, in a Host that the cache lacks.
func (c *Controller) prune(ctx context.Context, host *v1alpha1.Host) error {
	var secrets corev1.SecretList

	err := c.Client.List(ctx, &secrets, client.InNamespace(host.Namespace), client.MatchingFields{reconcile.AssignmentsByHost: host.Spec.ID})
	if err != nil {
		return err
	}

	current := host.Spec.Assignment

	for i := range secrets.Items {
		secret := &secrets.Items[i]

		var stored wire.Assignment
		if secret.Name == host.AssignmentName() || proto.Unmarshal(secret.Data[v1alpha1.ValueKey], &stored) != nil {
			continue
		}

		if cmp.Or(cmp.Compare(stored.GetEpoch(), uint64(current.Epoch)), cmp.Compare(stored.GetCounter(), uint64(current.Counter))) > 0 {
			continue
		}

		if _, gone := c.pruned().Get(secret.Name + "@" + secret.ResourceVersion); gone {
			continue
		}

		if err := reconcile.Delete(ctx, c.Client, secret); err != nil {
			return err
		}

		c.pruned().Add(secret.Name+"@"+secret.ResourceVersion, nil)
	}

	return nil
}
