package capi

import (
	"cmp"
	"context"
	"errors"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/api/runtime/catalog"
	hooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	runtimeserver "sigs.k8s.io/cluster-api/exp/runtime/server"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/components"
	"hostler.dev/hostler/internal/upgrade"
)

const registerEvery, quietTries = 5 * time.Second, 12

// ErrNoExtension is why a core in another process would replace machines that are meant to be upgraded in place.
var ErrNoExtension = errors.New("an upgrade in place needs Cluster API's gates RuntimeSDK and InPlaceUpdates, and `hostler server --in-place-hooks`")

// ServeExtension answers the calls of a core in another process, on a server that is running already.
func ServeExtension(ctx context.Context, running webhook.Server, live client.Reader) error {
	known := catalog.New()
	if err := hooksv1.AddToCatalog(known); err != nil {
		return err
	}

	extension, err := runtimeserver.New(runtimeserver.Options{Catalog: known})
	if err != nil {
		return err
	}

	hooks := upgrade.Hooks{Live: live}
	extension.Server = started{running}

	return errors.Join(
		extension.AddExtensionHandler(runtimeserver.ExtensionHandler{
			Name: "can-update-machine-set", Hook: hooksv1.CanUpdateMachineSet, HandlerFunc: hooks.CanUpdateMachineSet,
		}),
		extension.AddExtensionHandler(runtimeserver.ExtensionHandler{
			Name: "update-machine", Hook: hooksv1.UpdateMachine, HandlerFunc: hooks.UpdateMachine,
		}),
		extension.Start(ctx),
	)
}

// started leaves an extension's Start only its routes to add.
type started struct{ webhook.Server }

func (started) Start(context.Context) error { return nil }

// RegisterExtension tells core where to call. It tries until ctx ends, since clusterctl starts core at the same moment.
func RegisterExtension(ctx context.Context, live client.Client, route admissionv1.WebhookClientConfig) {
	for tries := 1; ; tries++ {
		err := register(ctx, live, route)
		if err == nil {
			return
		}

		if tries == quietTries {
			log.FromContext(ctx).Error(err, "No pool can be upgraded in place until Cluster API runs with the gates RuntimeSDK and InPlaceUpdates")
		}

		select {
		case <-ctx.Done():
			return
		case <-time.After(registerEvery):
		}
	}
}

// register has the registration go with the webhooks' configuration, and so with the components.
func register(ctx context.Context, live client.Client, route admissionv1.WebhookClientConfig) error {
	var owner admissionv1.ValidatingWebhookConfiguration
	if err := live.Get(ctx, client.ObjectKey{Name: components.Name}, &owner); err != nil {
		return err
	}

	wanted := &runtimev1.ExtensionConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: runtimev1.GroupVersion.String(), Kind: "ExtensionConfig"},
		ObjectMeta: metav1.ObjectMeta{Name: components.Name},
		Spec:       runtimev1.ExtensionConfigSpec{ClientConfig: runtimev1.ClientConfig{URL: ptr.Deref(route.URL, ""), CABundle: route.CABundle}},
	}
	if service := route.Service; service != nil {
		wanted.Spec.ClientConfig.Service = runtimev1.ServiceReference{Namespace: service.Namespace, Name: service.Name}
	}

	if err := controllerutil.SetOwnerReference(&owner, wanted, live.Scheme()); err != nil {
		return err
	}

	// Unlike a POST, this can be allowed for one name alone.
	return live.Patch(ctx, wanted, client.Apply, client.FieldOwner(components.Name), client.ForceOwnership) //nolint:staticcheck // It has no apply type.
}

// CheckExtension says why core would not call the extension for a namespace. Its operator may have narrowed it to some.
func CheckExtension(ctx context.Context, live client.Reader, name string) error {
	registered, err := reconcile.Find[runtimev1.ExtensionConfig](ctx, live, "", components.Name)
	if err != nil {
		return err
	}

	if registered == nil || !meta.IsStatusConditionTrue(registered.Status.Conditions, runtimev1.ExtensionConfigDiscoveredCondition) {
		return errors.New("an upgrade in place needs Cluster API to have found Hostler's hooks; see `kubectl describe extensionconfig hostler`")
	}

	var namespace corev1.Namespace

	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(registered.Spec.NamespaceSelector, &metav1.LabelSelector{}))
	if err = errors.Join(err, live.Get(ctx, client.ObjectKey{Name: name}, &namespace)); err == nil && !selector.Matches(labels.Set(namespace.Labels)) {
		return errors.New("an upgrade in place needs this namespace to match the namespaceSelector of the ExtensionConfig hostler")
	}

	return err
}
