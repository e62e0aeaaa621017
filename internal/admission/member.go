package admission

import (
	"context"
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// lastMember refuses to delete a running cluster's control plane, or its only voter. A hook would
// keep the data, but the deletion could not be taken back, and from then on Cluster API would drain no worker.
type lastMember[P client.Object] struct {
	live client.Reader
}

func (lastMember[P]) ValidateCreate(context.Context, P) (admission.Warnings, error) { return nil, nil }

func (lastMember[P]) ValidateUpdate(context.Context, P, P) (admission.Warnings, error) {
	return nil, nil
}

func (l lastMember[P]) ValidateDelete(ctx context.Context, object P) (admission.Warnings, error) {
	return nil, checkDeletion(ctx, l.live, object)
}

// checkDeletion judges the deletion of a ControlPlane, a Machine or its infrastructure.
func checkDeletion(ctx context.Context, live client.Reader, object client.Object) error {
	_, isControlPlane := object.(*v1alpha1.ControlPlane)
	_, moved := object.GetAnnotations()[v1alpha1.MovedAnnotation]

	if moved || reconcile.Deleting(object) || !isControlPlane && !reconcile.IsControlPlane(object) {
		return nil
	}

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, live, object.GetNamespace(), reconcile.OwningCluster(object))
	if cluster == nil || reconcile.Deleting(cluster) {
		return err
	}

	voters, err := votersLostWith(ctx, live, cluster, object)
	if len(voters) == 0 {
		return err
	}

	var hosts v1alpha1.HostList

	err = live.List(ctx, &hosts, client.InNamespace(cluster.Namespace))
	if !slices.ContainsFunc(hosts.Items, func(host v1alpha1.Host) bool { return claimedByOneOf(voters, host.Spec.Claim) }) {
		return err
	}

	return fmt.Errorf("%s is the only control plane of %[2]s, and goes only with it; delete the Cluster %[2]s", object.GetName(), cluster.Name)
}

// votersLostWith returns the cluster's voters if none of them would outlast the object.
func votersLostWith(ctx context.Context, live client.Reader, cluster *clusterv1.Cluster, object client.Object) ([]v1alpha1.Member, error) {
	_, isControlPlane := object.(*v1alpha1.ControlPlane)

	name := reconcile.MachineName(object)
	if only, err := reconcile.OnlyStockMember(ctx, live, cluster, name); err != nil {
		return nil, err
	} else if only {
		return []v1alpha1.Member{{MachineName: name}}, nil
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, live, cluster)
	if controlPlane == nil || !controlPlane.Initialised() {
		return nil, err
	}

	voters := controlPlane.Voters()
	if isControlPlane && object.GetName() != controlPlane.Name || !isControlPlane && (len(voters) != 1 || !partOf(object, voters[0])) {
		return nil, nil
	}

	return voters, nil
}

// partOf reports whether an object is the member's Machine, or its infrastructure.
func partOf(object client.Object, member v1alpha1.Member) bool {
	if machine, isMachine := object.(*clusterv1.Machine); isMachine {
		return member.Is(machine)
	}

	return reconcile.MachineName(object) == member.MachineName
}

func claimedByOneOf(members []v1alpha1.Member, claim *v1alpha1.Claim) bool {
	return claim != nil && slices.ContainsFunc(members, func(member v1alpha1.Member) bool {
		return claim.MachineName == member.MachineName && (member.ProviderID == "" || providerid.Equal(claim.ProviderID, member.ProviderID))
	})
}
