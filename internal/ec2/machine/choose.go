package machine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// choiceLife is longer than a cache is usually behind.
const choiceLife = time.Minute

// choices are the latest that were made, so that machines which start together spread out. Without them a choice is only worse.
type choices struct {
	mutex  sync.Mutex
	latest map[types.UID]choice
}

type choice struct {
	pool       string
	zone, wish string
	// since is when its machine was made, and at is when it was made itself.
	since, at time.Time
}

// choose returns the best offer that AWS has not just refused.
func (c *Controller) choose(ctx context.Context, s *Snapshot, found *placement.Placement) (*v1alpha1.Launch, error) {
	bundled, bundleErr := c.withBundles(ctx, s, found)
	wishes, wishErr := c.wishesOf(ctx, s.Machine)
	siblings, err := c.siblingsOf(ctx, s)

	if err := cmp.Or(bundleErr, errors.Join(wishErr, err)); err != nil {
		return nil, err
	}

	c.choices.mutex.Lock()
	defer c.choices.mutex.Unlock()

	market := Market{Placement: bundled, Kind: s.Own.Spec.Market, Zone: s.Machine.Spec.FailureDomain, Spread: reconcile.IsControlPlane(s.Machine)}

	for _, other := range c.choices.over(siblings, s) {
		market.Zones = append(market.Zones, other.zone)
		wishes = slices.DeleteFunc(wishes, func(wish string) bool { return wish == other.wish })
	}

	var wish string
	if len(wishes) > 0 {
		wish, market.Wish = wishes[0], scaling.ParseWish(wishes[0])
	}

	offers := market.Offers()
	if len(offers) == 0 {
		return nil, cloud.Faultf("NoSubnet", "None of the subnets is in the Machine's failure domain, %s.", market.Zone)
	}

	for _, offer := range offers {
		if s.account.Shortage(offerOf(offer)) == nil {
			offer.Wish = wish
			c.choices.latest[s.Own.UID] = choice{pool: poolOf(s.Own), zone: offer.Zone, wish: wish, since: s.Own.CreationTimestamp.Time, at: s.Now}

			return offer, nil
		}
	}

	delete(c.choices.latest, s.Own.UID)

	return nil, waiting{reconcile.Waitf(v1alpha1.NoCapacityReason, "AWS has no capacity for any of the instance types in any zone, "+
		"and is asked again in a few minutes. %v", s.account.Shortage(offerOf(offers[0])))}
}

// over adds the latest choices of a machine's pool to those that the cache shows, and returns them by the age of their machines.
func (c *choices) over(cached map[types.UID]choice, s *Snapshot) []choice {
	if c.latest == nil {
		c.latest = map[types.UID]choice{}
	}

	maps.DeleteFunc(c.latest, func(_ types.UID, made choice) bool { return s.Now.Sub(made.at) > choiceLife })

	for id, made := range c.latest {
		if _, known := cached[id]; !known && made.pool == poolOf(s.Own) {
			cached[id] = made
		}
	}

	maps.DeleteFunc(cached, func(id types.UID, made choice) bool { return id == s.Own.UID || made.zone == "" })

	return slices.SortedFunc(maps.Values(cached), func(a, b choice) int { return cmp.Or(a.since.Compare(b.since), strings.Compare(a.zone, b.zone)) })
}

func poolOf(own *v1alpha1.EC2Machine) string {
	return own.Namespace + "/" + reconcile.ClusterName(own) + "/" + own.Labels[clusterv1.MachineDeploymentNameLabel]
}

// siblingsOf has an empty choice for a machine that is on its way out, and none for one that has yet to choose.
func (c *Controller) siblingsOf(ctx context.Context, s *Snapshot) (map[types.UID]choice, error) {
	var all v1alpha1.EC2MachineList

	err := c.Client.List(ctx, &all, append(reconcile.InCluster(s.Own.Namespace, s.Cluster.Name), client.UnsafeDisableDeepCopy)...)
	siblings := map[types.UID]choice{}

	for i := range all.Items {
		other := &all.Items[i]
		if other.Spec.Launch == nil || poolOf(other) != poolOf(s.Own) {
			continue
		}

		leaving := reconcile.Deleting(other) || reconcile.WaitOf(other.Status.Conditions, v1alpha1.ReadyCondition).Reason == v1alpha1.InstanceLostReason

		// A member keeps its instance until its successor has joined.
		if reconcile.IsControlPlane(other) {
			machine, readErr := reconcile.MachineOf(ctx, c.Client, other, v1alpha1.EC2MachineKind)
			leaving, err = leaving || machine != nil && (reconcile.Deleting(machine) || reconcile.Condemned(machine)), errors.Join(err, readErr)
		}

		if siblings[other.UID] = (choice{}); !leaving {
			siblings[other.UID] = choice{zone: other.Spec.Launch.Zone, wish: other.Spec.Launch.Wish, since: other.CreationTimestamp.Time}
		}
	}

	return siblings, err
}

// wishesOf reads an autoscaled pool past the cache, which may show the Machine before the write that caused it.
func (c *Controller) wishesOf(ctx context.Context, machine *clusterv1.Machine) ([]string, error) {
	name := machine.Labels[clusterv1.MachineDeploymentNameLabel]

	pool, err := reconcile.Find[clusterv1.MachineDeployment](ctx, c.Client, machine.Namespace, name)
	if err == nil && (pool == nil || scaling.OptsIn(pool)) {
		pool, err = reconcile.Find[clusterv1.MachineDeployment](ctx, c.Live, machine.Namespace, name)
	}

	if pool == nil {
		return nil, err
	}

	record, _ := scaling.RecordOf(pool)

	return record.Hosts, nil
}

// withBundles leaves out the types for whose architecture the server has nothing to install.
func (c *Controller) withBundles(ctx context.Context, s *Snapshot, found *placement.Placement) (*placement.Placement, error) {
	bundled, version := *found, s.Machine.Spec.Version
	bundled.Types = nil

	for _, shape := range found.Types {
		bundle, err := reconcile.Find[v1alpha1.Bundle](ctx, c.Client, v1alpha1.SystemNamespace, v1alpha1.BundleName(version, shape.Architecture))
		if err != nil {
			return nil, err
		}

		if bundle != nil {
			bundled.Types = append(bundled.Types, shape)
		}
	}

	if len(bundled.Types) == 0 {
		return nil, waiting{reconcile.Waitf("MissingBundle", "Run `hostler bundle build --version %s --arch %s`.", version, found.Types[0].Architecture)}
	}

	return &bundled, nil
}
