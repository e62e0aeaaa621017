package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// commonFields are the same in every kind, and their own descriptions run to a page.
var commonFields = map[string][]string{
	"conditions": {"list of Condition", "[Kinds](../kinds.md) names them."},
	"metadata":   {"object", "The `labels` and `annotations` of what is made."},
}

type kind struct {
	name, apiVersion string
	schema           schema
}

func readKinds(folder string) (kinds []kind, err error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if len(paths) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no definitions", folder))
	}

	for _, path := range paths {
		var definition apiextensionsv1.CustomResourceDefinition

		content, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(content, &definition)
		}

		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}

		for _, version := range definition.Spec.Versions {
			if version.Storage {
				kinds = append(kinds, kind{definition.Spec.Names.Kind, definition.Spec.Group + "/" + version.Name, *version.Schema.OpenAPIV3Schema})
			}
		}
	}

	return kinds, nil
}

func (k kind) file() string { return strings.ToLower(k.name) + ".md" }

func (k kind) page() string {
	text := fmt.Sprintf("# %s\n\n`%s`. %s\n", k.name, k.apiVersion, prose(k.schema.Description))

	for _, part := range []string{"spec", "status"} {
		if fields, found := k.schema.Properties[part]; found {
			text += "\n## " + part + "\n\n" + describe(fields, false) + "\n" + table([]string{"Field", "Type", "Is"}, fieldRows("", fields))
		}
	}

	return text
}

// fieldRows returns a row for each field, and after it those of its own.
func fieldRows(prefix string, object schema) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]

		if row, common := commonFields[name]; common {
			rows = append(rows, append([]string{code(prefix + name)}, row...))

			continue
		}

		if field.Items != nil {
			field.Description = cmp.Or(field.Description, field.Items.Schema.Description)
		}

		rows = append(rows, []string{code(prefix + name), typeOf(field), describe(field, slices.Contains(object.Required, name))})

		if field.Items != nil {
			name, field = name+"[]", *field.Items.Schema
		}

		rows = append(rows, fieldRows(prefix+name+".", field)...)
	}

	return rows
}

func typeOf(field schema) string {
	switch {
	case field.XIntOrString:
		return "integer or string"
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return "map of " + typeOf(*field.AdditionalProperties.Schema)
	case field.Format == "date-time":
		return "time"
	default:
		return cmp.Or(field.Type, "any")
	}
}

func describe(field schema, required bool) string {
	sentences := []string{prose(field.Description)}
	add := func(format string, value string) { sentences = append(sentences, fmt.Sprintf(format, value)) }

	if required {
		sentences = append(sentences, "**Required.**")
	}

	if len(field.Enum) > 0 {
		values := make([]string, len(field.Enum))
		for i, value := range field.Enum {
			values[i] = literal(value)
		}

		add("One of %s.", strings.Join(values, ", "))
	}

	if field.Default != nil && string(field.Default.Raw) != "{}" {
		add("Default: %s.", literal(*field.Default))
	}

	if field.Minimum != nil {
		add("At least %s.", fmt.Sprintf("%.0f", *field.Minimum))
	}

	if field.Maximum != nil {
		add("At most %s.", fmt.Sprintf("%.0f", *field.Maximum))
	}

	if field.MaxItems != nil {
		add("Up to %s items.", fmt.Sprint(*field.MaxItems))
	}

	for _, rule := range field.XValidations {
		if rule.Message != "" {
			add("Rule: %s.", prose(rule.Message))
		}
	}

	return strings.TrimSpace(strings.Join(sentences, " "))
}

func literal(value apiextensionsv1.JSON) string { return code(strings.Trim(string(value.Raw), `"`)) }
