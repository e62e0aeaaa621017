package doctorcmd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
)

// diagnosis is a fault, all that is found of it, and some of the words.
type diagnosis struct {
	spoil       func(scene)
	found, says string
}

func diagnose(t *testing.T, cases map[string]diagnosis) {
	t.Helper()

	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			spoilt := newScene()
			test.spoil(spoilt)

			var found []string

			report := examine(spoilt.snapshot, now)
			for _, finding := range report.Findings {
				found = append(found, fmt.Sprintf("%s %s", finding.Severity, finding.Check))
			}

			assert.Equal(t, test.found, strings.Join(found, ", "))
			assert.Equal(t, strings.Count(test.found, "Problem "), report.Problems)
			assert.Contains(t, describe(report), test.says)
			assert.NotContains(t, describe(report), "%!")
		})
	}
}

func TestWhatIsFoundOfTheServer(t *testing.T) {
	diagnose(t, map[string]diagnosis{
		"all is well": {func(scene) {}, "", "2 hosts and 1 cluster in the namespace edge: all is well."},
		"no gateway":  {func(s scene) { s.gateways = 0 }, "Problem NoGateway", "server's log"},
		"on loopback": {func(s scene) { s.address.URL = "https://[::1]:7443" }, "Warning LoopbackAddress", "--advertise"},
		"no bundle":   {func(s scene) { s.bundles, s.clusters = nil, nil }, "Problem NoBundle", "hostler bundle build"},
		"nothing yet": {func(s scene) { s.hosts, s.clusters, s.records = nil, nil, &records{} }, "Warning NoHosts", "hostler token create"},
		"held, so that no backup is taken": {
			func(s scene) { s.records.restore.Held, s.records.backups.Failure = true, "old news" }, "Problem RestoreUnsettled", "hostler server settle",
		},
		"a viewer":           {func(s scene) { s.records = nil }, "", "take an administrator's kubeconfig"},
		"an old kubeconfig":  {func(s scene) { s.credential.NotAfter = now.Add(day) }, "Warning KubeconfigExpiring", "expires in 24h"},
		"no backup schedule": {func(s scene) { s.records = &records{} }, "Warning NoBackups", "hostler server schedule --every"},
		"a failing backup":   {func(s scene) { s.records.backups.Failure = "the disk is full" }, "Problem BackupFailing", "the disk is full"},
		"an old backup":      {func(s scene) { s.records.backups.Backups[0].Began = now.Add(-5 * time.Hour) }, "Problem BackupOld", "5h old"},
		"on an existing cluster, where no schedule would run": {
			func(s scene) { s.guest, s.records = true, &records{} }, "", "takes no backups",
		},
		"an old kubeconfig of an existing cluster": {
			func(s scene) { s.guest, s.credential.NotAfter = true, now.Add(day) }, "Warning KubeconfigExpiring", "whoever runs the cluster",
		},
	})
}

