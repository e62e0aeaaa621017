package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
)

// An explanation stays this short however large the fleet is.
const maxNames, maxReasons = 3, 8

// Explain says why hosts do not fit, one line for each reason, and counts those that do.
func (n Need) Explain(hosts []v1alpha1.Host) (lines []string, fitting int) {
	names := map[string][]string{}

	for i := range hosts {
		if reason := n.Misfit(&hosts[i]); reason != "" {
			names[reason] = append(names[reason], hosts[i].Name)
		} else {
			fitting++
		}
	}

	reasons := slices.Sorted(maps.Keys(names))

	for _, reason := range reasons[:min(len(reasons), maxReasons)] {
		lines = append(lines, subject(names[reason])+" "+reason)
	}

	if len(reasons) > maxReasons {
		lines = append(lines, "others have reasons of their own; see `hostler host list`")
	}

	return lines, fitting
}

func subject(names []string) string {
	slices.Sort(names)

	switch last := len(names) - 1; {
	case last == 0:
		return names[0] + " is"
	case last < maxNames:
		return strings.Join(names[:last], ", ") + " and " + names[last] + " are"
	default:
		return fmt.Sprintf("%s and %d more are", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
}
