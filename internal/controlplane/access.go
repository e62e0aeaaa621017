package controlplane

import (
	"bytes"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/internal/workload"
)

// access is a stored kubeconfig, parsed.
type access struct {
	source []byte
	config *rest.Config
	// expiry is zero if there is no certificate to read.
	expiry time.Time
}

// accesses remembers each ControlPlane's kubeconfig by its UID. Parsing that was half of the cost of a pass.
type accesses struct{ sync.Map }

func (a *accesses) of(snapshot *Snapshot, stored *corev1.Secret) (access, error) {
	source := stored.Data[secret.KubeconfigDataName]

	remembered, _ := a.Load(snapshot.ControlPlane.UID)
	if known, found := remembered.(access); found && bytes.Equal(known.source, source) {
		return known, nil
	}

	config, err := workload.Config(stored)
	if err != nil {
		return access{}, err
	}

	parsed := access{source: source, config: config}
	if chain, err := cert.ParseCertsPEM(config.CertData); err == nil {
		parsed.expiry = chain[0].NotAfter
	}

	a.Store(snapshot.ControlPlane.UID, parsed)

	return parsed, nil
}
