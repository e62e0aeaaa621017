package query

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Form holds a call's parameters by their flattened names, such as "Filter.1.Value.2".
type Form map[string]string

// List returns the values of NAME.1, NAME.2 and so on.
func (f Form) List(name string) []string {
	var values []string

	for {
		value, present := f[name+"."+strconv.Itoa(len(values)+1)]
		if !present {
			return values
		}

		values = append(values, value)
	}
}

// SetList is the reverse of List.
func (f Form) SetList(name string, values []string) {
	for index, value := range values {
		f[name+"."+strconv.Itoa(index+1)] = value
	}
}

// Structures returns what lies below NAME.1, NAME.2 and so on, each as a form of its own.
func (f Form) Structures(name string) []Form {
	var structures []Form

	for {
		prefix, structure := name+"."+strconv.Itoa(len(structures)+1)+".", Form{}

		for key, value := range f {
			if rest, found := strings.CutPrefix(key, prefix); found {
				structure[rest] = value
			}
		}

		if len(structure) == 0 {
			return structures
		}

		structures = append(structures, structure)
	}
}

// Pairs returns a list of keys with values, such as tags or attributes.
func (f Form) Pairs(name string) map[string]string {
	pairs := map[string]string{}
	for _, pair := range f.Structures(name) {
		pairs[pair["Key"]] = pair["Value"]
	}

	return pairs
}

// Tags returns what an EC2 call's tag specifications give to one type of resource.
func (f Form) Tags(resourceType string) map[string]string {
	for _, specification := range f.Structures("TagSpecification") {
		if specification["ResourceType"] == resourceType {
			return specification.Pairs("Tag")
		}
	}

	return map[string]string{}
}

// Number returns a parameter as a number, or fallback if it is missing or no number.
func (f Form) Number(name string, fallback int) int {
	if number, err := strconv.Atoi(f[name]); err == nil {
		return number
	}

	return fallback
}

// Without returns a copy that lacks the named parameters, and all that lies below them.
func (f Form) Without(names ...string) Form {
	rest := Form{}
	maps.Copy(rest, f)
	maps.DeleteFunc(rest, func(key, _ string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return key == name || strings.HasPrefix(key, name+".") })
	})

	return rest
}
