package config_test

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/config"
)

var subscript = regexp.MustCompile(`\[[^]]*]`)

// The API server takes a column whose path leads nowhere, and leaves it empty.
func TestEveryKindHasColumnsThatShowItsOwnFields(t *testing.T) {
	paths, err := fs.Glob(config.Manifests, "crd/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)

	for _, path := range paths {
		var (
			definition apiextensionsv1.CustomResourceDefinition
			telling    int
		)

		content, err := config.Manifests.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(content, &definition))

		version := definition.Spec.Versions[0]

		for _, column := range version.AdditionalPrinterColumns {
			if !strings.HasPrefix(column.JSONPath, ".metadata.") {
				assert.True(t, leadsToField(*version.Schema.OpenAPIV3Schema, column.JSONPath), "%s: %s", path, column.JSONPath)

				telling++
			}
		}

		assert.GreaterOrEqual(t, telling, 2, path)
	}
}

func leadsToField(schema apiextensionsv1.JSONSchemaProps, path string) (found bool) {
	for name := range strings.SplitSeq(subscript.ReplaceAllString(path[1:], ""), ".") {
		if schema.Items != nil {
			schema = *schema.Items.Schema
		}

		if schema.AdditionalProperties != nil {
			schema = *schema.AdditionalProperties.Schema
		} else if schema, found = schema.Properties[name]; !found {
			return false
		}
	}

	return true
}
