package claim

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/reconcile"
)

// Snapshot is what one pass knows. Applying an action brings it up to date.
type Snapshot struct {
	HostMachine *v1alpha1.HostMachine
	// Machine and Cluster are nil if missing. For a HostMachine that is being deleted, that is certain.
	Machine *clusterv1.Machine
	Cluster *clusterv1.Cluster
	// Host has the name that the intent gives. Unless it holds the claim, it was read past the cache.
	Host    *v1alpha1.Host
	Setting fit.Setting
	// Market is empty once the machine has a host.
	Market Market
}

// Market is what a machine chooses from. All of it may be stale, which can only make for a worse choice.
type Market struct {
	// Free hosts have no claim. They are shared with the cache, and must not be changed.
	Free []*v1alpha1.Host
	// Spoken holds the IDs of the hosts that other machines are about to claim.
	Spoken sets.Set[string]
	// Spread counts by failure domain the hosts that the machine should keep away from: the cluster's, or the control plane's.
	Spread map[string]int
	// Preferences are by the hosts' names.
	Preferences map[string]Preference
	// Reserved are the needs of the cluster's control plane machines that have no host yet.
	Reserved []fit.Need
	// ControlPlanePending is true while the control plane has yet to say what it needs.
	ControlPlanePending bool
}

// Holds reports whether the host carries the machine's claim.
func (s *Snapshot) Holds() bool {
	intent := s.HostMachine.Spec.Claim

	return s.sameHost() && s.Host.Spec.Claim != nil && s.Host.Spec.Claim.ID == intent.ID
}

// CanLand reports whether the host is still at the version on which the claim may be written.
func (s *Snapshot) CanLand() bool {
	return s.sameHost() && s.Host.Spec.Claim == nil && s.Host.ResourceVersion == s.HostMachine.Spec.Claim.HostResourceVersion
}

func (s *Snapshot) sameHost() bool {
	intent := s.HostMachine.Spec.Claim

	return intent != nil && s.Host != nil && s.Host.Spec.ID == intent.HostID
}

func (c *Controller) observe(ctx context.Context, request ctrlreconcile.Request) (*Snapshot, error) {
	hostMachine, err := reconcile.Find[v1alpha1.HostMachine](ctx, c.Client, request.Namespace, request.Name)
	if hostMachine == nil {
		return nil, err
	}

	snapshot := &Snapshot{HostMachine: hostMachine}

	snapshot.Machine, err = reconcile.MachineOf(ctx, c.Client, hostMachine, v1alpha1.HostMachineKind)
	if err == nil && snapshot.Machine == nil {
		snapshot.Machine, err = reconcile.MachineOf(ctx, c.Live, hostMachine, v1alpha1.HostMachineKind)
	}

	if err != nil {
		return nil, err
	}

	snapshot.Cluster, err = reconcile.Confirm[clusterv1.Cluster](ctx, c.Client, c.Live, request.Namespace, reconcile.ClusterName(hostMachine))
	if err != nil {
		return nil, err
	}

	if err := c.observeHost(ctx, snapshot); err != nil || snapshot.Cluster == nil {
		return snapshot, err
	}

	if snapshot.Setting, err = fit.Observe(ctx, c.Environment, snapshot.Cluster); err != nil {
		return nil, err
	}

	if hostMachine.Spec.ProviderID == "" && snapshot.Machine != nil {
		err = c.observeMarket(ctx, snapshot)
	}

	return snapshot, err
}

// observeHost believes a cache that shows the claim, and never one that does not.
func (c *Controller) observeHost(ctx context.Context, snapshot *Snapshot) (err error) {
	intent := snapshot.HostMachine.Spec.Claim
	if intent == nil {
		return nil
	}

	snapshot.Host, err = reconcile.Find[v1alpha1.Host](ctx, c.Client, snapshot.HostMachine.Namespace, intent.HostName)
	if err == nil && !snapshot.Holds() {
		snapshot.Host, err = reconcile.Find[v1alpha1.Host](ctx, c.Live, snapshot.HostMachine.Namespace, intent.HostName)
	}

	return err
}

func (c *Controller) observeMarket(ctx context.Context, snapshot *Snapshot) error {
	var (
		free, taken v1alpha1.HostList
		unplaced    v1alpha1.HostMachineList
	)

	list := func(list client.ObjectList, index, key string) error {
		return c.Client.List(ctx, list, client.InNamespace(snapshot.Cluster.Namespace),
			client.MatchingFields{index: key}, client.UnsafeDisableDeepCopy)
	}

	err := errors.Join(
		list(&free, reconcile.HostsByClaim, reconcile.Unclaimed),
		list(&taken, reconcile.HostsByCluster, snapshot.Cluster.Name),
		list(&unplaced, reconcile.HostMachinesByClaim, reconcile.Unclaimed),
	)
	if err != nil {
		return err
	}

	market := &snapshot.Market
	market.Spoken, market.Spread = sets.New[string](), map[string]int{}

	for i := range free.Items {
		market.Free = append(market.Free, &free.Items[i])
	}

	for i := range taken.Items {
		market.Spread[taken.Items[i].Labels[snapshot.Setting.FailureDomainLabel]]++
	}

	for i := range unplaced.Items {
		if other := &unplaced.Items[i]; other.Spec.Claim != nil && other.Name != snapshot.HostMachine.Name {
			market.Spoken.Insert(other.Spec.Claim.HostID)
		}
	}

	if len(market.Free) > 0 {
		market.Preferences, err = c.observePreferences(ctx, snapshot.Machine)
	}

	if err != nil || reconcile.IsControlPlane(snapshot.Machine) {
		return err
	}

	return c.observeControlPlane(ctx, snapshot)
}

// observeControlPlane finds what a worker must leave alone: with all hosts taken by workers, a cluster never starts.
func (c *Controller) observeControlPlane(ctx context.Context, snapshot *Snapshot) error {
	cluster, market := snapshot.Cluster, &snapshot.Market

	var members v1alpha1.HostMachineList

	options := append(reconcile.InCluster(cluster.Namespace, cluster.Name), client.HasLabels{clusterv1.MachineControlPlaneLabel})
	if err := c.Client.List(ctx, &members, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return err
	}

	members.Items = slices.DeleteFunc(members.Items, func(member v1alpha1.HostMachine) bool { return reconcile.Deleting(&member) })

	for i := range members.Items {
		member := &members.Items[i]
		if member.Spec.ProviderID != "" {
			continue
		}

		machine, err := reconcile.MachineOf(ctx, c.Client, member, v1alpha1.HostMachineKind)
		if err != nil {
			return err
		}

		if machine == nil {
			// Until its Machine appears, it is taken to need the worker's version.
			machine = &clusterv1.Machine{ObjectMeta: member.ObjectMeta, Spec: clusterv1.MachineSpec{Version: snapshot.Machine.Spec.Version}}
		}

		if need, err := snapshot.Setting.NeedOf(member, machine); err == nil {
			market.Reserved = append(market.Reserved, need)
		}
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Client, cluster)
	expected := controlPlane == nil || !controlPlane.Initialised() &&
		reconcile.RefersTo(controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef, v1alpha1.HostMachineTemplateKind)
	replicas := 1

	if controlPlane != nil {
		replicas = int(ptr.Deref(controlPlane.Spec.Replicas, 1))
	}

	market.ControlPlanePending = len(members.Items) < replicas && expected && reconcile.RefersTo(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)

	return err
}
