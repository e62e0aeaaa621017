package definitions

import (
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Covers reports whether a stored definition keeps every field of another. That of a later build does, so replicas can be replaced one by one.
func Covers(stored, wanted *apiextensionsv1.CustomResourceDefinition) bool {
	version := wanted.Spec.Versions[0]
	schema, err := apihelpers.GetSchemaForVersion(stored, version.Name)

	return err == nil && schema != nil && covers(schema.OpenAPIV3Schema, version.Schema.OpenAPIV3Schema)
}

func covers(stored, wanted *apiextensionsv1.JSONSchemaProps) bool {
	if stored == nil {
		return wanted == nil
	}

	for name, field := range wanted.Properties {
		if counterpart, found := stored.Properties[name]; !found || !covers(&counterpart, &field) {
			return false
		}
	}

	return wanted.Items == nil || stored.Items != nil && covers(stored.Items.Schema, wanted.Items.Schema)
}
