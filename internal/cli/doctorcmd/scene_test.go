package doctorcmd

import (
	"crypto/x509"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/overview"
)

const (
	day        = 24 * time.Hour
	build      = "v0.2.0"
	kubernetes = "v1.36.3"
)

var now = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

// scene is a healthy installation, with handles on the parts that tests spoil.
type scene struct {
	*snapshot

	prod        *cluster
	node, spare *v1alpha1.Host
	workers     *overview.Pool
	worker      *overview.Machine
}

func newScene() scene {
	seen := &snapshot{
		namespace: "edge", implied: "edge", gateways: 1, address: installation.Address{URL: "https://192.0.2.1:7443", Version: build},
		credential: &x509.Certificate{NotBefore: now.Add(-20 * day), NotAfter: now.Add(10 * day)},
		records: &records{
			schedule: schedule.Settings{Every: metav1.Duration{Duration: time.Hour}},
			backups:  schedule.Ledger{Backups: []schedule.Entry{{Began: now.Add(-time.Minute), Stored: &v1alpha1.StoredSnapshot{}}}},
		},
		bundles:  []v1alpha1.Bundle{{Spec: v1alpha1.BundleSpec{Version: kubernetes, Architecture: "amd64"}}},
		hosts:    []v1alpha1.Host{newHost("node", &v1alpha1.Claim{ID: "claim", ClusterName: "prod", MachineName: "prod-a"}), newHost("spare", nil)},
		clusters: []cluster{newCluster()},
	}
	prod := &seen.clusters[0]

	return scene{snapshot: seen, prod: prod, node: &seen.hosts[0], spare: &seen.hosts[1], workers: &prod.Pools[0], worker: &prod.Machines[0]}
}

func newHost(name string, claim *v1alpha1.Claim) v1alpha1.Host {
	return v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: name, CreationTimestamp: metav1.NewTime(now.Add(-3 * day))},
		Spec:       v1alpha1.HostSpec{Claim: claim},
		Status:     v1alpha1.HostStatus{Connection: &v1alpha1.Connection{}, Facts: v1alpha1.Facts{AgentVersion: build, Architecture: "amd64"}},
	}
}

func newCluster() cluster {
	controlPlane := &v1alpha1.ControlPlane{}
	controlPlane.Spec.Snapshots = &v1alpha1.SnapshotSettings{Every: &metav1.Duration{Duration: day}}

	return cluster{
		object: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: "prod"}}, controlPlane: controlPlane,
		Cluster: overview.Cluster{
			Name: "prod", State: overview.Ready, Created: now.Add(-100 * day),
			Etcd:         &overview.Etcd{Seen: true, DatabaseBytes: 1 << 30},
			Certificates: &overview.Certificates{Expiry: now.Add(183 * day), Host: "node"},
			Snapshots:    &overview.Snapshots{Last: now.Add(-25 * time.Hour), Every: "24h"},
			Pools:        []overview.Pool{{Name: "workers", Version: kubernetes, Desired: 1, Current: 1, Ready: 1, Settled: true}},
			Machines:     []overview.Machine{{Name: "prod-a", Pool: "workers", Host: "node", State: overview.Running}},
		},
	}
}

// failing returns a condition that turned false an hour ago.
func failing(kind, reason, message string) []metav1.Condition {
	return []metav1.Condition{{
		Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now.Add(-time.Hour)),
	}}
}

// stop takes the worker out of service.
func (s scene) stop(state, detail string) {
	s.prod.State, s.workers.Ready, s.workers.Settled, s.worker.State, s.worker.Detail = overview.NotReady, 0, false, state, detail
}
