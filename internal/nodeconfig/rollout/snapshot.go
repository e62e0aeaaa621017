package rollout

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// Snapshot is what one pass knows. But for the settings, its objects are shared with the cache and must not be changed.
type Snapshot struct {
	Now      time.Time
	Settings *v1alpha1.NodeConfigPool
	Pool     *revision.Pool
	// PinMissing says that the pinned revision is none of the pool's.
	PinMissing bool
	// ControlPlane is set for that pool only.
	ControlPlane *v1alpha1.ControlPlane
	Budget       disruption.Budget
	// Members are in the order of their hosts' names.
	Members []Member
}

// Member is a machine of the pool, with the host that it holds.
type Member struct {
	Machine *clusterv1.Machine
	Host    *v1alpha1.Host
}

func (c *Controller) observe(ctx context.Context, settings *v1alpha1.NodeConfigPool, pool *revision.Pool) (s *Snapshot, err error) {
	s = &Snapshot{Now: c.Clock.Now(), Settings: settings, Pool: pool}

	if pinned := settings.Spec.PinnedRevision; pinned != "" {
		stored, err := reconcile.Confirm[v1alpha1.NodeConfigRevision](ctx, c.Client, c.Live, settings.Namespace, pinned)
		if err != nil {
			return nil, err
		}

		s.PinMissing = stored == nil || stored.Spec.PoolName != settings.Name
	}

	if pool.Deployment == nil {
		if s.ControlPlane, err = reconcile.ControlPlaneOf(ctx, c.Client, pool.Cluster); err != nil {
			return nil, err
		}
	}

	if s.Budget, err = disruption.Observe(ctx, c.Client, pool.Cluster); err != nil {
		return nil, err
	}

	var hosts v1alpha1.HostList

	err = c.Client.List(ctx, &hosts, client.InNamespace(settings.Namespace), client.UnsafeDisableDeepCopy,
		client.MatchingFields{reconcile.HostsByCluster: pool.Cluster.Name})

	machines := s.machines()

	for i := range hosts.Items {
		host := &hosts.Items[i]
		if member := (Member{Machine: machines[host.Spec.Claim.MachineName], Host: host}); member.belongs() {
			s.Members = append(s.Members, member)
		}
	}

	slices.SortFunc(s.Members, func(a, b Member) int { return strings.Compare(a.Host.Name, b.Host.Name) })

	return s, err
}

// machines returns the pool's by name, with a host or without.
func (s *Snapshot) machines() map[string]*clusterv1.Machine {
	machines := map[string]*clusterv1.Machine{}

	for _, machine := range s.Budget.Machines {
		if revision.PoolName(machine) == s.Pool.Name {
			machines[machine.Name] = machine
		}
	}

	return machines
}

// memberOf returns the member that an update is for, if it is still one.
func (s *Snapshot) memberOf(update v1alpha1.NodeUpdate) (Member, bool) {
	index, found := slices.BinarySearchFunc(s.Members, update.HostName, func(member Member, name string) int {
		return strings.Compare(member.Host.Name, name)
	})
	if !found || s.Members[index].Host.Spec.Claim.ID != update.ClaimID {
		return Member{}, false
	}

	return s.Members[index], true
}

// limit is how many nodes may be updated at once.
func (s *Snapshot) limit() int {
	if s.Pool.Deployment == nil {
		return 1
	}

	// The schema admits no value that fails here.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(s.Settings.Spec.MaxUnavailable, intstr.FromInt32(1))), len(s.Members), true)

	return max(limit, 1)
}

// resting reports whether the user wants nothing begun.
func (s *Snapshot) resting() bool { return s.Settings.Spec.Paused || reconcile.Deleting(s.Settings) }

func (m Member) belongs() bool {
	if m.Machine == nil || m.Host == nil || m.Host.Spec.Claim == nil {
		return false
	}

	claim := m.Host.Spec.Claim

	// A new host gets its first order before Cluster API has copied the provider ID, so that one assignment has all that it needs.
	arriving := m.Machine.Spec.ProviderID == "" && m.Host.Status.Work == nil && m.Machine.Spec.InfrastructureRef.Name == claim.Holder.Name

	return !claim.Release && !claim.Quarantine && (arriving || providerid.Equal(m.Machine.Spec.ProviderID, claim.ProviderID))
}

// joined goes by the Machine's label for a host that has not reported since a move.
func (m Member) joined() bool {
	return m.Host.ClaimPhase() == v1alpha1.WorkBootstrapped ||
		m.Host.Status.Facts.Architecture == "" && m.Machine != nil && metav1.HasLabel(m.Machine.ObjectMeta, v1alpha1.JoinedLabel)
}

func (m Member) connected() bool { return m.Host.Status.Connection != nil }
func (m Member) leaving() bool   { return reconcile.Deleting(m.Machine) }
func (m Member) down() bool      { return disruption.Down(m.Machine) }

// answer returns what the agent says of an order. It is empty until the agent has taken that up.
func (m Member) answer(order v1alpha1.ConfigOrder) v1alpha1.ConfigReport {
	if report := m.Host.ConfigReport(); report.OrderID == order.ID {
		return report
	}

	return v1alpha1.ConfigReport{}
}

// outdated reports whether the member's last order does not lead to the target, or has come to nothing.
func (m Member) outdated(record *v1alpha1.Rollout) bool {
	order := m.Host.ConfigOrder()
	answer := m.answer(order)

	return !aims(order, record) || answer.Needs != v1alpha1.PermitNothing || answer.Failure != "" && ended(answer)
}

func aims(order v1alpha1.ConfigOrder, record *v1alpha1.Rollout) bool {
	return order.Revision == record.Revision && (record.Reboot == "" || order.Reboot == record.Reboot)
}

func ended(answer v1alpha1.ConfigReport) bool {
	return answer.State == v1alpha1.ConfigDone || answer.State == v1alpha1.ConfigDegraded
}
