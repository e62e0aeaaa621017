package blueprint

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/scaling"
)

// The annotations from which the Kubernetes cluster-autoscaler learns of the nodes of a pool that has none.
const (
	nodeLabelsAnnotation = "capacity.cluster-autoscaler.kubernetes.io/labels"
	nodeTaintsAnnotation = "capacity.cluster-autoscaler.kubernetes.io/taints"
)

var autoscalingFlags = []struct{ name, annotation, usage string }{
	{"min", clusterv1.AutoscalerMinSizeAnnotation, "autoscale, to no fewer than this `number` of machines"},
	{"max", clusterv1.AutoscalerMaxSizeAnnotation, "autoscale, to no more than this `number` of machines"},
	{"scale-down-after", v1alpha1.ScaleDownAfterAnnotation, "the `duration` for which a node is under-used before it goes (default 10m)"},
	{"priority", v1alpha1.PriorityAnnotation, "a pool with a higher `number` grows first and shrinks last (default 0)"},
	{"capacity", v1alpha1.CapacityAnnotation, "a `list` of what each node has and no agent can see, such as nvidia.com/gpu=2"},
}

// Autoscaling is what a command was told about autoscaling, by the annotation that is to hold it.
type Autoscaling map[string]string

// AddFlags adds a flag for each setting.
func (a *Autoscaling) AddFlags(flags *pflag.FlagSet) {
	*a = Autoscaling{}

	for _, flag := range autoscalingFlags {
		flags.Func(flag.name, flag.usage, func(text string) error {
			if earlier := (*a)[flag.annotation]; earlier != "" && flag.annotation == v1alpha1.CapacityAnnotation {
				text = earlier + "," + text
			}

			(*a)[flag.annotation] = strings.TrimSpace(text)

			return nil
		})
	}
}

// Apply writes the settings over those that a pool has. After an error the pool is as it was.
func (a Autoscaling) Apply(pool *clusterv1.MachineDeployment) (scaling.Policy, error) {
	trial := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Annotations: labels.Merge(pool.Annotations, labels.Set(a))}}

	if !metav1.HasAnnotation(trial.ObjectMeta, clusterv1.AutoscalerMinSizeAnnotation) ||
		!metav1.HasAnnotation(trial.ObjectMeta, clusterv1.AutoscalerMaxSizeAnnotation) {
		return scaling.Policy{}, errors.New("autoscaling takes both --min and --max")
	}

	policy, err := scaling.PolicyOf(trial)
	if err != nil {
		return policy, inFlags(err)
	}

	if _, err := nodeshape.ParseCapacity(trial.Annotations[v1alpha1.CapacityAnnotation]); err != nil {
		return policy, fmt.Errorf("--capacity %w", err)
	}

	if trial.Annotations[v1alpha1.CapacityAnnotation] == "" {
		delete(trial.Annotations, v1alpha1.CapacityAnnotation)
	}

	pool.Annotations = trial.Annotations

	return policy, nil
}

// inFlags rewords a fault of a pool's annotations for somebody who gave flags.
func inFlags(err error) error {
	words := []string{"its minimum", "--min", "its maximum", "--max"}
	for _, flag := range autoscalingFlags {
		words = append(words, "its annotation "+flag.annotation, "--"+flag.name)
	}

	return errors.New(strings.NewReplacer(words...).Replace(err.Error()))
}

// DescribeNodes tells the stock autoscaler of the labels and taints of a pool's nodes. It leaves what the user has written there.
func DescribeNodes(pool *clusterv1.MachineDeployment, node v1alpha1.NodeBootstrapSpec) {
	nodeLabels := labels.Set{}
	maps.Copy(nodeLabels, node.Labels)

	for key, value := range pool.Spec.Template.Labels {
		if nodeshape.CopiedFromMachine(key) {
			nodeLabels[key] = value
		}
	}

	taints := make([]string, len(node.Taints))
	for i := range node.Taints {
		taints[i] = node.Taints[i].ToString()
	}

	for key, value := range map[string]string{nodeLabelsAnnotation: nodeLabels.String(), nodeTaintsAnnotation: strings.Join(taints, ",")} {
		if value != "" && !metav1.HasAnnotation(pool.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&pool.ObjectMeta, key, value)
		}
	}
}

// StopAutoscaling removes a pool's settings. The autoscaler's record stays, since it has removals to finish or call off.
func StopAutoscaling(pool *clusterv1.MachineDeployment) {
	for _, flag := range autoscalingFlags {
		delete(pool.Annotations, flag.annotation)
	}

	for _, key := range []string{v1alpha1.ScaleDownBelowAnnotation, v1alpha1.RegisterWithinAnnotation, nodeLabelsAnnotation, nodeTaintsAnnotation} {
		delete(pool.Annotations, key)
	}
}
