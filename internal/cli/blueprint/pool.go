package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	taintutil "k8s.io/kubernetes/pkg/util/taints"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
)

// MaxReplicas is the most nodes that Kubernetes supports. It keeps a slip of the finger from filling the API with machines.
const MaxReplicas = 5000

// volumeDetachSeconds bounds the wait for the volumes of a host that has died.
const volumeDetachSeconds = 300

// Pool is what `pool add` was told.
type Pool struct {
	Namespace, Cluster, Name, Version string

	Replicas                                  int32
	Hosts                                     string
	NodeLabels, Taints, Kubelet, FeatureGates []string

	// Instances, if given, take the place of Hosts.
	Instances Instances

	// CNI is the cluster's.
	CNI    v1alpha1.CNI
	Repair Repair
	// Autoscaling, unless it is empty, takes the place of Replicas.
	Autoscaling Autoscaling
}

// AddFlags adds a flag for each field but the namespace, the names and the CNI.
func (p *Pool) AddFlags(flags *pflag.FlagSet) {
	flags.Int32Var(&p.Replicas, "replicas", 1, "how many machines")
	flags.StringVar(&p.Version, "version", "", "the Kubernetes version (default: the control plane's)")
	flags.StringVar(&p.Hosts, "hosts", "", "a label selector for the hosts that the pool may take (default: all)")
	flags.StringArrayVar(&p.NodeLabels, "node-label", nil, "a label for the nodes, as KEY=VALUE (repeatable)")
	flags.StringArrayVar(&p.Taints, "taint", nil, "a taint for the nodes, as KEY=VALUE:EFFECT (repeatable)")
	flags.StringArrayVar(&p.Kubelet, "kubelet-arg", nil, "an argument for the kubelet, as NAME=VALUE (repeatable)")
	flags.StringSliceVar(&p.FeatureGates, "feature-gate", nil, "NAME=true or NAME=false, for the kubelets (repeatable)")
	flags.BoolVar(&p.Instances.PublicIP, "aws-public-ip", false, "give the instances public addresses")
	p.Instances.addFlags(flags)
	p.Repair.addFlags(flags)
	p.Autoscaling.AddFlags(flags)
}

// CheckReplicas refuses a size that no pool can have.
func CheckReplicas(replicas int64) error {
	if replicas < 0 || replicas > MaxReplicas {
		return fmt.Errorf("a pool has from 0 to %d machines, not %d", MaxReplicas, replicas)
	}

	return nil
}

// Objects returns the pool's templates, its MachineDeployment, and its MachineHealthCheck if it is to be repaired.
func (p Pool) Objects() ([]client.Object, error) {
	if p.Name == v1alpha1.ControlPlanePool {
		return nil, fmt.Errorf("the name %s belongs to the control plane", p.Name)
	}

	meta := poolMeta(p.Namespace, p.Cluster, p.Name)
	deployment := &clusterv1.MachineDeployment{ObjectMeta: *meta.DeepCopy()}
	smallest, sizeErr := p.size(deployment)
	check, checkErr := p.Repair.ofWorkers(meta, p.CNI, smallest)
	template, reference, templateErr := machineTemplate(meta, p.Hosts, p.Instances)
	node, machineLabels, nodeErr := p.node()
	nameErr := checkName("pool of this cluster", p.Name, validation.LabelValueMaxLength-len(p.Cluster+"-"))

	err := cmp.Or(nameErr, sizeErr, templateErr, nodeErr, checkErr)
	if err != nil {
		return nil, err
	}

	maps.Copy(machineLabels, meta.Labels)

	bootstrap := &v1alpha1.NodeBootstrapTemplate{ObjectMeta: *meta.DeepCopy()}
	bootstrap.Spec.Template.Spec = node

	// Of own hosts there may be no spare to surge onto.
	var surge int32
	if p.Instances.Given() {
		surge = 1
	}

	deployment.Spec = clusterv1.MachineDeploymentSpec{
		ClusterName: p.Cluster,
		Selector:    metav1.LabelSelector{MatchLabels: meta.Labels},
		Remediation: clusterv1.MachineDeploymentRemediationSpec{MaxInFlight: new(intstr.FromInt32(1))},
		Rollout: clusterv1.MachineDeploymentRolloutSpec{Strategy: clusterv1.MachineDeploymentRolloutStrategy{
			Type: clusterv1.RollingUpdateMachineDeploymentStrategyType,
			RollingUpdate: clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
				MaxSurge: new(intstr.FromInt32(surge)), MaxUnavailable: new(intstr.FromInt32(1 - surge)),
			},
		}},
		Template: clusterv1.MachineTemplateSpec{
			ObjectMeta: clusterv1.ObjectMeta{Labels: machineLabels},
			Spec: clusterv1.MachineSpec{
				ClusterName:       p.Cluster,
				Version:           p.Version,
				Bootstrap:         clusterv1.Bootstrap{ConfigRef: reconcile.Reference(v1alpha1.NodeBootstrapTemplateKind, meta.Name)},
				InfrastructureRef: reference,
				Deletion:          clusterv1.MachineDeletionSpec{NodeVolumeDetachTimeoutSeconds: new(int32(volumeDetachSeconds))},
			},
		},
	}

	// Without replicas, applying the YAML again does not undo what the autoscaler did. Cluster API starts the pool at its minimum.
	if len(p.Autoscaling) > 0 {
		DescribeNodes(deployment, node)
	} else {
		deployment.Spec.Replicas = &p.Replicas
	}

	// Workers are claimed and installed while the control plane starts. NodeBootstrap holds their joins back.
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, clusterv1.MachineSetSkipPreflightChecksAnnotation,
		string(clusterv1.MachineSetPreflightCheckControlPlaneIsStable+","+clusterv1.MachineSetPreflightCheckControlPlaneVersionSkew))

	objects := []client.Object{template, bootstrap, deployment}
	if check != nil {
		objects = append(objects, check)
	}

	return objects, nil
}

