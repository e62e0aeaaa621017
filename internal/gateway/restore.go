package gateway

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/vault"
)

// signOfLife keeps an agent waiting while a large snapshot is made ready.
const signOfLife = 20 * time.Second

var errNotSeed = errors.New("this host is not, or no longer, the one to restore the cluster on")

// serveRestore gives a cluster's data to the one host that its ControlPlane names.
func (g *Gateway) serveRestore(response http.ResponseWriter, request *http.Request) {
	ctx := request.Context()

	host, _, err := g.authenticate(ctx)
	if err != nil {
		refuseDownload(response, err)

		return
	}

	snapshot, seat, err := g.seatOf(ctx, host, request.PathValue("id"))
	if err != nil {
		http.Error(response, err.Error(), http.StatusConflict)

		return
	}

	var (
		revived vault.Revived
		ready   = make(chan error, 1)
		begun   bool
	)

	go func() {
		var err error

		revived, err = g.Vault.Revive(ctx, snapshot, seat, g.Clock.Now())
		ready <- err
	}()

	packed, _ := gzip.NewWriterLevel(response, gzip.BestSpeed)

	for waiting := true; waiting; {
		select {
		case err = <-ready:
			waiting = false
		case <-time.After(signOfLife):
			begun, _, _ = true, packed.Flush(), http.NewResponseController(response).Flush()
		}
	}

	if err == nil {
		defer revived.Close()

		archive := tar.NewWriter(packed)
		if begun, err = true, archive.AddFS(os.DirFS(revived.Folder())); err == nil {
			err = errors.Join(archive.Close(), packed.Close())
		}
	}

	// Once the answer has begun, the host can only see that it does not end.
	if err != nil && begun {
		log.FromContext(ctx).Error(err, "Cannot send a snapshot", "snapshot", snapshot.Name, "host", host.Name)
	} else if err != nil {
		http.Error(response, err.Error(), http.StatusInternalServerError)
	}
}

func (g *Gateway) seatOf(ctx context.Context, host *v1alpha1.Host, id string) (*v1alpha1.EtcdSnapshot, vault.Seat, error) {
	claim := host.Spec.Claim
	if claim == nil {
		return nil, vault.Seat{}, errNotSeed
	}

	cluster, clusterErr := reconcile.Find[clusterv1.Cluster](ctx, g.Live, host.Namespace, claim.ClusterName)
	controlPlane, err := reconcile.ControlPlaneOf(ctx, g.Live, cluster)

	if controlPlane == nil || controlPlane.Rebuilding() == nil {
		return nil, vault.Seat{}, errors.Join(clusterErr, err, errNotSeed)
	}

	rebuild := controlPlane.Rebuilding()

	for _, member := range controlPlane.Spec.Membership.Members {
		if rebuild.ID != id || rebuild.Stage != v1alpha1.RebuildSeeding || member.MachineName != rebuild.Seed || member.ProviderID != claim.ProviderID {
			continue
		}

		snapshot, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, g.Live, host.Namespace, rebuild.Snapshot)
		if snapshot == nil || snapshot.Spec.Stored == nil || snapshot.Spec.Attempt == nil || snapshot.Spec.Attempt.Lineage != controlPlane.Lineage() {
			return nil, vault.Seat{}, errors.Join(err, errors.New("the snapshot "+rebuild.Snapshot+" is gone; restore another"))
		}

		return snapshot, vault.Seat{Name: host.Name, PeerURL: member.PeerURL, Token: id, Fresh: member.Stage == v1alpha1.MemberJoining}, nil
	}

	return nil, vault.Seat{}, errNotSeed
}
