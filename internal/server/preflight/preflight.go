// Package preflight says, before the server changes anything, why it could not run on an existing cluster.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/components"
	"hostler.dev/hostler/internal/server/definitions"
)

const (
	remedy    = "apply what `hostler server components` prints"
	askAtOnce = 8
)

// Check looks at the server's rights, at Cluster API, and at Hostler's kinds.
func Check(ctx context.Context, live client.Client, withCore bool) error {
	everywhere, err := lacking(ctx, live, "", components.ClusterRights(withCore))
	if err != nil {
		return err
	}

	own, err := lacking(ctx, live, v1alpha1.SystemNamespace, components.OwnRights())
	if err != nil {
		return err
	}

	if missing := append(everywhere, own...); len(missing) > 0 {
		return fmt.Errorf("this credential may not %s; %s, and use its ServiceAccount", reconcile.Names(missing), remedy)
	}

	if err := checkCore(ctx, live, withCore); err != nil {
		return err
	}

	return checkKinds(ctx, live, withCore)
}

// lacking asks about each right singly, since only RBAC could list them.
func lacking(ctx context.Context, live client.Client, namespace string, rules []rbacv1.PolicyRule) ([]string, error) {
	var rights []rbacv1.PolicyRule

	for _, rule := range rules {
		rights = append(rights, validation.BreakdownRule(rule)...)
	}

	refused := make([]string, len(rights))

	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(askAtOnce)

	for i, right := range rights {
		asking.Go(func() error {
			resource, subresource, _ := strings.Cut(right.Resources[0], "/")
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: namespace, Verb: right.Verbs[0], Group: right.APIGroups[0], Resource: resource, Subresource: subresource,
					Name: strings.Join(right.ResourceNames, ""),
				},
			}}

			err := live.Create(ctx, review)
			if !review.Status.Allowed {
				refused[i] = right.Verbs[0] + " " + strings.TrimSuffix(right.Resources[0]+"."+right.APIGroups[0], ".")
			}

			return err
		})
	}

	err := asking.Wait()

	return slices.DeleteFunc(refused, func(right string) bool { return right == "" }), err
}

func checkCore(ctx context.Context, live client.Reader, withCore bool) error {
	kind, err := reconcile.Find[apiextensionsv1.CustomResourceDefinition](ctx, live, "", "clusters."+clusterv1.GroupVersion.Group)

	switch {
	case err != nil:
		return err
	case kind == nil:
		return errors.New("it has no Cluster API; install that with `clusterctl init`, or apply what `hostler server components --with-core` prints")
	}

	stored, err := apihelpers.GetCRDStorageVersion(kind)
	ours := kind.Labels[clusterv1.ProviderNameLabel] == components.Provider

	switch {
	case err != nil:
		return err
	case stored != clusterv1.GroupVersion.Version:
		return fmt.Errorf("its Cluster API has the contract %s, and Hostler speaks %s, as Cluster API 1.14 does", stored, clusterv1.GroupVersion.Version)
	case withCore && !ours:
		return errors.New("it has a Cluster API of its own, whose controllers would fight those of --with-core; leave that flag out")
	case ours && !withCore:
		return errors.New("its Cluster API came with Hostler's components, so nothing else runs its controllers; pass --with-core")
	default:
		return nil
	}
}

// checkKinds refuses those of another build too, since the API server would drop the fields that they lack.
func checkKinds(ctx context.Context, live client.Reader, withCore bool) error {
	kinds, err := definitions.All(withCore)
	if err != nil {
		return err
	}

	var missing, other []string

	for _, wanted := range kinds {
		switch stored, err := reconcile.Find[apiextensionsv1.CustomResourceDefinition](ctx, live, "", wanted.Name); {
		case err != nil:
			return err
		case stored == nil:
			missing = append(missing, wanted.Name)
		case !definitions.Covers(stored, wanted):
			other = append(other, wanted.Name)
		}
	}

	switch {
	case len(missing) > 0:
		return fmt.Errorf("it lacks the CustomResourceDefinitions %s; %s", reconcile.Names(missing), remedy)
	case len(other) > 0:
		return fmt.Errorf("its CustomResourceDefinitions %s lack fields that this build has; %s", reconcile.Names(other), remedy)
	default:
		return nil
	}
}
