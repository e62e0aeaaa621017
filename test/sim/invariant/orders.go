package invariant

import (
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// history is what the rules of node configuration need to know of earlier writes.
type history struct {
	Truth

	// revisions are by name, and orders by ID.
	revisions map[string]fleet.Files
	orders    map[string]order
	// These are by pool. attempts counts its targets and retries, and largest is the most machines that it has had.
	attempts, largest map[string]int
	largestShare      map[share]int
}

// order holds the terms on which one was given.
type order struct {
	pool           string
	attempt, limit int
	// early says that the host had yet to report its join, and down that its Machine was not ready.
	early, down bool
}

func newHistory(truth Truth) *history {
	return &history{
		Truth: truth, revisions: map[string]fleet.Files{}, orders: map[string]order{}, attempts: map[string]int{}, largest: map[string]int{},
		largestShare: map[share]int{},
	}
}

func (h *history) note(change store.Change) error {
	if before, secret := sides[corev1.Secret](change); secret != nil && before.Name == "" {
		if content, err := revision.Decode(secret); err == nil {
			h.revisions[secret.Name] = fleet.FilesOf(content)
		}
	}

	if before, machine := sides[clusterv1.Machine](change); machine != nil && before.Name == "" {
		pool := PoolOf(machine)
		h.largest[pool] = max(h.largest[pool], len(store.All(h.Store, func(other *clusterv1.Machine) bool { return PoolOf(other) == pool })))

		share := shareOf(machine)
		h.largestShare[share] = max(h.largestShare[share], len(store.All(h.Store, func(other *clusterv1.Machine) bool { return shareOf(other) == share })))
	}

	if before, pool := sides[v1alpha1.NodeConfigPool](change); pool != nil {
		old, record := before.Spec.Rollout, pool.Spec.Rollout
		if old.Revision != record.Revision || old.Reboot != record.Reboot || old.Failure != nil && record.Failure == nil {
			h.attempts[pool.Name]++
		}

		for _, update := range record.Updates {
			h.noteOrder(update.Order.ID, update.MachineName, false, update.WasDown)
		}
	}

	if _, host := sides[v1alpha1.Host](change); host != nil && host.ConfigOrder().ID != "" {
		h.noteOrder(host.ConfigOrder().ID, host.Spec.Claim.MachineName, host.ClaimPhase() != v1alpha1.WorkBootstrapped, false)
	}

	return nil
}

func (h *history) noteOrder(id, machineName string, early, down bool) {
	if _, known := h.orders[id]; known {
		return
	}

	if machine := store.Get[clusterv1.Machine](h.Store, machineName); machine != nil {
		pool := PoolOf(machine)
		h.orders[id] = order{pool: pool, attempt: h.attempts[pool], limit: h.limit(pool), early: early, down: down}
	}
}

func (h *history) limit(name string) int {
	pool := store.Get[v1alpha1.NodeConfigPool](h.Store, name)
	if pool == nil || pool.Spec.MaxUnavailable == nil || strings.HasSuffix(name, v1alpha1.ControlPlanePool) {
		return 1
	}

	digits, percentage := strings.CutSuffix(pool.Spec.MaxUnavailable.String(), "%")

	limit, _ := strconv.Atoi(digits)
	if percentage {
		limit = int(math.Ceil(float64(limit*h.largest[name]) / 100))
	}

	return limit
}

// share is the machines that have one limit of the disruption budget between them.
type share struct {
	cluster      string
	controlPlane bool
}

func shareOf(machine *clusterv1.Machine) share {
	return share{machine.Spec.ClusterName, reconcile.IsControlPlane(machine)}
}

// PoolOf returns the name of a Machine's NodeConfigPool.
func PoolOf(machine *clusterv1.Machine) string {
	if reconcile.IsControlPlane(machine) {
		return machine.Spec.ClusterName + "-" + v1alpha1.ControlPlanePool
	}

	return machine.Labels[clusterv1.MachineDeploymentNameLabel]
}

// machineOn returns the Machine for which the host runs Kubernetes, or nil.
func (t Truth) machineOn(host *fleet.Host) *clusterv1.Machine {
	record := store.Get[v1alpha1.Host](t.Store, host.Name)
	if record == nil || record.Spec.Claim == nil || host.Install == nil || host.Install.ProviderID != record.Spec.Claim.ProviderID {
		return nil
	}

	return store.Get[clusterv1.Machine](t.Store, record.Spec.Claim.MachineName)
}

// stays reports whether the host is a node, and is to remain one.
func (t Truth) stays(host *fleet.Host) bool {
	machine := t.machineOn(host)

	return machine != nil && !reconcile.Deleting(machine) && counts(host.Install.Cluster) && !host.Install.Stopped
}
