package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/puppet"
)

const group = "null.test"

// defineKinds gives them no schema and no subresource, so that one write sets both spec and status.
func defineKinds(ctx context.Context, live client.Client) (err error) {
	for _, kind := range []string{"ControlPlane", "Bootstrap", "BootstrapTemplate", "Instance", "InstanceTemplate"} {
		plural := strings.ToLower(kind) + "s"

		err = errors.Join(err, live.Create(ctx, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group, Labels: map[string]string{clusterv1.GroupVersion.String(): "v1"}},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					},
				}},
			},
		}))
	}

	return err
}

func object(kind, name string) *unstructured.Unstructured {
	made := new(unstructured.Unstructured)
	made.SetAPIVersion(group + "/v1")
	made.SetKind(kind)
	made.SetNamespace(metav1.NamespaceDefault)
	made.SetName(name)

	return made
}

// addProvider answers each new Instance with one Node and one write, and each new Bootstrap with one write.
func addProvider(core manager.Manager, kubeconfig *corev1.Secret) error {
	config, err := workload.Config(kubeconfig)
	if err != nil {
		return err
	}

	cluster, err := workload.Dial(config)
	if err != nil {
		return err
	}

	provision := func(ctx context.Context, name string) (string, error) {
		providerID := "null://" + name
		_, err := cluster.CoreV1().Nodes().Create(ctx, puppet.ReadyNode(name, providerID, version), metav1.CreateOptions{})

		return fmt.Sprintf(`{"spec": {"providerID": %q}, "status": {"initialization": {"provisioned": true}}}`, providerID), client.IgnoreAlreadyExists(err)
	}

	return errors.Join(answer(core, "Instance", provision), answer(core, "Bootstrap", func(context.Context, string) (string, error) {
		return `{"status": {"dataSecretName": "none", "initialization": {"dataSecretCreated": true}}}`, nil
	}))
}

func answer(core manager.Manager, kind string, patchFor func(ctx context.Context, name string) (string, error)) error {
	onlyNew := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}

	return builder.ControllerManagedBy(core).For(object(kind, ""), builder.WithPredicates(onlyNew)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16}).
		Complete(ctrlreconcile.Func(func(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
			patch, err := patchFor(ctx, request.Name)
			if err == nil {
				err = core.GetClient().Patch(ctx, object(kind, request.Name), client.RawPatch(types.MergePatchType, []byte(patch)))
			}

			return ctrlreconcile.Result{}, err
		}))
}
