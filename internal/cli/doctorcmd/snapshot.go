package doctorcmd

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/settle"
)

// snapshot is all that the checks know.
type snapshot struct {
	// namespace is empty for all of them.
	namespace string
	// implied is the namespace that the user's commands address without -n, or empty if that is not known.
	implied  string
	address  installation.Address
	gateways int
	// guest says that the server runs on an existing cluster.
	guest bool
	// credential is nil unless the kubeconfig holds a certificate.
	credential *x509.Certificate
	// records is nil if the user may not read them.
	records  *records
	bundles  []v1alpha1.Bundle
	hosts    []v1alpha1.Host
	clusters []cluster
}

// records are the server's own, which only an administrator sees.
type records struct {
	restore  settle.Record
	schedule schedule.Settings
	backups  schedule.Ledger
}

// cluster is a summary, with the objects whose conditions say which of its waits is which.
type cluster struct {
	overview.Cluster

	object *clusterv1.Cluster
	// controlPlane is nil if it is missing, or another provider's.
	controlPlane *v1alpha1.ControlPlane
}

func observe(ctx context.Context, api *session.Session, everywhere bool) (*snapshot, error) {
	seen := &snapshot{credential: api.Certificate()}

	if !everywhere {
		seen.namespace = api.Namespace
	}

	if !api.Command.Flags().Changed("namespace") {
		seen.implied = api.Namespace
	}

	if err := seen.readServer(ctx, api); err != nil {
		return nil, fmt.Errorf("reading the server's state: %w", err)
	}

	err := seen.readFleet(ctx, api)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; name a namespace with -n in which you have the role hostler-viewer", err)
	}

	return seen, err
}

func (s *snapshot) readServer(ctx context.Context, reader client.Reader) (err error) {
	if s.address, err = installation.ReadAddress(ctx, reader); client.IgnoreNotFound(err) != nil {
		return err
	}

	if s.guest, err = installation.IsGuest(ctx, reader); err != nil {
		return err
	}

	gateways, err := reconcile.LiveGateways(ctx, reader, time.Now())
	if err != nil {
		return err
	}

	var bundles v1alpha1.BundleList
	if err := reader.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace)); err != nil {
		return err
	}

	s.gateways, s.bundles = gateways.Len(), bundles.Items
	s.records, err = readRecords(ctx, reader)

	return err
}

func readRecords(ctx context.Context, reader client.Reader) (*records, error) {
	restore, restoreErr := settle.Note.Read(ctx, reader)
	if apierrors.IsForbidden(restoreErr) {
		return nil, nil
	}

	settings, settingsErr := schedule.SettingsNote.Read(ctx, reader)
	backups, backupsErr := schedule.LedgerNote.Read(ctx, reader)

	return &records{restore: restore, schedule: settings, backups: backups}, errors.Join(restoreErr, settingsErr, backupsErr)
}

func (s *snapshot) readFleet(ctx context.Context, reader client.Reader) error {
	var (
		hosts    v1alpha1.HostList
		clusters clusterv1.ClusterList
	)

	for _, list := range []client.ObjectList{&hosts, &clusters} {
		if err := reader.List(ctx, list, client.InNamespace(s.namespace)); err != nil {
			return err
		}
	}

	s.hosts = hosts.Items

	for i := range clusters.Items {
		object := &clusters.Items[i]
		summary, summaryErr := overview.Read(ctx, reader, object)
		controlPlane, err := reconcile.ControlPlaneOf(ctx, reader, object)

		if err = errors.Join(summaryErr, err); err != nil {
			return fmt.Errorf("reading the cluster %s: %w", object.Name, err)
		}

		s.clusters = append(s.clusters, cluster{Cluster: summary, object: object, controlPlane: controlPlane})
	}

	return nil
}
