package admission

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/internal/yamlalias"
)

var namesKubeconfig = admissionv1.MatchCondition{Name: "names-kubeconfig", Expression: "object.metadata.name.endsWith('-kubeconfig')"}

// kubeconfig refuses one that names files. Cluster API would read them as the server, and send them to whichever address it gives.
func kubeconfig(stored *corev1.Secret) field.ErrorList {
	if err := yamlalias.Check(stored.Data[secret.KubeconfigDataName]); err != nil {
		return field.ErrorList{field.Forbidden(field.NewPath("data", secret.KubeconfigDataName), err.Error())}
	}

	// What is no kubeconfig leads nowhere.
	file, _ := clientcmd.Load(stored.Data[secret.KubeconfigDataName])
	if file == nil {
		return nil
	}

	var reachesOut bool

	for _, cluster := range file.Clusters {
		reachesOut = reachesOut || cluster.CertificateAuthority != ""
	}

	for _, user := range file.AuthInfos {
		reachesOut = reachesOut || user.ClientCertificate+user.ClientKey+user.TokenFile != "" || user.Exec != nil || user.AuthProvider != nil
	}

	if !reachesOut {
		return nil
	}

	return field.ErrorList{field.Forbidden(field.NewPath("data", secret.KubeconfigDataName),
		"a cluster's kubeconfig must hold its keys itself, and name no file or program")}
}

// ownClass refuses a ClusterClass of another namespace, whose templates would be copied into this one.
func ownClass(cluster *clusterv1.Cluster) field.ErrorList {
	if namespace := cluster.Spec.Topology.ClassRef.Namespace; namespace != "" && namespace != cluster.Namespace {
		return field.ErrorList{field.Forbidden(spec.Child("topology", "classRef", "namespace"), "must be the Cluster's own")}
	}

	return nil
}
