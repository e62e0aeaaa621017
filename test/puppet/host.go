package puppet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/logic"
	"hostler.dev/hostler/internal/agent/virtualip"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/wire"
)

// host is all that the agent's logic sees of a worker.
type host struct {
	troupe   Troupe
	identity identity.Identity
	number   int
	journal  *journal.Store
	logic    *logic.Logic
	changed  chan struct{}

	revisions map[string]*wire.Revision

	mutex sync.Mutex
	log   string
}

// noMember stands where a control plane host has its API server. A worker never asks it.
type noMember struct{ virtualip.API }

func (h *host) notify() {
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

func (h *host) Report(bool) *wire.Report {
	h.mutex.Lock()
	log := h.log
	h.mutex.Unlock()

	report := &wire.Report{Protocol: wire.Protocol, AgentVersion: "puppet", Log: &log, Facts: &wire.Facts{
		Hostname: h.identity.Name, Architecture: runtime.GOARCH, Cpus: 4, MemoryBytes: 8 << 30, BootId: h.identity.HostID, CgroupVersion: 2,
		// This range is set aside for benchmarks, and nothing dials it.
		Addresses: []string{fmt.Sprintf("198.18.%d.%d", h.number/250, h.number%250+1)},
	}}
	h.logic.Describe(report, h.journal.Read())

	return report
}

func (h *host) Print(text string) {
	h.mutex.Lock()
	h.log += time.Now().UTC().Format(time.RFC3339Nano) + " " + text + "\n"
	h.mutex.Unlock()

	h.notify()
}

func (h *host) Bootstrap(ctx context.Context, order *wire.Bootstrap) error {
	providerID := providerid.ForClaim(h.identity.Namespace, h.identity.Name, order.GetClaimId())
	node := ReadyNode(h.identity.Name, providerID, h.journal.Read().Claim.Install.KubernetesVersion)
	node.Status.NodeInfo.BootID = h.identity.HostID

	_, err := h.troupe.Cluster.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})

	return client.IgnoreAlreadyExists(err)
}

// ReadyNode returns one to register. Nothing renews it, so the cluster has to be patient.
func ReadyNode(name, providerID, version string) *corev1.Node {
	conditions := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		conditions = append(conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse})
	}

	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version}, Conditions: conditions},
	}
}

func (h *host) Apply(_ context.Context, revision *wire.Revision, _ configplan.Actions) error {
	h.troupe.Applied(revision)

	return nil
}

func (h *host) Put(name string, revision *wire.Revision) error {
	h.revisions[name] = revision

	return nil
}

func (h *host) Get(name string) (*wire.Revision, error) {
	if h.revisions[name] == nil {
		return nil, fs.ErrNotExist
	}

	return h.revisions[name], nil
}

func (*host) Reboot(context.Context) error { return errors.ErrUnsupported }

func (*host) Read(string) ([]byte, error) { return nil, fs.ErrNotExist }
func (*host) Write(string, []byte) error  { return nil }
func (*host) Keep(...string) error        { return nil }
func (*host) Step() string                { return "" }
func (*host) End()                        {}

func (*host) Install(context.Context) error         { return nil }
func (*host) Abandon(context.Context) (bool, error) { return false, nil }
func (*host) CleanUp(context.Context) error         { return nil }
func (*host) Quarantine(context.Context) error      { return nil }
func (*host) Release(context.Context) error         { return nil }

func (*host) Undo(context.Context, configplan.Actions) error            { return nil }
func (*host) Inspect(context.Context, *wire.Revision) []configure.Drift { return nil }
func (*host) Running(context.Context, string) error                     { return nil }
func (*host) KubeletHealthy(context.Context) error                      { return nil }
func (*host) UnitLog(context.Context, string) string                    { return "" }
func (*host) Check(context.Context, []string) error                     { return nil }
func (*host) Loaded(string) bool                                        { return false }
