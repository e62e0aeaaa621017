package pki

import (
	"crypto/x509/pkix"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// AdminKubeconfig returns an administrator's credential for an API server that trusts the authority.
// Its entries are named after the cluster, so that it can be merged with others.
func (a *Authority) AdminKubeconfig(cluster, server string, lifetime time.Duration, now time.Time) ([]byte, error) {
	certificate, key, err := a.Issue(Leaf{
		Subject:  pkix.Name{CommonName: "hostler-admin", Organization: []string{"system:masters"}},
		Lifetime: lifetime,
	}, now)
	if err != nil {
		return nil, err
	}

	user := cluster + "-admin"
	context := user + "@" + cluster

	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: server, CertificateAuthorityData: a.PEM()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: certificate, ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{context: {Cluster: cluster, AuthInfo: user}},
		CurrentContext: context,
	})
}
