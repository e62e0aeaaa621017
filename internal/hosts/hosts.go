// Package hosts is the infrastructure provider for people's own machines. Package claim ties a
// HostMachine to a Host, inventory frees Hosts, site reports on a HostCluster, and fit says which
// host suits which machine.
package hosts

import (
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"hostler.dev/hostler/internal/hosts/claim"
	"hostler.dev/hostler/internal/hosts/inventory"
	"hostler.dev/hostler/internal/hosts/site"
	"hostler.dev/hostler/internal/reconcile"
)

// Register adds the provider's controllers to a manager.
func Register(controllers manager.Manager, environment reconcile.Environment) error {
	return errors.Join(
		(&claim.Controller{Environment: environment}).Register(controllers),
		(&inventory.Controller{Environment: environment}).Register(controllers),
		(&site.Controller{Environment: environment}).Register(controllers),
	)
}
