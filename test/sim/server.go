package sim

import (
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/controlplane"
	"hostler.dev/hostler/internal/ec2/site"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/controllers"
	"hostler.dev/hostler/internal/upgrade"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/test/sim/agents"
	"hostler.dev/hostler/test/sim/core"
	"hostler.dev/hostler/test/sim/lookout"
	"hostler.dev/hostler/test/sim/manager"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// emptyVault is for the controller of snapshots, which only removes files. Their content is in the World's Vault.
var emptyVault = &vault.Vault{Folder: "no-such-folder"}

// server is one process of hostler server. Nothing in it outlives that.
type server struct {
	process *timeline.Process
	cache   *store.Cache
	manager *manager.Manager
	gateway *agents.Gateway
	core    *core.Core
	lookout *lookout.Lookout
}

// StartServer starts a server, unless one runs. Its cache of each kind begins so far behind.
func (w *World) StartServer(behind func(kind string) time.Duration) {
	if w.ServerRuns() {
		return
	}

	w.Logf("server", "starts")

	process := w.NewProcess()
	cache := store.NewCache(w.Store, process)
	hooks := upgrade.Hooks{Live: store.Live{Link: &store.Link{Store: w.Store, Actor: core.UpdateActor, Fate: w.fate}}}

	w.server = &server{
		process: process, cache: cache,
		manager: &manager.Manager{Loop: w.Loop, Process: process, Cache: cache, Pace: &w.Pace, Logged: w.Reached.add},
		core:    &core.Core{Loop: w.Loop, Process: process, Store: w.Store, Fleet: w.Fleet, Hooks: hooks},
		lookout: &lookout.Lookout{Loop: w.Loop, Process: process, Fleet: w.Fleet},
		gateway: &agents.Gateway{
			ID: fmt.Sprint("gateway-", w.Store.Revision()), Loop: w.Loop, Process: process,
			API: store.Writer{Store: w.Store, Actor: "gateway"}, Cache: cache, Fate: w.fate, Vault: w.Vault,
		},
	}

	options := controllers.Options{Epoch: epoch, Dial: w.Fleet.Dial, Survey: w.server.lookout, AWS: w.newAccounts(), Vault: emptyVault}

	// Each controller gets a link of its own, so that the trace can say who wrote.
	for index := range controllers.All(reconcile.Environment{}, options) {
		link := &store.Link{Store: w.Store, Fate: w.fate}
		environment := reconcile.Environment{Client: store.Client{Cache: cache, Link: link}, Live: store.Live{Link: link}, Clock: w.Loop, Random: w.Dice}
		controller := controllers.All(environment, options)[index]

		if members, restores := controller.(*controlplane.Controller); restores {
			members.Verify = w.Vault.Verify
		}

		// The network is not modelled, and provision stands in for its controller.
		if _, network := controller.(*site.Controller); !network {
			link.Actor = controller.Name()
			w.server.manager.Add(controller)
		}
	}

	w.server.core.Start()
	w.server.gateway.Start()
	cache.Start(behind)

	for _, host := range w.Fleet.Hosts {
		w.agents[host].Redial()
	}
}

// ServerRuns reports whether there is a server.
func (w *World) ServerRuns() bool { return w.server != nil && w.server.process.Alive() }

// KillServer kills the controllers, Cluster API and the gateway. Writes that are on their way may still land.
func (w *World) KillServer() {
	w.Logf("fault", "the server dies")
	w.server.process.Kill()
}

// StallCache holds back the events of a kind.
func (w *World) StallCache(kind client.Object, duration time.Duration, relist bool) {
	w.Logf("fault", "the cache of %T stalls for %s (events dropped: %t)", kind, duration.Round(time.Millisecond), relist)
	w.server.cache.Stall(kind, duration, relist)
}

// FreezeViews holds back what the autoscaler sees of the workload clusters.
func (w *World) FreezeViews(duration time.Duration) {
	w.Logf("fault", "the autoscaler's views stand still for %s", duration.Round(time.Millisecond))
	w.server.lookout.Freeze(duration)
}

func (w *World) gateway() *agents.Gateway {
	if !w.ServerRuns() {
		return nil
	}

	return w.server.gateway
}
