package access

import (
	"context"
	"encoding/json"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Viewer is somebody whom the API server knows.
type Viewer struct {
	guard *Guard
	user  authenticationv1.UserInfo
}

// Name is the user's.
func (v Viewer) Name() string { return v.user.Username }

// Listable returns, in order, the namespaces in which the viewer may list every one of the kinds.
func (v Viewer) Listable(ctx context.Context, kinds []client.Object, namespaces sets.Set[string]) ([]string, error) {
	everywhere, err := v.mayList(ctx, kinds, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}

	listable := []string{}

	for _, namespace := range sets.List(namespaces) {
		allowed := everywhere
		if !allowed {
			if allowed, err = v.mayList(ctx, kinds, namespace); err != nil {
				return nil, err
			}
		}

		if allowed {
			listable = append(listable, namespace)
		}
	}

	return listable, nil
}

// MayGet reports whether the viewer may read one object.
func (v Viewer) MayGet(ctx context.Context, kind client.Object, key client.ObjectKey) (bool, error) {
	return v.may(ctx, "get", kind, key)
}

func (v Viewer) mayList(ctx context.Context, kinds []client.Object, namespace string) (bool, error) {
	for _, kind := range kinds {
		if allowed, err := v.may(ctx, "list", kind, client.ObjectKey{Namespace: namespace}); !allowed {
			return false, err
		}
	}

	return true, nil
}

func (v Viewer) may(ctx context.Context, verb string, kind client.Object, key client.ObjectKey) (bool, error) {
	live := v.guard.live

	name, err := live.GroupVersionKindFor(kind)
	if err != nil {
		return false, err
	}

	mapping, err := live.RESTMapper().RESTMapping(name.GroupKind(), name.Version)
	if err != nil {
		return false, err
	}

	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: v.user.Username, UID: v.user.UID, Groups: v.user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: name.Group, Version: name.Version, Resource: mapping.Resource.Resource, Namespace: key.Namespace, Name: key.Name,
		},
	}}
	for extra, values := range v.user.Extra {
		review.Spec.Extra[extra] = authorizationv1.ExtraValue(values)
	}

	question, err := json.Marshal(review.Spec)
	if err != nil {
		return false, err
	}

	return v.guard.rights.recall(string(question), func() (bool, error) {
		err := live.Create(ctx, review)

		return err == nil && review.Status.Allowed, err
	})
}
