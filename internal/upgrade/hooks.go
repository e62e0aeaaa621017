package upgrade

import (
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// askAgainSeconds is how often Cluster API asks about a Machine that it has handed over.
const askAgainSeconds = 3

// Hooks answer Cluster API's calls for updates in place. They only read: the Controller does the work.
type Hooks struct {
	Live client.Reader
}

// CanUpdateMachineSet takes on a change of the version, and no other.
func (Hooks) CanUpdateMachineSet(_ context.Context, request *hooksv1.CanUpdateMachineSetRequest, response *hooksv1.CanUpdateMachineSetResponse) {
	response.Status = hooksv1.ResponseStatusSuccess

	desired := &request.Desired.MachineSet
	if machine := desired.Spec.Template.Spec; ours(machine) && versions.InPlace(desired, machine.InfrastructureRef) {
		response.MachineSetPatch = hooksv1.Patch{
			PatchType: hooksv1.JSONMergePatchType, Patch: fmt.Appendf(nil, `{"spec":{"template":{"spec":{"version":%q}}}}`, machine.Version),
		}
	}
}

// ours leaves out the pools of other bootstrap providers, about which a core that Hostler shares asks too.
func ours(machine clusterv1.MachineSpec) bool {
	return reconcile.RefersTo(machine.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapTemplateKind)
}

// UpdateMachine is done when the node has its Machine's version, and is back in service.
func (h Hooks) UpdateMachine(ctx context.Context, request *hooksv1.UpdateMachineRequest, response *hooksv1.UpdateMachineResponse) {
	node, err := h.nodeOf(ctx, &request.Desired.Machine)
	response.Status = hooksv1.ResponseStatusSuccess

	switch {
	case err != nil:
		response.Status, response.Message = hooksv1.ResponseStatusFailure, err.Error()
	case !node.serves() || node.committed() || node.asked().Order != "":
		response.RetryAfterSeconds = askAgainSeconds
		response.Message = "see the condition " + v1alpha1.UpgradedCondition + " of its Cluster"
	}
}

// nodeOf goes by the Node's name, which is that of its Host. The request has no status.
func (h Hooks) nodeOf(ctx context.Context, desired *clusterv1.Machine) (Node, error) {
	machine, err := reconcile.Find[clusterv1.Machine](ctx, h.Live, desired.Namespace, desired.Name)
	if machine == nil {
		return Node{}, err
	}

	host, err := reconcile.Find[v1alpha1.Host](ctx, h.Live, machine.Namespace, machine.Status.NodeRef.Name)

	return Node{machine, host}, err
}