func TestWhatIsFoundOfHosts(t *testing.T) {
	swap := []v1alpha1.Problem{{Message: "swap is on"}}

	diagnose(t, map[string]diagnosis{
		"lost, so that its last report counts for nothing": {func(s scene) {
			s.spare.Status = v1alpha1.HostStatus{Problems: swap, Conditions: failing(v1alpha1.ConnectedCondition, "Lost", "Check it.")}
		}, "Problem HostLost", "lost 60m ago. Check it."},
		"never connected": {func(s scene) { s.spare.Status = v1alpha1.HostStatus{} }, "Problem HostLost", "hostler host remove spare --force"},
		"in another namespace than the user's": {
			func(s scene) { s.implied, s.spare.Status = "default", v1alpha1.HostStatus{} }, "Problem HostLost", "`hostler -n edge host remove spare --force`",
		},
		"off for maintenance": {func(s scene) {
			s.spare.Status = v1alpha1.HostStatus{State: v1alpha1.HostMaintenance, Conditions: failing(v1alpha1.FreeCondition, "Maintenance", "new disks")}
		}, "Warning HostInMaintenance", "new disks"},
		"on its way to maintenance": {
			func(s scene) {
				s.node.Status.Conditions = failing(v1alpha1.MaintenanceCondition, "Draining", "A pod stays.")
			},
			"Warning HostInMaintenance", "A pod stays.",
		},
		"unfit":        {func(s scene) { s.spare.Status.Problems = swap }, "Problem HostUnfit", "host spare (HostUnfit)\n  swap is on\n"},
		"a fit worker": {func(s scene) { s.spare.Status.Problems = []v1alpha1.Problem{{Message: "port", ControlPlaneOnly: true}} }, "", "all is well"},
		"quarantined": {func(s scene) {
			s.spare.Status.State, s.spare.Status.Conditions = v1alpha1.HostQuarantined, failing(v1alpha1.FreeCondition, "Quarantined", "Release it.")
		}, "Problem HostQuarantined", "Release it."},
		"quarantined and away": {
			func(s scene) { s.node.Spec.Claim.Quarantine, s.node.Status.Connection = true, nil }, "Problem HostQuarantined", "hostler host release node",
		},
		"copied": {func(s scene) { s.node.Status.Conditions = failing(v1alpha1.UniqueCondition, "Clone", "A copy.") }, "Warning HostCloned", "A copy."},
		"a failing step": {
			func(s scene) { s.node.Status.Work = &v1alpha1.Work{Step: "kubeadm join", Failure: "100% lost"} },
			"Problem HostFailing", "kubeadm join has failed:\n  100% lost\n  See `hostler host logs node`.",
		},
		"an old agent":      {func(s scene) { s.node.Status.Facts.AgentVersion = "v0.1.0" }, "Warning AgentOutdated", "is v0.1.0, and the server v0.2.0"},
		"an updating agent": {func(s scene) { s.node.Spec.AgentUpdate = &v1alpha1.AgentUpdate{} }, "Warning AgentUpdating", "host logs node"},
		"an agent that fell back": {
			func(s scene) { s.node.Status.AgentFailure = &v1alpha1.AgentFailure{Message: "it crashed"} }, "Problem AgentUpdateFailed", "it crashed",
		},
		"another architecture": {func(s scene) { s.spare.Status.Facts.Architecture = "arm64" }, "Warning NoBundleForHost", "--arch arm64"},
	})
}

func TestWhatIsFoundOfAClustersState(t *testing.T) {
	diagnose(t, map[string]diagnosis{
		"new": {func(s scene) {
			s.prod.State, s.prod.Created, s.worker.State = overview.Starting, now.Add(-time.Minute), "Installing"
		}, "Warning ClusterStarting", "* prod-a on node is Installing\n"},
		"never started": {
			func(s scene) { s.prod.State, s.prod.Waits = overview.Starting, []string{"3 hosts are missing."} },
			"Problem ClusterStarting", "made 100d ago.\n  3 hosts are missing.",
		},
		"being deleted": {
			func(s scene) {
				s.prod.State, s.prod.object.DeletionTimestamp = overview.Deleting, &metav1.Time{Time: now}
			}, "Warning ClusterDeleting", "prod",
		},
		"stuck in its deletion": {func(s scene) {
			s.prod.State, s.prod.Note, s.prod.object.DeletionTimestamp = overview.Deleting, "One lingers.", &metav1.Time{Time: now.Add(-day)}
		}, "Problem ClusterDeleting", "One lingers."},
		"paused": {func(s scene) { s.prod.State = overview.Paused }, "Warning ClusterPaused", "kubectl patch cluster prod"},
		"paused by annotation, and for long": {func(s scene) {
			s.prod.State, s.prod.Snapshots.Last = overview.Paused, now.Add(-9*day)
			s.prod.object.Annotations = map[string]string{clusterv1.PausedAnnotation: ""}
		}, "Problem SnapshotOld, Warning ClusterPaused", "annotate cluster prod cluster.x-k8s.io/paused-"},
		"restored, as a viewer sees it": {func(s scene) {
			s.records, s.prod.State, s.prod.object.Annotations = nil, overview.Paused, map[string]string{v1alpha1.RestoredAnnotation: "resume"}
		}, "Problem RestoreUnsettled", "hostler server settle"},
		"upgrading": {func(s scene) {
			s.prod.Waits, s.prod.object.Status.Conditions = []string{"node is next."}, failing(v1alpha1.UpgradedCondition, "Upgrading", "node is next.")
		}, "Warning Upgrading", "node is next."},
		"a halted upgrade": {func(s scene) {
			s.prod.object.Status.Conditions = failing(v1alpha1.UpgradedCondition, v1alpha1.UpgradeHaltedReason, "It failed on node.")
		}, "Problem UpgradeHalted", "It failed on node."},
		"no bundle for a node":  {func(s scene) { s.node.Status.Facts.Architecture = "arm64" }, "Problem MissingBundle", "--version v1.36.3 --arch arm64`"},
		"none for a whole pool": {func(s scene) { s.workers.Version, s.prod.Machines = "v1.35.0", nil }, "Problem MissingBundle", "--version v1.35.0`"},
		"no pod network":        {func(s scene) { s.prod.State = overview.NeedsNetwork }, "Problem NoPodNetwork", "Cilium"},
		"any other wait":        {func(s scene) { s.prod.Waits = []string{"No balancer."} }, "Warning ClusterWaiting", "No balancer."},
		"a note":                {func(s scene) { s.prod.Note = "One lingers." }, "Warning ClusterNote", "One lingers."},
	})
}

