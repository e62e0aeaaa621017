package blueprint

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// ParseSelector reads a selector as kubectl takes it. The library's own conversion knows no != and
// keeps only the last of two values for a key.
func ParseSelector(text string) (metav1.LabelSelector, error) {
	var selector metav1.LabelSelector

	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return selector, fmt.Errorf("%q is not a label selector such as rack=a,gpu: %w", text, err)
	}

	for _, requirement := range requirements {
		key, values := requirement.Key(), requirement.ValuesUnsorted()
		operator, known := operators[requirement.Operator()]
		_, repeated := selector.MatchLabels[key]

		switch {
		case !known:
			return selector, fmt.Errorf("the selector %q compares with < or >, which a label selector cannot", text)
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !repeated:
			selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{key: values[0]})
		default:
			expression := metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
			selector.MatchExpressions = append(selector.MatchExpressions, expression)
		}
	}

	return selector, nil
}

// ParseLabels reads KEY=VALUE pairs.
func ParseLabels(pairs []string) (map[string]string, error) {
	parsed := map[string]string{}

	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%q is not KEY=VALUE", pair)
		}

		if faults := append(content.IsLabelKey(key), content.IsLabelValue(value)...); len(faults) > 0 {
			return nil, fmt.Errorf("%q is not a label: %s", pair, faults[0])
		}

		if earlier, repeated := parsed[key]; repeated && earlier != value {
			return nil, fmt.Errorf("%s has two values, %q and %q", key, earlier, value)
		}

		parsed[key] = value
	}

	return parsed, nil
}

func parseArguments(flag string, pairs []string) (v1alpha1.Args, error) {
	var arguments v1alpha1.Args

	for _, pair := range pairs {
		name, value, found := strings.Cut(strings.TrimLeft(pair, "-"), "=")
		if !found || name == "" {
			return nil, fmt.Errorf("--%s %q is not NAME=VALUE", flag, pair)
		}

		arguments = append(arguments, v1alpha1.Arg{Name: name, Value: value})
	}

	return arguments, nil
}

// parseGates returns the argument that sets the gates, or none.
func parseGates(pairs []string) (v1alpha1.Args, error) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if _, err := strconv.ParseBool(value); err != nil || len(content.IsCIdentifier(name)) > 0 {
			return nil, fmt.Errorf("--feature-gate %q is not NAME=true or NAME=false", pair)
		}
	}

	if len(pairs) == 0 {
		return nil, nil
	}

	return v1alpha1.Args{{Name: "feature-gates", Value: strings.Join(pairs, ",")}}, nil
}

// parseEndpoint reads HOST:PORT. Without a port, it is 6443.
func parseEndpoint(text string) (clusterv1.APIEndpoint, error) {
	if text == "" {
		return clusterv1.APIEndpoint{}, nil
	}

	address := strings.TrimSuffix(strings.TrimPrefix(text, "https://"), "/")
	bare := strings.TrimSuffix(strings.TrimPrefix(address, "["), "]")

	if _, err := netip.ParseAddr(bare); err == nil || !strings.Contains(address, ":") {
		address = net.JoinHostPort(bare, "6443")
	}

	host, port, splitErr := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)

	if errors.Join(splitErr, portErr) != nil || host == "" || number == 0 {
		return clusterv1.APIEndpoint{}, fmt.Errorf("--endpoint %q is not HOST:PORT, with a port from 1 to 65535", text)
	}

	return clusterv1.APIEndpoint{Host: strings.ToLower(host), Port: int32(number)}, nil
}

// checkName refuses a name that cannot be part of those made from it, which end up in labels.
func checkName(noun, name string, longest int) error {
	if len(name) > longest || len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name a %s: use at most %d lower-case letters, digits and inner dashes", name, noun, longest)
	}

	return nil
}
