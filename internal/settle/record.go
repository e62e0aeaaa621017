// Package settle takes a restored server from what its backup knew to what the hosts say.
//
// From its first start until a person settles it, such a server is held: it runs the API and the gateway, and no controller.
// Every cluster is also paused, and one that is in doubt stays so afterwards. Settling itself wipes no host and ends no instance.
package settle

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

// Note holds the Record of the last restore.
const Note = installation.Note[Record]("restore")

// Values of v1alpha1.RestoredAnnotation.
const (
	toResume  = "resume"
	wasPaused = "was-paused"
)

// mostStrangers keeps the record within a ConfigMap.
const mostStrangers = 2000

// Record is what the server knows of its restore.
type Record struct {
	// Held is true until a person has settled it.
	Held bool `json:"held"`
	// Taken is the time of the backup, if that is known.
	Taken time.Time `json:"taken,omitzero"`
	// Advertised is the URL that the agents dialled at that time.
	Advertised string `json:"advertised,omitempty"`
	// Strangers are the agents, as NAMESPACE/NAME, that have called with a certificate of this server's, and have no Host.
	Strangers []string `json:"strangers,omitempty"`
}

// Hold begins a restore. It must come before the server publishes its address, and may be repeated.
func Hold(ctx context.Context, live client.Client, taken time.Time) error {
	address, err := installation.ReadAddress(ctx, live)
	if client.IgnoreNotFound(err) != nil {
		return err
	}

	return Note.Update(ctx, live, func(record *Record) { *record = Record{Held: true, Taken: taken, Advertised: address.URL} })
}

// Freeze pauses every cluster, and revokes people's tokens, which may have been spent or revoked since. It may be repeated.
func Freeze(ctx context.Context, live client.Client) error {
	var (
		clusters clusterv1.ClusterList
		tokens   corev1.SecretList
	)

	err := errors.Join(live.List(ctx, &clusters), live.List(ctx, &tokens, client.MatchingLabels{v1alpha1.PurposeLabel: v1alpha1.PurposeToken}))

	for i := range clusters.Items {
		err = errors.Join(err, reconcile.Patch(ctx, live, &clusters.Items[i], pause))
	}

	for i := range tokens.Items {
		if record, readErr := token.Read(&tokens.Items[i]); readErr == nil && record.Claim == nil {
			err = errors.Join(err, reconcile.Delete(ctx, live, &tokens.Items[i]))
		}
	}

	return err
}

func pause(cluster *clusterv1.Cluster) {
	switch {
	case !ptr.Deref(cluster.Spec.Paused, false):
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.RestoredAnnotation, toResume)
	case !metav1.HasAnnotation(cluster.ObjectMeta, v1alpha1.RestoredAnnotation):
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.RestoredAnnotation, wasPaused)
	}

	cluster.Spec.Paused = new(true)
}

func resume(cluster *clusterv1.Cluster) {
	if cluster.Annotations[v1alpha1.RestoredAnnotation] == toResume {
		cluster.Spec.Paused = nil
	}

	delete(cluster.Annotations, v1alpha1.RestoredAnnotation)
}

// NoteStranger records an agent that has no Host, for as long as the server is held.
func NoteStranger(ctx context.Context, live client.Client, host client.ObjectKey) error {
	return Note.Update(ctx, live, func(record *Record) {
		if index, known := slices.BinarySearch(record.Strangers, host.String()); record.Held && !known && len(record.Strangers) < mostStrangers {
			record.Strangers = slices.Insert(record.Strangers, index, host.String())
		}
	})
}