// size gives the pool its autoscaling, if it has any, and returns the fewest machines that it will have.
func (p Pool) size(deployment *clusterv1.MachineDeployment) (int32, error) {
	if len(p.Autoscaling) == 0 {
		return p.Replicas, CheckReplicas(int64(p.Replicas))
	}

	policy, err := p.Autoscaling.Apply(deployment)

	return policy.Min, err
}

// node returns the nodes' settings, and those of their labels that reach them by way of the Machine.
func (p Pool) node() (node v1alpha1.NodeBootstrapSpec, viaMachine map[string]string, err error) {
	if node.Labels, err = ParseLabels(p.NodeLabels); err != nil {
		return node, nil, fmt.Errorf("--node-label: %w", err)
	}

	if given, found := node.Labels[v1alpha1.PoolLabel]; found && given != p.Name {
		return node, nil, fmt.Errorf("--node-label: %s always holds the pool's name", v1alpha1.PoolLabel)
	}

	node.Labels[v1alpha1.PoolLabel] = p.Name
	viaMachine = map[string]string{}

	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		switch {
		case nodeshape.KubeletMaySet(key):
		case nodeshape.CopiedFromMachine(key):
			viaMachine[key] = node.Labels[key]
			delete(node.Labels, key)
		default:
			return node, nil, fmt.Errorf("--node-label: Kubernetes keeps %s for itself; use a prefix of your own", key)
		}
	}

	taints, removals, err := taintutil.ParseTaints(p.Taints)
	if err != nil || len(removals) > 0 {
		return node, nil, fmt.Errorf("--taint %q: write each once, as KEY=VALUE:EFFECT, "+
			"with the effect NoSchedule, PreferNoSchedule or NoExecute", p.Taints)
	}

	gates, gatesErr := parseGates(p.FeatureGates)
	arguments, argumentsErr := parseArguments("kubelet-arg", p.Kubelet)
	node.Taints, node.KubeletExtraArgs = taints, slices.Concat(gates, arguments)

	return node, viaMachine, cmp.Or(gatesErr, argumentsErr)
}

func poolMeta(namespace, cluster, pool string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: cluster + "-" + pool,
		Labels: map[string]string{clusterv1.ClusterNameLabel: cluster, v1alpha1.PoolLabel: pool},
	}
}

// machineTemplate returns what a pool's machines are made from, and how to refer to it.
func machineTemplate(meta metav1.ObjectMeta, hosts string, instances Instances) (client.Object, clusterv1.ContractVersionedObjectReference, error) {
	if !instances.Given() {
		selector, err := ParseSelector(hosts)
		template := &v1alpha1.HostMachineTemplate{ObjectMeta: *meta.DeepCopy()}
		template.Spec.Template.Spec.HostSelector = selector

		return template, reconcile.Reference(v1alpha1.HostMachineTemplateKind, meta.Name), err
	}

	template, err := instances.template(meta)

	switch {
	case hosts != "":
		err = errors.New("a pool has either your own hosts or EC2 instances, so --hosts does not go with --instance-types or the flags for AWS")
	case len(tidy(instances.Types)) == 0:
		err = errors.New("a pool on EC2 needs --instance-types, such as " + defaultInstanceType)
	}

	return template, reconcile.Reference(v1alpha1.EC2MachineTemplateKind, meta.Name), err
}
