// Package scaling reads and writes what a MachineDeployment's annotations say about its autoscaling.
package scaling

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// Defaults and limits of a Policy.
const (
	DefaultScaleDownAfter = 10 * time.Minute
	DefaultScaleDownBelow = 50
	DefaultRegisterWithin = 15 * time.Minute
	// MinDuration keeps a node from going before the scheduler has had its chance to use it.
	MinDuration = 10 * time.Second
	// MaxSize is the most nodes that Kubernetes supports.
	MaxSize = 5000

	maxPriority = 1_000_000
)

// Policy is how a pool is autoscaled.
type Policy struct {
	Min, Max, Priority int32
	// ScaleDownBelow is a percentage.
	ScaleDownBelow                 int32
	ScaleDownAfter, RegisterWithin time.Duration
}

// OptsIn reports whether a pool asks to be autoscaled, rightly or not.
func OptsIn(pool *clusterv1.MachineDeployment) bool {
	_, least := pool.Annotations[clusterv1.AutoscalerMinSizeAnnotation]
	_, most := pool.Annotations[clusterv1.AutoscalerMaxSizeAnnotation]

	return least || most
}

// Off reports whether a cluster's pools are left to another autoscaler.
func Off(cluster *clusterv1.Cluster) bool {
	// Without quotes, YAML makes false of off, and some tools then quote that.
	value := strings.ToLower(strings.TrimSpace(cluster.Annotations[v1alpha1.AutoscalerAnnotation]))

	return value == v1alpha1.AutoscalerOff || value == "false"
}

// PolicyOf reads the policy of a pool that opts in. The error names the annotation that is wrong.
func PolicyOf(pool *clusterv1.MachineDeployment) (Policy, error) {
	given := &annotations{values: pool.Annotations}
	policy := Policy{
		Min:            given.number(clusterv1.AutoscalerMinSizeAnnotation, 0, MaxSize, nil),
		Max:            given.number(clusterv1.AutoscalerMaxSizeAnnotation, 0, MaxSize, nil),
		Priority:       given.number(v1alpha1.PriorityAnnotation, -maxPriority, maxPriority, new(int32(0))),
		ScaleDownBelow: given.number(v1alpha1.ScaleDownBelowAnnotation, 0, 100, new(int32(DefaultScaleDownBelow))),
		ScaleDownAfter: given.duration(v1alpha1.ScaleDownAfterAnnotation, DefaultScaleDownAfter),
		RegisterWithin: given.duration(v1alpha1.RegisterWithinAnnotation, DefaultRegisterWithin),
	}

	if given.fault == nil && policy.Min > policy.Max {
		return policy, fmt.Errorf("its minimum, %d, is above its maximum, %d", policy.Min, policy.Max)
	}

	return policy, given.fault
}

// annotations keeps the first fault of those that were read.
type annotations struct {
	values map[string]string
	fault  error
}

func (a *annotations) number(key string, least, most int64, fallback *int32) int32 {
	text, found := a.values[key]

	switch {
	case !found && fallback != nil:
		return *fallback
	case !found:
		a.fault = cmp.Or(a.fault, fmt.Errorf("it lacks the annotation %s", key))

		return 0
	}

	digits := strings.TrimSpace(text)
	if key == v1alpha1.ScaleDownBelowAnnotation {
		digits = strings.TrimSuffix(digits, "%")
	}

	value, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || value < least || value > most {
		a.fault = cmp.Or(a.fault, fmt.Errorf("its annotation %s is %.40q, and must be a whole number from %d to %d", key, text, least, most))
	}

	return int32(value)
}

func (a *annotations) duration(key string, fallback time.Duration) time.Duration {
	text, found := a.values[key]
	if !found {
		return fallback
	}

	value, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || value < MinDuration {
		a.fault = cmp.Or(a.fault, fmt.Errorf("its annotation %s is %.40q, and must be a time of at least %s, such as 10m", key, text, MinDuration))
	}

	return value
}
