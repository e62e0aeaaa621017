package pki

import (
	"crypto/x509/pkix"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Holder is whom a kubeconfig is for.
type Holder struct {
	// Label is part of the names of its entries.
	Label    string
	User     string
	Groups   []string
	Lifetime time.Duration
	// Namespace, if set, is that of its context.
	Namespace string
}

// Administrator may do anything.
func Administrator(lifetime time.Duration) Holder {
	return Holder{Label: "admin", User: "hostler-admin", Groups: []string{"system:masters"}, Lifetime: lifetime}
}

// AdminKubeconfig returns an administrator's credential for an API server that trusts the authority.
func (a *Authority) AdminKubeconfig(cluster, server string, lifetime time.Duration, now time.Time) ([]byte, error) {
	return a.Kubeconfig(cluster, clientcmdapi.Cluster{Server: server}, Administrator(lifetime), now)
}

// Kubeconfig returns a credential for an API server that trusts the authority. Its entries are named after the cluster,
// so that it can be merged with others.
func (a *Authority) Kubeconfig(cluster string, server clientcmdapi.Cluster, holder Holder, now time.Time) ([]byte, error) {
	certificate, key, err := a.Issue(Leaf{Subject: pkix.Name{CommonName: holder.User, Organization: holder.Groups}, Lifetime: holder.Lifetime}, now)
	if err != nil {
		return nil, err
	}

	user := cluster + "-" + holder.Label
	context := user + "@" + cluster
	server.CertificateAuthorityData = a.PEM()

	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: &server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: certificate, ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{context: {Cluster: cluster, AuthInfo: user, Namespace: holder.Namespace}},
		CurrentContext: context,
	})
}
