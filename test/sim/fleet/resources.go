package fleet

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

type coreGroup struct {
	corev1client.CoreV1Interface

	route route
}

func (g coreGroup) Nodes() corev1client.NodeInterface           { return nodes{route: g.route} }
func (g coreGroup) Pods(string) corev1client.PodInterface       { return pods{route: g.route} }
func (g coreGroup) Secrets(string) corev1client.SecretInterface { return secrets{route: g.route} }
func (g coreGroup) ConfigMaps(string) corev1client.ConfigMapInterface {
	return configMaps{route: g.route}
}
func (g coreGroup) Events(string) corev1client.EventInterface { return events{route: g.route} }
func (coreGroup) Namespaces() corev1client.NamespaceInterface { return namespaces{} }
func (coreGroup) ServiceAccounts(string) corev1client.ServiceAccountInterface {
	return serviceAccounts{}
}

func notFound(name string) error { return apierrors.NewNotFound(corev1.Resource("objects"), name) }

func get[P client.Object](stored map[string]P, name string) (none P, err error) {
	object, found := stored[name]
	if !found {
		return none, notFound(name)
	}

	return object.DeepCopyObject().(P), nil
}

// put creates an object, or updates one that has to exist.
func put[P client.Object](stored map[string]P, object P, exists bool) (P, error) {
	switch _, found := stored[object.GetName()]; {
	case found && !exists:
		return object, apierrors.NewAlreadyExists(corev1.Resource("objects"), object.GetName())
	case exists && !found:
		return object, notFound(object.GetName())
	}

	stored[object.GetName()] = object.DeepCopyObject().(P)

	return object, nil
}

type nodes struct {
	corev1client.NodeInterface

	route route
}

func (n nodes) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Node, error) {
	return call(n.route, func(cluster *Cluster) (*corev1.Node, error) {
		node := cluster.Node(name)
		if node == nil {
			return nil, notFound(name)
		}

		return new(node.object()), nil
	})
}

func (n nodes) List(context.Context, metav1.ListOptions) (*corev1.NodeList, error) {
	return call(n.route, func(cluster *Cluster) (*corev1.NodeList, error) {
		list := &corev1.NodeList{}
		for _, node := range cluster.Nodes {
			list.Items = append(list.Items, node.object())
		}

		return list, nil
	})
}

func (n *Node) object() corev1.Node {
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Host.Name, UID: n.UID, ResourceVersion: n.resourceVersion(), Annotations: maps.Clone(n.Annotations)},
		Spec:       corev1.NodeSpec{ProviderID: n.ProviderID, Unschedulable: n.Unschedulable},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: n.Ready}},
			NodeInfo:   corev1.NodeSystemInfo{BootID: strconv.Itoa(n.boot), KubeletVersion: n.KubeletVersion},
		},
	}

	if strings.HasPrefix(n.ProviderID, "aws:") {
		node.Labels = map[string]string{v1alpha1.MarketLabel: "on-demand"}
	}

	return node
}

func (n nodes) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	_, err := call(n.route, func(cluster *Cluster) (*Node, error) {
		switch node, only := cluster.Node(name), options.Preconditions; {
		case node == nil:
			return nil, notFound(name)
		case only != nil && only.UID != nil && *only.UID != node.UID:
			return nil, apierrors.NewConflict(corev1.Resource("nodes"), name, errors.New("it has another UID"))
		default:
			cluster.DeleteNode("hostler", name)

			return node, nil
		}
	})

	return err
}

type secrets struct {
	corev1client.SecretInterface

	route route
}

func (s secrets) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Secret, error) {
	return call(s.route, func(cluster *Cluster) (*corev1.Secret, error) { return get(cluster.Secrets, name) })
}

func (s secrets) Create(_ context.Context, secret *corev1.Secret, _ metav1.CreateOptions) (*corev1.Secret, error) {
	return call(s.route, func(cluster *Cluster) (*corev1.Secret, error) { return put(cluster.Secrets, secret, false) })
}

func (s secrets) Update(_ context.Context, secret *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
	return call(s.route, func(cluster *Cluster) (*corev1.Secret, error) { return put(cluster.Secrets, secret, true) })
}

func (s secrets) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	_, err := call(s.route, func(cluster *Cluster) (*corev1.Secret, error) {
		defer delete(cluster.Secrets, name)

		return get(cluster.Secrets, name)
	})

	return err
}

type configMaps struct {
	corev1client.ConfigMapInterface

	route route
}

func (c configMaps) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ConfigMap, error) {
	return call(c.route, func(cluster *Cluster) (*corev1.ConfigMap, error) { return get(cluster.ConfigMaps, name) })
}

func (c configMaps) Create(_ context.Context, configMap *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	return call(c.route, func(cluster *Cluster) (*corev1.ConfigMap, error) { return put(cluster.ConfigMaps, configMap, false) })
}

func (c configMaps) Update(_ context.Context, configMap *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	return call(c.route, func(cluster *Cluster) (*corev1.ConfigMap, error) { return put(cluster.ConfigMaps, configMap, true) })
}
