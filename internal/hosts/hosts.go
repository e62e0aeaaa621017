// Package hosts is the infrastructure provider for people's own machines. Package claim ties a
// HostMachine to a Host, inventory frees Hosts, maintenance lends them out, site reports on a HostCluster, and capacity on a HostMachineTemplate.
package hosts

import (
	"hostler.dev/hostler/internal/hosts/capacity"
	"hostler.dev/hostler/internal/hosts/claim"
	"hostler.dev/hostler/internal/hosts/inventory"
	"hostler.dev/hostler/internal/hosts/maintenance"
	"hostler.dev/hostler/internal/hosts/site"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// Controllers returns the provider's controllers.
func Controllers(environment reconcile.Environment, dial workload.Dialer) []reconcile.Controller {
	return []reconcile.Controller{
		&capacity.Controller{Environment: environment},
		&claim.Controller{Environment: environment},
		&inventory.Controller{Environment: environment, Dial: dial},
		&maintenance.Controller{Environment: environment, Dial: dial},
		&site.Controller{Environment: environment},
	}
}
