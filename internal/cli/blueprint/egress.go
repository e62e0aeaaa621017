package blueprint

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

const proxyKey = "url"

// egress returns the objects that give containerd its proxy and authorities.
func (c Cluster) egress() ([]client.Object, error) {
	way, err := c.Egress.Read()

	switch {
	case err != nil:
		return nil, err
	case way.Proxy == nil && len(way.Exempt) > 0:
		return nil, errors.New("--no-proxy needs --proxy")
	case way.Proxy == nil && way.Authorities == "":
		return nil, nil
	}

	meta := metav1.ObjectMeta{Namespace: c.Namespace, Name: v1alpha1.EgressName(c.Name), Labels: map[string]string{clusterv1.ClusterNameLabel: c.Name}}
	config := &v1alpha1.NodeConfig{ObjectMeta: meta, Spec: v1alpha1.NodeConfigSpec{ClusterName: c.Name}}
	config.Spec.ExtraCAs = way.Authorities

	switch {
	case way.Proxy == nil:
		return []client.Object{config}, nil
	case way.Proxy.User == nil:
		config.Spec.Proxy = &v1alpha1.Proxy{URL: way.Proxy.String(), NoProxy: way.Exempt}

		return []client.Object{config}, nil
	default:
		source := &v1alpha1.ContentSource{SecretKeyRef: v1alpha1.SecretKey{Name: meta.Name, Key: proxyKey}}
		config.Spec.Proxy = &v1alpha1.Proxy{URLFrom: source, NoProxy: way.Exempt}

		return []client.Object{&corev1.Secret{ObjectMeta: *meta.DeepCopy(), StringData: map[string]string{proxyKey: way.Proxy.String()}}, config}, nil
	}
}
