package sim

import (
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Rented is the pool of a fixed size on EC2.
const Rented = "rented"

// epoch is the installation's. It is never restored from a backup.
const epoch = 1

// newAccounts returns what the controllers of one server process share. Its only dialer is the model's.
func (w *World) newAccounts() *cloud.Accounts {
	return &cloud.Accounts{Clock: w.Loop, Options: cloud.Options{
		Dial: w.AWS.Dial, Namespaces: []string{store.Namespace}, Installation: invariant.Installation, Epoch: epoch,
		Gateway: installation.Address{URL: "https://hostler.test:7443", Pin: "sha256//none"},
	}}
}

// Rent does what `hostler pool add --instance-types --replicas` does.
func (c *Cluster) Rent(replicas int32) {
	c.rented = []string{Rented}
	c.add(blueprint.Pool{Name: Rented, Replicas: replicas, Instances: c.instances()})
}

func (c *Cluster) instances() blueprint.Instances {
	instances := blueprint.Instances{Types: []string{region.Large, region.Small}, Spot: c.world.renting && c.world.Chance(0.5)}
	if c.Endpoint != OnAWS {
		instances.Place = blueprint.Place{Region: region.Name, Subnets: region.Subnets()}
	}

	return instances
}

// rentingPlan moves some clusters to AWS as a whole. The others need few hosts of their own to try their instances beside.
func (w *World) rentingPlan(plan Plan) Plan {
	plan.Workers = min(plan.Workers, 1)

	if w.Chance(0.35) {
		plan.Endpoint, plan.ControlPlanes = OnAWS, min(plan.ControlPlanes, 3)
	} else {
		plan.ControlPlanes = timeline.Pick(w.Dice, 1, 1, min(plan.ControlPlanes, 3))
	}

	return plan
}

// provision stands for the controller of the EC2Cluster, once that has made the network and the balancer.
func (c *Cluster) provision() {
	api, balancer := store.Writer{Store: c.world.Store, Actor: "ec2-cluster"}, c.Name+".elb.test"

	if site := store.Get[v1alpha1.EC2Cluster](api.Store, c.Name); site != nil {
		store.Edit(api, site, func(site *v1alpha1.EC2Cluster) {
			site.Spec.Record = &v1alpha1.EC2Record{ID: "site-" + c.Name, Account: region.Account, ClusterTag: c.Name}
			site.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: balancer, Port: 6443}
			site.Status.EC2Layout = v1alpha1.EC2Layout{VPCID: region.VPC, SubnetIDs: region.Subnets(), TargetGroupARN: balancer}
			site.Status.Initialization.Provisioned = true

			for _, zone := range region.Zones() {
				site.Status.FailureDomains = append(site.Status.FailureDomains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
			}
		})
	}
}

// followInstance has a host's power follow its instance's.
func (w *World) followInstance(instance *region.Instance) {
	switch host := instance.Host; {
	case host != nil && instance.State != types.InstanceStateNamePending:
		w.gone[host] = !instance.Running()
		w.restore(host)
	case host == nil && instance.Running() && instance.UserData != "" && !instance.Disturbed && w.Boots(instance):
		host = w.Fleet.AddHost()
		host.Name, host.CPUs, instance.Host = instance.ID, region.CPUs(instance.Type), host

		w.agents[host] = w.newAgent(host)
		w.agents[host].RunUserData(instance.UserData)
	}
}

// restore gives a host power, unless it is gone.
func (w *World) restore(host *fleet.Host) { host.SetPower(!w.gone[host]) }

// InstanceOf returns the instance that a Machine's EC2Machine names, or nil.
func (w *World) InstanceOf(machine *clusterv1.Machine) *region.Instance {
	if own := store.Get[v1alpha1.EC2Machine](w.Store, machine.Name); own != nil {
		return w.AWS.Instance(own.Spec.InstanceID)
	}

	return nil
}

// LiveInstances returns those of this installation that are not terminated, or about to be.
func (w *World) LiveInstances() (live []*region.Instance) {
	for _, instance := range w.AWS.Instances {
		if instance.Live() && instance.Tags[cloud.InstallationTag] == invariant.Installation {
			live = append(live, instance)
		}
	}

	return live
}

// PlantInstance starts an instance that an installation has launched for a machine which this one does not have.
func (w *World) PlantInstance(installation string) *region.Instance {
	return w.AWS.Plant(cloud.Tags{
		cloud.InstallationTag: installation, cloud.EpochTag: strconv.Itoa(epoch), cloud.ClusterTag: store.Namespace + "/a",
		cloud.MachineIDTag: "planted", cloud.LaunchTag: "planted", cloud.NameTag: "a machine of " + installation,
	})
}
