// Package blueprint turns a command's flags into API objects. It asks no server.
package blueprint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// WorkerPool is the pool of workers that a new cluster has.
const WorkerPool = "workers"

// Cluster is what `cluster create` was told.
type Cluster struct {
	Namespace, Name, Version string

	ControlPlanes, Workers   int32
	Hosts, ControlPlaneHosts string

	Endpoint, VirtualIP        string
	CNI, Domain                string
	PodSubnets, ServiceSubnets []string
	NodeNetworks               []string
	Egress                     egress.Flags

	Repair Repair
	// Protected keeps the cluster from being deleted by any other means than `cluster delete`.
	Protected bool

	// Instances and Network are for a cluster on AWS.
	Instances Instances
	Network   Network

	SANs, FeatureGates                                                     []string
	APIServerArgs, ControllerManagerArgs, SchedulerArgs, EtcdArgs, Kubelet []string
}

// AddFlags adds a flag for each field but the namespace and the name.
func (c *Cluster) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Version, "version", "", "the Kubernetes version (default: that of the newest bundle)")
	flags.Int32Var(&c.ControlPlanes, "control-planes", 1, "how many control plane machines: odd, from 1 to 9; several need --virtual-ip or --endpoint")
	flags.Int32Var(&c.Workers, "workers", 0, "how many workers; with none, the control plane runs workloads")
	flags.StringVar(&c.Hosts, "hosts", "", "a label selector for the hosts that the cluster may take (default: all)")
	flags.StringVar(&c.ControlPlaneHosts, "control-plane-hosts", "", "a selector for the control plane, in place of --hosts")
	flags.StringVar(&c.Endpoint, "endpoint", "", "your own HOST:PORT in front of the API (default: the control plane host's address)")
	flags.StringVar(&c.VirtualIP, "virtual-ip", "", "an unused IPv4 address for the API, which the control plane hosts keep on a healthy one")
	flags.StringSliceVar(&c.NodeNetworks, "node-network", nil,
		"the `CIDR` in which nodes have their address (repeatable; default: by the default route)")
	flags.StringVar(&c.CNI, "cni", string(v1alpha1.CNIFlannel), "the pod network: flannel, or none to bring your own")
	flags.StringSliceVar(&c.PodSubnets, "pod-cidr", []string{v1alpha1.DefaultPodSubnet}, "the pods' subnet")
	flags.StringSliceVar(&c.ServiceSubnets, "service-cidr", []string{v1alpha1.DefaultServiceSubnet}, "the Services' subnet")
	flags.StringVar(&c.Domain, "dns-domain", "cluster.local", "the cluster's DNS domain")
	flags.StringSliceVar(&c.SANs, "san", nil, "one more name or address for the API's certificate (repeatable)")
	flags.StringSliceVar(&c.FeatureGates, "feature-gate", nil, "NAME=true or NAME=false, for the control plane and the kubelets (repeatable)")
	flags.BoolVar(&c.Protected, "protect", true, "refuse to let kubectl or a GitOps prune delete the cluster")
	c.Egress.AddTo(flags, "containerd pulls images")
	c.Egress.AddExemptionsTo(flags, "the cluster's own")
	c.Repair.addFlags(flags)
	c.Instances.addFlags(flags)
	c.Network.addFlags(flags)

	for flag, value := range map[string]*[]string{
		"apiserver": &c.APIServerArgs, "controller-manager": &c.ControllerManagerArgs,
		"scheduler": &c.SchedulerArgs, "etcd": &c.EtcdArgs, "kubelet": &c.Kubelet,
	} {
		flags.StringArrayVar(value, flag+"-arg", nil, "an argument for the "+flag+", as NAME=VALUE (repeatable)")
	}
}

