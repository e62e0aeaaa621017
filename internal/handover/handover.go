// Package handover prepares two servers for `clusterctl move`, which carries API objects and knows nothing of agents.
//
// The successor takes on the installation's ID and keys, so that the agents trust it. The first server keeps what is not moved,
// and sends on each agent whose Host it no longer has. Every step may be repeated.
package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
)

// Handover is one that may be carried out. Its clients must not cache.
type Handover struct {
	From, To client.Client
	// URL is that of the successor's gateway.
	URL string
	// Borrowers are the namespaces that use the server's own AWS credentials, which are not handed over.
	Borrowers []string

	pin   string
	given bool
}

// Plan refuses a successor that would strand a host, or on which the move would stop halfway.
func Plan(ctx context.Context, from, to client.Client) (*Handover, error) {
	theirs, err := installation.ReadAddress(ctx, to)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("no Hostler has started on the other cluster; apply what `hostler server components` prints")
	}

	ours, addressErr := installation.ReadAddress(ctx, from)
	giver, giverErr := installation.Read(ctx, from)
	taker, takerErr := installation.Read(ctx, to)
	earlier, earlierErr := installation.SuccessorNote.Read(ctx, from)

	if err := errors.Join(err, addressErr, giverErr, takerErr, earlierErr); err != nil {
		return nil, err
	}

	handover := &Handover{From: from, To: to, URL: theirs.URL, pin: ours.Pin, given: giver.ID == taker.ID}

	switch {
	case handover.given && giver.Epoch == taker.Epoch:
		return nil, errors.New("both kubeconfigs lead to the same server, or to a copy of it")
	case handover.given && taker.Epoch < giver.Epoch:
		return nil, errors.New("the other server came before this one, and hosts cannot go back to it; hand over to a new one")
	case theirs.API != "":
		return nil, errors.New("the other server has its own API; to move there, use `hostler server backup` and `restore`")
	case earlier.URL != "" && !handover.given && earlier.URL != theirs.URL:
		return nil, fmt.Errorf("this server has handed over to %s already; if no host is on its way there, first delete the ConfigMap %s/%s",
			earlier.URL, v1alpha1.SystemNamespace, installation.SuccessorNote)
	}

	handover.Borrowers, err = borrowers(ctx, from)

	return handover, errors.Join(err, handover.checkUnused(ctx), handover.checkBundles(ctx))
}

func (h *Handover) checkUnused(ctx context.Context) error {
	if h.given {
		return nil
	}

	var (
		hosts    v1alpha1.HostList
		clusters clusterv1.ClusterList
		machines v1alpha1.EC2MachineList
	)

	err := errors.Join(h.To.List(ctx, &hosts, client.Limit(1)), h.To.List(ctx, &clusters), h.To.List(ctx, &machines))
	used := len(hosts.Items) > 0

	// What a refused move has left there is paused, and is this server's.
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		onEC2 := reconcile.RefersTo(cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind) || slices.ContainsFunc(machines.Items,
			func(machine v1alpha1.EC2Machine) bool {
				return machine.Namespace == cluster.Namespace && reconcile.ClusterName(&machine) == cluster.Name
			})
		used = used || onEC2 && !reconcile.Paused(cluster, cluster)
	}

	if used {
		return errors.New("the other server has hosts or AWS resources of its own, which it would lose with its keys; hand over to a new one")
	}

	return err
}

func (h *Handover) checkBundles(ctx context.Context) error {
	var ours, theirs v1alpha1.BundleList

	system := client.InNamespace(v1alpha1.SystemNamespace)
	if err := errors.Join(h.From.List(ctx, &ours, system), h.To.List(ctx, &theirs, system)); err != nil {
		return err
	}

	needed, err := versionsInUse(ctx, h.From)
	lacking := sets.New[string]()

	for _, bundle := range ours.Items {
		if needed.Has(bundle.Spec.Version) {
			lacking.Insert(bundle.Name)
		}
	}

	for _, bundle := range theirs.Items {
		lacking.Delete(bundle.Name)
	}

	if lacking.Len() > 0 {
		return fmt.Errorf("the other server lacks the bundles %s, and would refuse the clusters that use them; run `hostler bundle import` there",
			reconcile.Names(sets.List(lacking)))
	}

	return err
}

// Do returns before the successor has started again with its new keys.
func (h *Handover) Do(ctx context.Context, now time.Time) error {
	// This comes first: it stops the sweep, and a move is refused until the last step.
	err := installation.SuccessorNote.Update(ctx, h.From, func(successor *installation.Successor) { successor.URL = h.URL })
	if err != nil {
		return err
	}

	if err := h.markSecrets(ctx); err != nil || h.given {
		return err
	}

	return installation.Bequeath(ctx, h.From, h.To, now)
}

// Done reports whether the successor serves with the keys that the agents know.
func (h *Handover) Done(ctx context.Context) (bool, error) {
	address, err := installation.ReadAddress(ctx, h.To)

	return address.Pin == h.pin, err
}

// markSecrets has the move take the users' Secrets that Hostler's objects name. No Cluster owns them.
func (h *Handover) markSecrets(ctx context.Context) error {
	named, err := secretsInUse(ctx, h.From)

	for key := range named {
		secret, findErr := reconcile.Find[corev1.Secret](ctx, h.From, key.Namespace, key.Name)
		if err = errors.Join(err, findErr); secret != nil {
			err = errors.Join(err, reconcile.Patch(ctx, h.From, secret, func(secret *corev1.Secret) {
				metav1.SetMetaDataLabel(&secret.ObjectMeta, v1alpha1.MoveLabel, "")
			}))
		}
	}

	return err
}
