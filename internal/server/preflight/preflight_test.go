package preflight

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hostler.dev/hostler/internal/server/components"
	"hostler.dev/hostler/test/fixture"
)

const clusters, hosts = "clusters.cluster.x-k8s.io", "hosts.hostler.dev"

// scene is a cluster on which the components with core were applied.
type scene struct {
	kinds     map[string]*apiextensionsv1.CustomResourceDefinition
	forbidden []string
	withCore  bool
}

func (s *scene) besideUpstream() {
	s.kinds[clusters].Labels[clusterv1.ProviderNameLabel], s.withCore = "cluster-api", false
}

func (s *scene) hostSpec() map[string]apiextensionsv1.JSONSchemaProps {
	return s.kinds[hosts].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
}

func (s *scene) check(ctx context.Context) error {
	var objects []client.Object
	for _, kind := range s.kinds {
		objects = append(objects, kind)
	}

	review := func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
		asked, _ := object.(*authorizationv1.SelfSubjectAccessReview)
		asked.Status.Allowed = !slices.Contains(s.forbidden, asked.Spec.ResourceAttributes.Verb+" "+asked.Spec.ResourceAttributes.Resource)

		return nil
	}

	return Check(ctx, interceptor.NewClient(fixture.API(objects...), interceptor.Funcs{Create: review}), s.withCore)
}

func TestWhatKeepsTheServerFromRunningIsNamed(t *testing.T) {
	objects, err := components.Objects(components.Settings{WithCore: true})
	require.NoError(t, err)

	for _, test := range []struct {
		name, cause string
		change      func(*scene)
	}{
		{"with core", "", func(*scene) {}},
		{"beside upstream", "", (*scene).besideUpstream},
		{"a later build's fields", "", func(s *scene) { s.hostSpec()["later"] = apiextensionsv1.JSONSchemaProps{} }},
		{"rights", "may not delete secrets, update leases.coordination.k8s.io;", func(s *scene) {
			s.forbidden = []string{"delete secrets", "update leases"}
		}},
		{"no Cluster API", "it has no Cluster API", func(s *scene) { delete(s.kinds, clusters) }},
		{"an old contract", "has the contract v1beta1", func(s *scene) { s.besideUpstream(); s.kinds[clusters].Spec.Versions[0].Name = "v1beta1" }},
		{"two cores", "leave that flag out", func(s *scene) { s.besideUpstream(); s.withCore = true }},
		{"no core", "pass --with-core", func(s *scene) { s.withCore = false }},
		{"a missing kind", "lacks the CustomResourceDefinitions " + hosts, func(s *scene) { delete(s.kinds, hosts) }},
		{"an earlier build's fields", hosts + " lack fields", func(s *scene) { delete(s.hostSpec()["claim"].Properties, "release") }},
	} {
		t.Run(test.name, func(t *testing.T) {
			scene := &scene{kinds: map[string]*apiextensionsv1.CustomResourceDefinition{}, withCore: true}

			for _, object := range objects {
				if kind, is := object.(*apiextensionsv1.CustomResourceDefinition); is {
					scene.kinds[kind.Name] = kind.DeepCopy()
				}
			}

			if test.change(scene); test.cause == "" {
				assert.NoError(t, scene.check(t.Context()))
			} else {
				assert.ErrorContains(t, scene.check(t.Context()), test.cause)
			}
		})
	}
}
