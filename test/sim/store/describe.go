package store

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	// randomSuffix is the part of an assignment's name that follows from random keys, and so differs between runs.
	randomSuffix = regexp.MustCompile(`-[0-9a-f]{16}$`)
	// unsaid are the fields that would only clutter a trace, or that differ between runs.
	unsaid = []string{"resourceVersion", "generation", "observedGeneration", "hash", "data", "facts", "addresses", "since", "ownerReferences"}
)

// Name names an object in a way that is the same in every run of a seed.
func (s *Store) Name(object client.Object) string {
	return s.kindOf(object).Kind + " " + randomSuffix.ReplaceAllString(object.GetName(), "")
}

func (s *Store) traceChange(change Change) {
	name := s.Name(change.Object())

	switch _, lease := change.After.(*coordinationv1.Lease); {
	case lease:
	case change.Before == nil:
		s.loop.Logf(change.Actor, "creates %s", name)
	case change.After == nil:
		s.loop.Logf(change.Actor, "removes %s", name)
	case change.Before.GetDeletionTimestamp() == nil && change.After.GetDeletionTimestamp() != nil:
		s.loop.Logf(change.Actor, "deletes %s", name)
	default:
		s.loop.Logf(change.Actor, "writes %s: %s", name, difference(flatten(change.Before), flatten(change.After)))
	}
}

func difference(before, after map[string]string) string {
	var parts []string

	for _, path := range slices.Sorted(maps.Keys(after)) {
		if old, had := before[path]; !had || old != after[path] {
			parts = append(parts, path+"="+after[path])
		}
	}

	for _, path := range slices.Sorted(maps.Keys(before)) {
		if _, has := after[path]; !has {
			parts = append(parts, "-"+path)
		}
	}

	if len(parts) == 0 {
		return "(details)"
	}

	return strings.Join(parts, " ")
}

// flatten returns an object's values by their paths.
func flatten(object client.Object) map[string]string {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	utilruntime.Must(err)

	values := map[string]string{}
	for _, section := range []string{"metadata", "spec", "status"} {
		addValues(values, "", content[section])
	}

	return values
}

func addValues(values map[string]string, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			if !slices.Contains(unsaid, key) {
				addValues(values, strings.TrimPrefix(path+"."+key, "."), inner)
			}
		}
	case []any:
		for index, item := range value {
			addItem(values, path, index, item)
		}
	default:
		values[path] = fmt.Sprint(value)
	}
}

// addItem calls an item by its name if it has one, so that removing one does not seem to change all the others.
func addItem(values map[string]string, path string, index int, item any) {
	fields, _ := item.(map[string]any)

	if path == "conditions" {
		text := fmt.Sprintf("%v/%v", fields["status"], fields["reason"])
		if message, _ := fields["message"].(string); message != "" {
			text += " " + strconv.Quote(message)
		}

		values[fmt.Sprint(fields["type"])] = text

		return
	}

	label := strconv.Itoa(index)

	for _, key := range []string{"machineName", "id"} {
		if name, found := fields[key].(string); found {
			label = name[strings.LastIndex(name, "-")+1:]
			delete(fields, key)
		}
	}

	addValues(values, path+"["+label+"]", item)
}
