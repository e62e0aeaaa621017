package invariant

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// initOnce lets a machine that was chosen and given up still run init, since an order may be of any age. Its cluster must never serve.
func initOnce(truth Truth) Invariant {
	// chosen holds the names and provider IDs of the machines that a record has named before its commit.
	chosen := map[string]bool{}
	// seeds holds the names of those that a rebuild has named.
	seeds := map[string]bool{}

	onWrite := func(change store.Change) error {
		if before, controlPlane := sides[v1alpha1.ControlPlane](change); controlPlane != nil {
			if rebuild := controlPlane.Rebuilding(); rebuild != nil {
				seeds[rebuild.Seed] = true
			}

			switch record := controlPlane.Spec.Init; {
			case before.Initialised() && (record == nil || *record != *before.Spec.Init):
				return fmt.Errorf("the committed init of %s is changed", controlPlane.Name)
			case record != nil:
				chosen[record.MachineName], chosen[record.ProviderID] = true, true
			}
		}

		if _, secret := sides[corev1.Secret](change); secret != nil && secret.Labels[v1alpha1.PurposeLabel] == v1alpha1.PurposeBootstrap {
			var order wire.Bootstrap

			machine, err := reconcile.ControllerName(secret, v1alpha1.NodeBootstrapKind), proto.Unmarshal(secret.Data[v1alpha1.ValueKey], &order)
			if err != nil || order.GetAction() == wire.Bootstrap_ACTION_INIT && !chosen[machine] ||
				order.GetAction() == wire.Bootstrap_ACTION_RESTORE && !seeds[machine] {
				return fmt.Errorf("%s is offered init, and was never chosen for it", machine)
			}
		}

		return nil
	}

	return Invariant{Name: "init happens once", OnWrite: onWrite, OnAct: func(act fleet.Act) error {
		switch {
		case act.Cluster == nil:
			return nil
		case act.Deed == fleet.Inits && !chosen[act.Cluster.Founder]:
			return fmt.Errorf("%s runs init, and was never chosen for it", act.Host.Name)
		case act.Deed == fleet.Joins && !act.Cluster.Committed:
			return fmt.Errorf("%s joins a cluster whose init was never committed", act.Host.Name)
		}

		for _, other := range truth.Fleet.Clusters {
			if other != act.Cluster && other.Name == act.Cluster.Name && other.Committed && act.Cluster.Committed {
				return fmt.Errorf("two inits of %s are committed", other.Name)
			}
		}

		return nil
	}}
}