func TestWhatIsFoundOfAControlPlane(t *testing.T) {
	const lost = "etcd has lost its quorum."

	diagnose(t, map[string]diagnosis{
		"unavailable": {func(s scene) {
			s.prod.controlPlane.Status.Conditions = failing(v1alpha1.AvailableCondition, "ClusterUnreachable", "It refuses connections.")
		}, "Problem ClusterUnavailable", "It refuses connections."},
		"no quorum, which is said once": {func(s scene) {
			s.prod.Etcd, s.prod.Waits = &overview.Etcd{QuorumLost: true, Problem: lost}, []string{lost}
			s.prod.controlPlane.Status.Conditions = failing(v1alpha1.AvailableCondition, "QuorumLost", lost)
		}, "Problem QuorumLost", lost},
		"missing": {func(s scene) {
			s.prod.controlPlane = nil
			s.prod.object.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "hostler.dev", Kind: "ControlPlane", Name: "prod"}
		}, "Problem NoControlPlane", "does not exist"},
		"another provider's": {func(s scene) { s.prod.controlPlane = nil }, "", "all is well"},
		"being rebuilt": {
			func(s scene) {
				s.prod.controlPlane.Spec.Membership.Rebuild = &v1alpha1.Rebuild{Stage: v1alpha1.RebuildSeeding}
			}, "Warning Recovering", "Seeding",
		},
		"no DNS": {
			func(s scene) {
				s.prod.controlPlane.Status.Conditions = failing(v1alpha1.NetworkReadyCondition, "DNS", "No CoreDNS.")
			},
			"Problem NetworkNotReady", "No CoreDNS.",
		},
		"unseen":   {func(s scene) { s.prod.Etcd.Seen = false }, "Warning EtcdUnseen", "not known"},
		"an alarm": {func(s scene) { s.prod.Etcd.Alarms, s.prod.Etcd.Problem = []string{"NOSPACE"}, "NOSPACE!" }, "Problem EtcdUnhealthy", "NOSPACE!"},
		"an alarm behind a dead member": {
			func(s scene) { s.prod.Etcd.Alarms, s.prod.Etcd.Problem = []string{"CORRUPT"}, "One is dead." },
			"Problem EtcdUnhealthy, Problem EtcdAlarm", "CORRUPT",
		},
		"nearly full": {func(s scene) { s.prod.Etcd.DatabaseBytes = 1800 << 20 }, "Warning EtcdNearlyFull", "1.8 GiB, and takes no writes from 2.0 GiB"},
		"within its own quota": {func(s scene) {
			s.prod.Etcd.DatabaseBytes, s.prod.controlPlane.Spec.Kubeadm.Etcd.ExtraArgs = 3<<30, v1alpha1.Args{{Name: quotaFlag, Value: "8589934592"}}
		}, "", "all is well"},
	})
}

