// Package nodeconfig takes NodeConfigs to hosts. It has three controllers, which meet in API objects:
// publish merges fragments into revisions, rollout orders them node by node, and mirror shows the outcome on the Nodes.
package nodeconfig

import (
	"hostler.dev/hostler/internal/nodeconfig/mirror"
	"hostler.dev/hostler/internal/nodeconfig/publish"
	"hostler.dev/hostler/internal/nodeconfig/rollout"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// Controllers returns them.
func Controllers(environment reconcile.Environment, dial workload.Dialer) []reconcile.Controller {
	return []reconcile.Controller{
		&publish.Controller{Environment: environment},
		&rollout.Controller{Environment: environment, Dial: dial},
		&mirror.Controller{Environment: environment, Dial: dial},
	}
}
