// Package sweep terminates instances that this installation launched for a machine, and that no machine has.
//
// It is the backstop for a request that landed after it was given up, and for a finalizer that somebody removed.
// An instance goes only when two listings, a minute apart, have shown it, and the API server had no machine for it after either.
package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	period = time.Minute
	// linger is how long an account is still swept after the last object that named it has gone.
	linger = 3 * cloud.Lag
)

// Controller makes one sweep at a time, over all accounts.
type Controller struct {
	reconcile.Environment

	Accounts *cloud.Accounts

	places map[place]*ground
}

// place is an account and a region.
type place struct{ account, region string }

// ground is what is known of one place.
type ground struct {
	account *cloud.Account
	// named is when an object last named it.
	named time.Time
	// strays has the time of the first listing that showed each.
	strays map[string]time.Time
	warned sets.Set[string]
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "ec2-sweep" }

// Watches implements reconcile.Controller. Once woken, it goes on by the clock for as long as there is an account.
func (*Controller) Watches() []reconcile.Watch {
	all := func(context.Context, client.Object) reconcile.Requests { return reconcile.Request("", "all") }

	return []reconcile.Watch{
		reconcile.OnAny(&v1alpha1.EC2Cluster{}, all, reconcile.ChangesOf(func(*v1alpha1.EC2Cluster) bool { return true })),
		reconcile.OnAny(&v1alpha1.EC2MachineTemplate{}, all, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.EC2Machine{}, all, reconcile.ChangesOf(func(machine *v1alpha1.EC2Machine) bool { return machine.Spec.ID != "" })),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, _ ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	named, err := c.findPlaces(ctx)
	if err != nil || !named && len(c.places) == 0 {
		return reconcile.Finish(0, err)
	}

	order := func(a, b place) int { return strings.Compare(a.account+a.region, b.account+b.region) }

	// The objects in an account say what is wrong with it, and one that fails must not delay the others.
	for _, where := range slices.SortedFunc(maps.Keys(c.places), order) {
		if err := c.sweep(ctx, c.places[where]); err != nil && !reconcile.IsStale(err) && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot sweep", "account", where.account, "region", where.region)
		}
	}

	return reconcile.Finish(period, nil)
}

func (c *Controller) sweep(ctx context.Context, ground *ground) error {
	listing, err := ground.account.List(ctx, cloud.Settled)
	if err != nil {
		return err
	}

	strays, err := c.straysIn(ctx, c.Client, listing, ground)
	if err == nil && len(strays) > 0 {
		// A launch is stored before it is sent, so a read that follows the listing cannot miss its machine.
		strays, err = c.straysIn(ctx, c.Live, listing, ground)
	}

	if err != nil {
		return err
	}

	if len(strays) > 0 {
		// What has no machine here may have been moved there.
		if successor, err := installation.SuccessorNote.Read(ctx, c.Live); err != nil || successor.URL != "" {
			return err
		}
	}

	earlier := ground.strays
	ground.strays = map[string]time.Time{}

	for _, id := range strays {
		first, seen := earlier[id]
		if !seen {
			first = listing.At
		}

		if listing.At.Sub(first) < period {
			ground.strays[id] = first

			continue
		}

		log.FromContext(ctx).Info("Terminating an instance that belongs to no machine", "instance", id, "region", ground.account.Region)

		_, failure := ground.account.Terminate(ctx, id)
		err = errors.Join(err, failure)
	}

	return err
}

func (c *Controller) straysIn(ctx context.Context, reader client.Reader, listing *cloud.Listing, ground *ground) (strays []string, err error) {
	var (
		machines v1alpha1.EC2MachineList
		clusters clusterv1.ClusterList
	)

	if err := errors.Join(reader.List(ctx, &machines, client.UnsafeDisableDeepCopy),
		reader.List(ctx, &clusters, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}

	// spared has instances' IDs, launches' IDs and clusters' names, which cannot be taken for each other.
	spared := sets.New[string]()

	for i := range machines.Items {
		switch spec := machines.Items[i].Spec; {
		case spec.InstanceID != "":
			spared.Insert(spec.InstanceID)
		case spec.Launch != nil:
			spared.Insert(spec.Launch.ID)
		}
	}

	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; reconcile.Paused(cluster, cluster) {
			spared.Insert(client.ObjectKeyFromObject(cluster).String())
		}
	}

	for _, id := range slices.Sorted(maps.Keys(listing.Instances)) {
		switch tags := listing.Instances[id].Tags; {
		case tags[cloud.InstallationTag] != c.Accounts.Installation || tags[cloud.MachineIDTag] == "" || listing.Instances[id].Ended():
		case spared.HasAny(id, tags[cloud.LaunchTag], tags[cloud.ClusterTag]):
		case tags[cloud.EpochTag] == strconv.FormatInt(c.Accounts.Epoch, 10):
			strays = append(strays, id)
		case !ground.warned.Has(id):
			// A server that was restored from a backup does not know the machines that came after that. They may be in use.
			ground.warned.Insert(id)
			log.FromContext(ctx).Info("An instance from before the server was restored or moved belongs to no machine. It is left alone",
				"instance", id, "region", ground.account.Region, "cluster", tags[cloud.ClusterTag])
		}
	}

	return strays, nil
}
