package admission

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// nodeConfigs refuses a fragment that is wrong by itself. Of what depends on other objects it only warns, since they may come in any order.
type nodeConfigs struct {
	live client.Reader
}

func (n nodeConfigs) ValidateCreate(ctx context.Context, config *v1alpha1.NodeConfig) (admission.Warnings, error) {
	return n.ValidateUpdate(ctx, nil, config)
}

func (n nodeConfigs) ValidateUpdate(ctx context.Context, before, after *v1alpha1.NodeConfig) (admission.Warnings, error) {
	if before != nil && equality.Semantic.DeepEqual(before.Spec, after.Spec) {
		return nil, nil
	}

	faults := check[*v1alpha1.NodeConfig](func(context.Context, *v1alpha1.NodeConfig, *v1alpha1.NodeConfig) field.ErrorList {
		return revision.Validate(after.Spec)
	})
	if _, err := faults.ValidateUpdate(ctx, before, after); err != nil {
		return nil, err
	}

	warnings, err := n.warnings(ctx, after)
	if err != nil {
		warnings = append(warnings, "The NodeConfig could not be compared with the rest of its cluster: "+err.Error())
	}

	return warnings, nil
}

func (nodeConfigs) ValidateDelete(context.Context, *v1alpha1.NodeConfig) (admission.Warnings, error) {
	return nil, nil
}

func (n nodeConfigs) warnings(ctx context.Context, config *v1alpha1.NodeConfig) (warnings admission.Warnings, err error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, n.live, config.Namespace, config.Spec.ClusterName)
	if err != nil {
		return nil, err
	}

	if cluster == nil {
		return admission.Warnings{revision.Clusterless(config)}, nil
	}

	pools, err := revision.Pools(ctx, n.live, cluster)
	if err != nil {
		return nil, err
	}

	if unmatched := revision.Unmatched(config, pools); unmatched != "" {
		warnings = append(warnings, unmatched)
	}

	var stored v1alpha1.NodeConfigList
	if err := n.live.List(ctx, &stored, client.InNamespace(config.Namespace)); err != nil {
		return warnings, err
	}

	configs := append(slices.DeleteFunc(stored.Items, func(other v1alpha1.NodeConfig) bool { return other.Name == config.Name }), *config)

	for _, pool := range slices.DeleteFunc(pools, func(pool revision.Pool) bool { return !pool.Takes(config) }) {
		// Secrets are left unread, or whoever may try a NodeConfig could learn which there are.
		fragments, err := pool.Fragments(configs)
		if err == nil {
			_, err = revision.Render(fragments, nil)
		}

		if err != nil {
			warnings = append(warnings, fmt.Sprintf("The pool %s gets no new revision: %v.", pool.Short, err))
		}
	}

	return warnings, nil
}
