package main

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/config"
)

const schemaName = "schemas"

// bound is the limit that a schema sets for one field.
type bound struct {
	path string
	size int
	// refusal is how the API names it, with a %d for the size.
	refusal string
	// spec returns one in which only this field is set.
	spec func(size int) string
}

func (b bound) namedIn(refusal *metav1.Status) bool {
	return refusal != nil && refusal.Details != nil && slices.ContainsFunc(refusal.Details.Causes, func(cause metav1.StatusCause) bool {
		return cause.Field == b.path && strings.Contains(cause.Message, fmt.Sprintf(b.refusal, b.size))
	})
}

// trySchemas asks the API about each bounded field of each spec. The filler may break other rules, so only an objection to its size counts.
// Far past is only ten times the limit, since Kubernetes takes quadratic time over the faults of the items.
func (j *judge) trySchemas(ctx context.Context) {
	post := j.site.poster()

	for _, path := range must(fs.Glob(config.Manifests, "crd/*.yaml")) {
		var (
			definition apiextensionsv1.CustomResourceDefinition
			line       row
			longest    time.Duration
		)

		check(yaml.Unmarshal(must(config.Manifests.ReadFile(path)), &definition))

		names := definition.Spec.Names
		bounds := boundsIn(definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], "spec", same)

		for _, each := range bounds {
			objects := func(size int) bool {
				body := fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"name": "a"}, "spec": %s}`, v1alpha1.GroupVersion, names.Kind, each.spec(size))

				refusal, err := post(ctx, names.Plural, strings.NewReader(body))
				if err != nil {
					line.missf("%s at %d: %v", each.path, size, err)
				}

				return each.namedIn(refusal)
			}
			began := j.site.cpu()

			if at, past, far := objects(each.size), objects(each.size+1), objects(10*each.size); at || !past || !far {
				line.missf("%s: the limit of %d is named at it: %t; one past it: %t; far past it: %t", each.path, each.size, at, past, far)
			}

			took := j.site.cpu() - began
			if longest = max(longest, took); took > quickly {
				line.missf("%s: it took %s", each.path, milliseconds(took))
			}
		}

		if len(bounds) > 0 {
			line.far = milliseconds(longest)
			line.peak, _ = peakOf(j.site.ServerPID) // checkServer reports one that has ended.
			j.print(fmt.Sprintf("%s: %s, %d fields", schemaName, names.Kind, len(bounds)), "", serverMemory, line)
		}
	}
}

// boundsIn lists those of a value and of all below it. wrap makes a spec of such a value.
func boundsIn(schema apiextensionsv1.JSONSchemaProps, path string, wrap func(value string) string) (bounds []bound) {
	add := func(size int, refusal string, value func(size int) string) {
		bounds = append(bounds, bound{path: path, size: size, refusal: refusal, spec: func(size int) string { return wrap(value(size)) }})
	}

	switch {
	case schema.MaxLength != nil:
		add(int(*schema.MaxLength), "more than %d ", func(size int) string { return strconv.Quote(letters(size)) })
	case schema.Maximum != nil:
		add(int(*schema.Maximum), "less than or equal to %d", strconv.Itoa)
	case schema.MaxItems != nil:
		add(int(*schema.MaxItems), "at most %d item", func(count int) string {
			return "[" + strings.Join(many(count, func(name string) string { return filler(*schema.Items.Schema, name) }), ",") + "]"
		})
	case schema.MaxProperties != nil:
		add(int(*schema.MaxProperties), "at most %d item", func(count int) string {
			return "{" + strings.Join(many(count, func(name string) string { return strconv.Quote(name) + `: ""` }), ",") + "}"
		})
	}

	if schema.Items != nil {
		bounds = append(bounds, boundsIn(*schema.Items.Schema, path+"[0]", func(value string) string { return wrap("[" + value + "]") })...)
	}

	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		within := func(value string) string { return wrap(fmt.Sprintf("{%q: %s}", name, value)) }
		bounds = append(bounds, boundsIn(schema.Properties[name], path+"."+name, within)...)
	}

	return bounds
}

// filler returns an item that has what its schema requires.
func filler(schema apiextensionsv1.JSONSchemaProps, name string) string {
	switch {
	case len(schema.Enum) > 0:
		return string(schema.Enum[0].Raw)
	case schema.Format == "date-time":
		return `"2000-01-01T00:00:00Z"`
	case schema.Type == "string":
		return strconv.Quote(name)
	case schema.Type == "integer":
		return "1"
	case schema.Type == "array":
		return "[" + filler(*schema.Items.Schema, name) + "]"
	}

	var fields []string
	for _, required := range schema.Required {
		fields = append(fields, strconv.Quote(required)+": "+filler(schema.Properties[required], name))
	}

	return "{" + strings.Join(fields, ",") + "}"
}
