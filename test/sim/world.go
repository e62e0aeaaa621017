// Package sim runs Hostler's real controllers and agent logic against models of all else, on a virtual
// clock and from one seed, and tries to break them. docs/simulator.md describes it.
package sim

import (
	"io"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/sim/agents"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/manager"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// World is one run.
type World struct {
	*timeline.Loop

	Store   *store.Store
	Fleet   *fleet.Fleet
	AWS     *region.Region
	Vault   agents.Vault
	Weather Weather
	Pace    manager.Pace
	// OnAct is told of each act of an agent, after the invariants.
	OnAct func(fleet.Act)
	// OnCall is told of each call that takes effect in AWS, after the invariants.
	OnCall func(region.Act)
	// Boots says whether an instance that gets power for the first time ever runs its user data.
	Boots func(*region.Instance) bool
	// Reached counts what has happened, by name.
	Reached Tally

	server   *server
	agents   map[*fleet.Host]*agents.Agent
	operator store.Writer
	clusters []*Cluster
	// gone are the hosts that never come back.
	gone map[*fleet.Host]bool
	// storm ends the faults that are to pass by themselves.
	storm *timeline.Process
	// refusedUntil is by actor.
	refusedUntil map[string]time.Duration
	// reckless lets faults destroy a quorum.
	reckless bool
	// configuring adds node configuration to the faults.
	configuring bool
	// scaling adds autoscaling, and hosts of different sizes.
	scaling bool
	// renting adds machines on EC2.
	renting bool
	// fatalPoint, unless empty, is where the next host of an autoscaled pool dies.
	fatalPoint fleet.Point
	// unregistered has the time from which a Machine was seen to await its deadline, by its name.
	unregistered map[string]time.Duration
	// starved has the same for a Machine above its pool's minimum for which AWS has no capacity.
	starved map[string]time.Duration

	// lastWritten is nil if lastWriter is a call to AWS.
	lastWriter  string
	lastWritten client.Object
	lastWriteAt time.Duration
	// lastChange is the last act that changed a node or its configuration.
	lastChange   fleet.Act
	lastChangeAt time.Duration
}

// NewWorld returns a world with a running server, a bundle, and nothing else. The trace may be nil.
func NewWorld(seed uint64, trace io.Writer) *World {
	loop := timeline.New(seed, trace)
	w := &World{
		Loop: loop, Store: store.New(loop), Fleet: fleet.New(loop), AWS: region.New(loop), Reached: Tally{}, OnAct: func(fleet.Act) {},
		Vault:  agents.Vault{},
		Pace:   manager.Pace{Delay: 300 * time.Millisecond, PollLateness: 20 * time.Second},
		agents: map[*fleet.Host]*agents.Agent{}, gone: map[*fleet.Host]bool{}, storm: loop.NewProcess(), refusedUntil: map[string]time.Duration{},
	}
	w.operator = store.Writer{Store: w.Store, Actor: invariant.Operator}

	rules := invariant.All(invariant.Truth{Loop: loop, Store: w.Store, Fleet: w.Fleet, AWS: w.AWS})

	w.Store.Observe(func(change store.Change) {
		w.markClusters(change)
		w.noteLeaving(change)
		w.Fail(rules.CheckWrite(change))
		w.countWrite(change)
		w.countConfigWrite(change)
		w.countScalingWrite(change)
		w.countCloudWrite(change)
		w.afterWrite(change)
	})

	w.Fleet.Trouble, w.Fleet.OnWritten = w.trouble, w.mayCutPower
	w.Fleet.OnChange = func(cluster *fleet.Cluster) { w.server.core.WakeCluster(cluster.Name) }
	w.Fleet.OnStir = func(cluster *fleet.Cluster) { w.server.lookout.Notice(cluster) }
	w.Fleet.OnAct = func(act fleet.Act) {
		w.Fail(rules.CheckAct(act))
		w.countAct(act)
		w.countConfigAct(act)
		w.noteAct(act)
		w.OnAct(act)
	}

	w.OnCall, w.Boots = func(region.Act) {}, w.mayBoot
	w.AWS.Fate, w.AWS.Lag, w.AWS.OnState = w.callFate, w.someLag, w.followInstance
	w.AWS.OnAct = func(act region.Act) {
		w.Fail(rules.CheckCall(act))
		w.countCall(act)
		w.OnCall(act)
		w.afterCall()
	}

	store.Create(w.operator, fixture.Bundle())
	w.StartServer(func(string) time.Duration { return 0 })

	return w
}

// markClusters tells the fleet which init counts, and whose quorum no longer does.
func (w *World) markClusters(change store.Change) {
	for _, cluster := range w.Fleet.Clusters {
		switch object := change.After.(type) {
		case *v1alpha1.ControlPlane:
			if commits(object, cluster) && !cluster.Committed && !cluster.Replaced && w.lastTry(cluster) {
				cluster.Commit()
			}
		case *clusterv1.Cluster:
			cluster.Ending = cluster.Ending || object.Name == cluster.Name && reconcile.Deleting(object)
		}
	}
}

func commits(controlPlane *v1alpha1.ControlPlane, cluster *fleet.Cluster) bool {
	if cluster.Rebuild == "" {
		return controlPlane.Initialised() && controlPlane.Spec.Init.ProviderID == cluster.Founder
	}

	rebuild := controlPlane.Rebuilding()

	return rebuild != nil && rebuild.ID == cluster.Rebuild && rebuild.Stage == v1alpha1.RebuildTidying && !controlPlane.Supersedes(cluster.Founder)
}

// lastTry is false for an init that failed, and that its machine has run again.
func (w *World) lastTry(cluster *fleet.Cluster) bool {
	later := w.Fleet.Clusters[slices.Index(w.Fleet.Clusters, cluster)+1:]

	return !slices.ContainsFunc(later, func(other *fleet.Cluster) bool { return other.Founder == cluster.Founder })
}

// HostOf returns the host that a Machine's claim is on, or nil.
func (w *World) HostOf(machine *clusterv1.Machine) *fleet.Host {
	for _, host := range store.All[v1alpha1.Host](w.Store) {
		if host.Spec.Claim != nil && host.Spec.Claim.MachineName == machine.Name {
			return w.Fleet.Host(host.Name)
		}
	}

	return nil
}

// Agent returns a host's agent.
func (w *World) Agent(host *fleet.Host) *agents.Agent { return w.agents[host] }

// Record returns a host's Host, or nil.
func (w *World) Record(host *fleet.Host) *v1alpha1.Host {
	return store.Get[v1alpha1.Host](w.Store, host.Name)
}

// MachineOn returns the Machine that holds a host, or nil.
func (w *World) MachineOn(host *fleet.Host) *clusterv1.Machine {
	if record := w.Record(host); record != nil && record.Spec.Claim != nil {
		return store.Get[clusterv1.Machine](w.Store, record.Spec.Claim.MachineName)
	}

	return nil
}
