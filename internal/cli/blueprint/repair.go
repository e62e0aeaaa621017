package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	defaultRepairAfter = "2m"
	longestRepairAfter = 30 * 24 * time.Hour
	// notReadySeconds is the least patience with a node that is alive, which may only be starting its pod network.
	notReadySeconds = 300

	// defaultLimitAnnotation holds the limit that was chosen for the user. A limit that differs from it is the user's own.
	defaultLimitAnnotation = "hostler.dev/default-repair-limit"
)

// Repair is what a command was told about replacing dead machines.
type Repair struct {
	Workers bool
	// After and Limit are empty for their defaults.
	After, Limit string
}

func (r *Repair) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.Workers, "repair", false, "replace dead workers from the free hosts, and quarantine the hosts that they were on")
	flags.StringVar(&r.After, "repair-after", "", "the `duration` for which a machine is dead before it is replaced (default "+defaultRepairAfter+")")
	flags.StringVar(&r.Limit, "repair-limit", "",
		"stop repair while more than this `number` or percentage of workers look dead (default 40%, or 1 with fewer than 3)")
}

// ofControlPlane has no limit: the control plane replaces a member only where its quorum allows.
func (r Repair) ofControlPlane(pool metav1.ObjectMeta, cni v1alpha1.CNI) (*clusterv1.MachineHealthCheck, error) {
	seconds, err := r.seconds()
	if err != nil {
		return nil, err
	}

	check := healthCheck(pool, cni, seconds)
	check.Spec.Checks.UnhealthyMachineConditions = []clusterv1.UnhealthyMachineCondition{
		{Type: v1alpha1.EtcdMemberHealthyCondition, Status: metav1.ConditionFalse, TimeoutSeconds: &seconds},
	}

	return check, nil
}

// ofWorkers returns nil for a pool that is not to be repaired.
func (r Repair) ofWorkers(pool metav1.ObjectMeta, cni v1alpha1.CNI, replicas int32) (*clusterv1.MachineHealthCheck, error) {
	switch {
	case !r.Workers && r.Limit != "":
		return nil, errors.New("--repair-limit does nothing while workers are not repaired; add --repair")
	case !r.Workers && r.After != "":
		return nil, errors.New("--repair-after does nothing while workers are not repaired; add --repair")
	case !r.Workers:
		return nil, nil
	}

	seconds, err := r.seconds()
	if err != nil {
		return nil, err
	}

	check := healthCheck(pool, cni, seconds)
	if r.Limit == "" {
		setDefaultLimit(check, replicas)
	} else {
		check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo, err = parseLimit(r.Limit)
	}

	return check, err
}

func (r Repair) seconds() (int32, error) {
	after, err := time.ParseDuration(cmp.Or(r.After, defaultRepairAfter))
	if err != nil || after < time.Second || after > longestRepairAfter {
		return 0, fmt.Errorf("--repair-after %q is not a duration from 1s to %.0fh, such as 90s or 10m", r.After, longestRepairAfter.Hours())
	}

	return int32(after.Round(time.Second) / time.Second), nil
}

func parseLimit(text string) (*intstr.IntOrString, error) {
	digits, percentage := strings.CutSuffix(text, "%")
	number, err := strconv.ParseUint(digits, 10, 16)

	switch {
	case err != nil || number == 0 || number > MaxReplicas || percentage && number > 100:
		return nil, fmt.Errorf("--repair-limit %q is not a number from 1 to %d, or a percentage from 1%% to 100%%", text, MaxReplicas)
	case percentage:
		return new(intstr.FromString(fmt.Sprintf("%d%%", number))), nil
	default:
		return new(intstr.FromInt32(int32(number))), nil
	}
}

// healthCheck sees only machines that have joined, since Cluster API would count one that waits for a host as dead.
func healthCheck(pool metav1.ObjectMeta, cni v1alpha1.CNI, seconds int32) *clusterv1.MachineHealthCheck {
	conditions := []clusterv1.UnhealthyNodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, TimeoutSeconds: &seconds}}

	// With no pod network from Hostler, every node is NotReady until the user brings one.
	if cni != v1alpha1.CNINone {
		conditions = append(conditions, clusterv1.UnhealthyNodeCondition{
			Type: corev1.NodeReady, Status: corev1.ConditionFalse, TimeoutSeconds: new(max(seconds, notReadySeconds)),
		})
	}

	return &clusterv1.MachineHealthCheck{ObjectMeta: *pool.DeepCopy(), Spec: clusterv1.MachineHealthCheckSpec{
		ClusterName: pool.Labels[clusterv1.ClusterNameLabel],
		Selector:    metav1.LabelSelector{MatchLabels: labels.Merge(pool.Labels, labels.Set{v1alpha1.JoinedLabel: "true"})},
		Checks:      clusterv1.MachineHealthCheckChecks{NodeStartupTimeoutSeconds: new(int32(0)), UnhealthyNodeConditions: conditions},
	}}
}

// ResizeRepair fits a default limit to a pool's new size, or its minimum. It leaves a limit that the user chose.
func ResizeRepair(check *clusterv1.MachineHealthCheck, replicas int32) {
	limit := check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo
	if limit != nil && limit.String() == check.Annotations[defaultLimitAnnotation] {
		setDefaultLimit(check, replicas)
	}
}

func setDefaultLimit(check *clusterv1.MachineHealthCheck, replicas int32) {
	// Cluster API rounds a percentage down, which would leave a small pool with no repair at all.
	limit := intstr.FromString("40%")
	if replicas < 3 {
		limit = intstr.FromInt32(1)
	}

	check.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = &limit
	metav1.SetMetaDataAnnotation(&check.ObjectMeta, defaultLimitAnnotation, limit.String())
}