func TestWhatIsFoundOfPools(t *testing.T) {
	diagnose(t, map[string]diagnosis{
		"a dead node": {
			func(s scene) { s.stop(overview.NotReady, "silent\nand more") },
			"Problem PoolNotReady", "0 of 1 machines are ready.\n  * prod-a on node is NotReady: silent\n  See",
		},
		"no host":       {func(s scene) { s.stop(v1alpha1.WaitingForHostReason, "") }, "Problem PoolNotReady", "WaitingForHost"},
		"a joining one": {func(s scene) { s.stop("Bootstrapping", "") }, "Warning PoolNotReady", "Bootstrapping"},
		"down on purpose": {func(s scene) {
			s.stop(overview.NotReady, "silent")
			s.node.Spec.Maintenance = &v1alpha1.Maintenance{}
		}, "Warning PoolNotReady", "silent"},
		"growing by itself": {func(s scene) {
			s.stop("Installing", "")
			s.workers.Autoscaling = &overview.Autoscaling{Max: 3}
		}, "", "all is well"},
		"bad limits": {
			func(s scene) { s.workers.Autoscaling = &overview.Autoscaling{Invalid: true, Message: "max < min"} }, "Problem NotAutoscaled", "max < min",
		},
		"blocked":          {func(s scene) { s.workers.Wait = "No template." }, "Problem PoolBlocked", "Pool workers: No template."},
		"a halted rollout": {func(s scene) { s.workers.Config = "The check failed." }, "Problem RolloutStuck", "Pool workers: The check failed."},
		"no more repair":   {func(s scene) { s.workers.Repair.Stopped = "3 of 4 look dead." }, "Problem RepairStopped", "3 of 4"},
	})
}

func TestWhatIsFoundOfCertificatesAndSnapshots(t *testing.T) {
	diagnose(t, map[string]diagnosis{
		"renewal is late": {func(s scene) { s.prod.Certificates.Expiry = now.Add(100 * day) }, "Warning CertificatesExpiring", "on node expires in 100d"},
		"expiry is near":  {func(s scene) { s.prod.Certificates.Expiry = now.Add(20 * day) }, "Problem CertificatesExpiring", "host logs node"},
		"expired":         {func(s scene) { s.prod.Certificates.Expiry = now.Add(-3 * day) }, "Problem CertificatesExpired", "expired 3d ago"},
		"short-lived, and on time": {func(s scene) {
			s.prod.Certificates.Expiry, s.prod.controlPlane.Spec.Kubeadm.CertificateValidity = now.Add(4*day), &metav1.Duration{Duration: 7 * day}
		}, "", "all is well"},
		"renewal fails":      {func(s scene) { s.prod.Certificates.Failures = []string{"no space"} }, "Problem RenewalFailing", "no space"},
		"a failing snapshot": {func(s scene) { s.prod.Snapshots.Failure = "Try 3 failed." }, "Problem SnapshotFailing", "Try 3 failed."},
		"an old snapshot":    {func(s scene) { s.prod.Snapshots.Last = now.Add(-3 * day) }, "Problem SnapshotOld", "3d old, and one is due every 24h"},
		"none ever":          {func(s scene) { s.prod.Snapshots.Last = time.Time{} }, "Problem SnapshotOld", "hostler etcd snapshot prod"},
		"none is due yet":    {func(s scene) { s.prod.Snapshots.Last, s.prod.Created = time.Time{}, now.Add(-time.Hour) }, "", "all is well"},
		"no schedule":        {func(s scene) { s.prod.Snapshots = &overview.Snapshots{} }, "Warning NoSnapshots", "hostler etcd schedule prod"},
	})
}

func TestManyFindingsOfOneCheckHideNoOther(t *testing.T) {
	spoilt := newScene()
	spoilt.namespace, spoilt.prod.State = "", overview.Paused

	for i := range mostAlike + 7 {
		spoilt.hosts = append(spoilt.hosts, v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Namespace: "rack", Name: fmt.Sprint("host-", i)}})
	}

	report := examine(spoilt.snapshot, now)
	text := describe(report)

	assert.Len(t, report.Findings, mostAlike+8)
	assert.Equal(t, mostAlike, strings.Count(text, "Problem: host rack/host-"))
	assert.Regexp(t, `(?s)Warning: cluster edge/prod .*And 7 more .*all namespaces: 17 problems and 1 warning\.\n$`, text)
}
