package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// shortFor is how long a wish that AWS could not grant is not made again.
const shortFor = 5 * time.Minute

// Cloud is what an EC2 pool can launch. It has no free hosts: a Host is made up for each instance that it wishes for.
type Cloud struct {
	Region v1alpha1.AWSRegion
	Spot   bool
	Zones  []string
	// Types are in the user's order, and have a bundle.
	Types []v1alpha1.InstanceType
}

// Failure returns why a machine on EC2 will not become a Node soon. It is done for any other.
func Failure(machine *clusterv1.Machine) reconcile.Wait {
	wait := reconcile.WaitOf(machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition)
	reasons := []string{v1alpha1.NoCapacityReason, v1alpha1.LaunchRefusedReason, v1alpha1.InstanceLostReason}

	if machine.Status.NodeRef.IsDefined() || !slices.Contains(reasons, wait.Reason) {
		return reconcile.Wait{}
	}

	return wait
}

// Failure returns that of the first of the pool's machines that has one.
func (p *Pool) Failure() reconcile.Wait {
	if p.Cloud != nil {
		for _, machine := range p.Machines {
			if failure := Failure(machine.Machine); !failure.Done() && !reconcile.Deleting(machine) {
				return failure
			}
		}
	}

	return reconcile.Wait{}
}

// wished returns the host that a name in the pool's record stands for. It is nil once a machine has launched for it.
func (p *Pool) wished(name string, now time.Time) *v1alpha1.Host {
	wish := scaling.ParseWish(name)
	index := slices.IndexFunc(p.Cloud.Types, func(shape v1alpha1.InstanceType) bool { return shape.Name == wish.InstanceType })
	granted := func(machine *Machine) bool { return machine.Launch != nil && machine.Launch.Wish == name }

	if index < 0 || !slices.Contains(p.Cloud.Zones, wish.Zone) || slices.ContainsFunc(p.Machines, granted) {
		return nil
	}

	return nodeshape.Instance(name, &v1alpha1.Launch{InstanceType: p.Cloud.Types[index], Region: p.Cloud.Region, Zone: wish.Zone, Spot: p.spot(now)})
}

// spot expects what the latest launch got, for a while. Pods that select the other market would have the pool grow for them again and again.
func (p *Pool) spot(now time.Time) bool {
	spot, latest := p.Cloud.Spot, now.Add(-shortFor)

	for _, machine := range p.Machines {
		if launch := machine.Launch; p.Cloud.Spot && launch != nil && launch.At.After(latest) {
			spot, latest = launch.Spot, launch.At.Time
		}
	}

	return spot
}

// wish returns the next host of a type in a zone that is not spoken for.
func (d *decision) wish(pool *Pool, wish *scaling.Wish) *v1alpha1.Host {
	for {
		if wish.Number++; !d.taken.Has(wish.String()) {
			if host := pool.wished(wish.String(), d.Now); host != nil {
				return host
			}
		}
	}
}

// cloudOptions has one for each type in each zone. It leaves out what a machine has lately wished for and not got,
// or pods that need that very thing would have the pool grow by something else again and again.
func (d *decision) cloudOptions(pool *Pool) (options []*option) {
	for order, shape := range pool.Cloud.Types {
		for _, zone := range pool.Cloud.Zones {
			short := slices.ContainsFunc(pool.Machines, func(machine *Machine) bool {
				launch := machine.Launch
				if launch == nil || !d.Now.Before(launch.At.Add(shortFor)) {
					return false
				}

				d.wakeAt(launch.At.Add(shortFor))
				wish := scaling.ParseWish(launch.Wish)

				return wish.Zone == zone && (launch.Zone != zone || wish.InstanceType == shape.Name && launch.InstanceType.Name != shape.Name)
			})

			if !short {
				options = append(options, &option{
					pool: pool, order: order, wish: &scaling.Wish{Pool: pool.Name, InstanceType: shape.Name, Zone: zone}, repelled: map[int]bool{},
				})
			}
		}
	}

	return options
}

// crowd counts the pool's machines, and those that it is to get, in an option's zone. It is zero for own hosts.
func (d *decision) crowd(o *option) (count int) {
	if o.wish == nil {
		return 0
	}

	for _, machine := range o.pool.Machines {
		if machine.Host != nil && machine.Host.Labels[corev1.LabelTopologyZone] == o.wish.Zone {
			count++
		}
	}

	for _, name := range d.Growth[o.pool].Hosts {
		if scaling.ParseWish(name).Zone == o.wish.Zone {
			count++
		}
	}

	return count
}

// cloudOffers returns what the machines of a pool that is not steered are expected to launch.
func (d *decision) cloudOffers(pool *Pool, count int) (hosts []*v1alpha1.Host) {
	if len(pool.Cloud.Types) == 0 || len(pool.Cloud.Zones) == 0 || !pool.Failure().Done() {
		return nil
	}

	wish := scaling.Wish{Pool: pool.Name, InstanceType: pool.Cloud.Types[0].Name}

	for i := range count {
		wish.Zone = pool.Cloud.Zones[i%len(pool.Cloud.Zones)]
		hosts = append(hosts, d.wish(pool, &wish))
	}

	return hosts
}
