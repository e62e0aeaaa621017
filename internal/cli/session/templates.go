package session

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// DeleteTemplates deletes those that commands made for some of a cluster's pools. The garbage
// collector would come too late for a new pool of the same name, and only when the Cluster goes.
func (s *Session) DeleteTemplates(ctx context.Context, cluster string, pools client.ListOption) error {
	for _, list := range []client.ObjectList{&v1alpha1.HostMachineTemplateList{}, &v1alpha1.NodeBootstrapTemplateList{}} {
		if err := s.List(ctx, list, append(reconcile.InCluster(s.Namespace, cluster), pools)...); err != nil {
			return err
		}

		err := meta.EachListItem(list, func(item runtime.Object) error {
			template, _ := item.(client.Object)

			return reconcile.Delete(ctx, s, template)
		})
		if err != nil {
			return err
		}
	}

	return nil
}