// Objects returns the cluster's objects. Each comes before those that refer to it, since Cluster API
// waits half a minute for one that it does not find.
func (c Cluster) Objects() ([]client.Object, error) {
	if err := checkName("cluster", c.Name, validation.LabelValueMaxLength-len("-"+v1alpha1.ControlPlanePool)); err != nil {
		return nil, err
	}

	if err := CheckControlPlanes(int64(c.ControlPlanes)); err != nil {
		return nil, err
	}

	own := metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name, Labels: map[string]string{clusterv1.ClusterNameLabel: c.Name}}
	pool := poolMeta(c.Namespace, c.Name, v1alpha1.ControlPlanePool)

	site, siteReference, siteErr := c.infrastructure(own)
	template, templateReference, templateErr := machineTemplate(pool, cmp.Or(c.ControlPlaneHosts, c.Hosts), c.controlPlaneInstances())
	settings, settingsErr := c.settings()
	check, checkErr := c.Repair.ofControlPlane(pool, settings.CNI)
	workers, workersErr := c.workers().Objects()
	configs, configsErr := c.egress()

	if err := cmp.Or(siteErr, templateErr, settingsErr, checkErr, workersErr, configsErr); err != nil {
		return nil, err
	}

	controlPlane := &v1alpha1.ControlPlane{ObjectMeta: pool, Spec: v1alpha1.ControlPlaneSpec{
		ControlPlaneSettings: settings, Replicas: &c.ControlPlanes, Version: c.Version,
	}}
	controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = templateReference

	cluster := &clusterv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name},
		Spec: clusterv1.ClusterSpec{
			ClusterNetwork: clusterv1.ClusterNetwork{
				Pods:          clusterv1.NetworkRanges{CIDRBlocks: c.PodSubnets},
				Services:      clusterv1.NetworkRanges{CIDRBlocks: c.ServiceSubnets},
				ServiceDomain: c.Domain,
			},
			InfrastructureRef: siteReference,
			ControlPlaneRef:   reconcile.Reference(v1alpha1.ControlPlaneKind, pool.Name),
		},
	}

	if c.Protected {
		cluster.Annotations = map[string]string{v1alpha1.ProtectedAnnotation: "true"}
	}

	if err := c.checkSubnets(cluster.Spec.ClusterNetwork, settings); err != nil {
		return nil, err
	}

	return slices.Concat([]client.Object{site, template}, configs, []client.Object{controlPlane, cluster, check}, workers), nil
}

func (c Cluster) workers() Pool {
	// Without --repair, --repair-after is about the control plane alone.
	repair := c.Repair
	if !repair.Workers {
		repair.After = ""
	}

	return Pool{
		Namespace: c.Namespace, Cluster: c.Name, Name: WorkerPool, Version: c.Version, Replicas: c.Workers, Hosts: c.Hosts,
		Kubelet: c.Kubelet, FeatureGates: c.FeatureGates, CNI: v1alpha1.CNI(c.CNI), Repair: repair, Instances: c.workerInstances(),
	}
}

// checkSubnets is here since no single object shows both the subnets and what has to fit in or stay out of them.
func (c Cluster) checkSubnets(network clusterv1.ClusterNetwork, settings v1alpha1.ControlPlaneSettings) error {
	ranges, err := subnets.Of(network)
	if err != nil {
		return err
	}

	if subnet, held := ranges.Holding(c.VirtualIP); held {
		return fmt.Errorf("the virtual IP %s is inside %s, which is for the cluster's pods or Services; "+
			"choose another address, or move the subnet with --pod-cidr or --service-cidr", c.VirtualIP, subnet)
	}

	// Another pod network may hand out addresses in its own way.
	nodes := c.ControlPlanes
	if settings.CNI == v1alpha1.CNIFlannel {
		nodes += c.Workers
	}

	return cmp.Or(ranges.Validate(), c.checkVPC(ranges), ranges.CheckNodes(int(nodes), settings.Kubeadm.ControllerManager.ExtraArgs))
}

func (c Cluster) settings() (v1alpha1.ControlPlaneSettings, error) {
	settings := v1alpha1.ControlPlaneSettings{CNI: v1alpha1.CNI(c.CNI), Schedulable: c.Workers == 0}
	if settings.CNI != v1alpha1.CNIFlannel && settings.CNI != v1alpha1.CNINone {
		return settings, fmt.Errorf("--cni %q is not known; use flannel, or none and install your own", c.CNI)
	}

	gates, err := parseGates(c.FeatureGates)
	arguments := func(flag string, pairs []string, first v1alpha1.Args) v1alpha1.Args {
		parsed, parseErr := parseArguments(flag, pairs)
		err = errors.Join(err, parseErr)

		return slices.Concat(first, parsed)
	}

	settings.Kubeadm.APIServer.CertSANs = slices.Compact(slices.Sorted(slices.Values(c.SANs)))
	settings.Kubeadm.APIServer.ExtraArgs = arguments("apiserver-arg", c.APIServerArgs, gates)
	settings.Kubeadm.ControllerManager.ExtraArgs = arguments("controller-manager-arg", c.ControllerManagerArgs, gates)
	settings.Kubeadm.Scheduler.ExtraArgs = arguments("scheduler-arg", c.SchedulerArgs, gates)
	settings.Kubeadm.Etcd.ExtraArgs = arguments("etcd-arg", c.EtcdArgs, nil)
	settings.Node.KubeletExtraArgs = arguments("kubelet-arg", c.Kubelet, gates)

	return settings, err
}

// YAML returns objects as `kubectl apply` takes them.
func YAML(objects []client.Object) ([]byte, error) {
	scheme := reconcile.NewScheme()
	documents := make([][]byte, len(objects))

	for i, object := range objects {
		kinds, _, err := scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}

		object.GetObjectKind().SetGroupVersionKind(kinds[0])

		if documents[i], err = yaml.Marshal(object); err != nil {
			return nil, err
		}
	}

	return bytes.Join(documents, []byte("---\n")), nil
}
