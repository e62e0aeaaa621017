package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/reconcile"
)

// findPlaces brings the places up to date, and reports whether any object names one. A machine's credentials come
// last and so count, since they are known to work for instances.
func (c *Controller) findPlaces(ctx context.Context) (bool, error) {
	accesses, err := c.accesses(ctx)
	if err != nil {
		return false, err
	}

	if c.places == nil {
		c.places = map[place]*ground{}
	}

	now := c.Clock.Now()

	for _, access := range accesses {
		// Its object says why it does not work.
		if account, _ := c.Accounts.Open(ctx, c.Live, access); account != nil {
			where := place{account.ID, string(account.Region)}
			if c.places[where] == nil {
				c.places[where] = &ground{warned: sets.New[string]()}
			}

			c.places[where].account, c.places[where].named = account, now
		}
	}

	maps.DeleteFunc(c.places, func(_ place, ground *ground) bool { return now.Sub(ground.named) > linger })

	return len(accesses) > 0, nil
}

func (c *Controller) accesses(ctx context.Context) (accesses []cloud.Access, err error) {
	var (
		sites     v1alpha1.EC2ClusterList
		templates v1alpha1.EC2MachineTemplateList
		machines  v1alpha1.EC2MachineList
	)

	for _, list := range []client.ObjectList{&sites, &templates, &machines} {
		err = errors.Join(err, c.Client.List(ctx, list, client.UnsafeDisableDeepCopy))
	}

	add := func(access cloud.Access) {
		if access.Region != "" && !slices.Contains(accesses, access) {
			accesses = append(accesses, access)
		}
	}

	for i := range templates.Items {
		request, readErr := placement.OfTemplate(ctx, c.Client, &templates.Items[i])
		err = errors.Join(err, readErr)

		add(request.Access())
	}

	for i := range sites.Items {
		add(placement.AccessOf(&sites.Items[i]))
	}

	for i := range machines.Items {
		if machine := &machines.Items[i]; machine.Spec.Launch != nil {
			cluster, clusterErr := reconcile.Find[clusterv1.Cluster](ctx, c.Client, machine.Namespace, reconcile.ClusterName(machine))
			site, siteErr := placement.SiteOf(ctx, c.Client, cluster)
			err = errors.Join(err, clusterErr, siteErr)

			add(placement.AccessOfLaunch(machine, site))
		}
	}

	return accesses, err
}
