// Package survey keeps a view of each workload cluster that is autoscaled, by watching it. While nothing changes there, it asks nothing.
package survey

import (
	"bytes"
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/workload"
)

// Surveyor watches clusters.
type Surveyor struct {
	Dial workload.Dialer

	mutex   sync.Mutex
	watches map[types.NamespacedName]*watch
}

// Look returns the view of a cluster, or nil until there is one. The first call starts a watch, which lasts
// as long as its ctx, and tells wake how soon each change should be acted on.
func (s *Surveyor) Look(
	ctx context.Context, cluster types.NamespacedName, kubeconfig *corev1.Secret, wake func(time.Duration),
) (*packing.Cluster, error) {
	running, err := s.watchOf(ctx, cluster, kubeconfig, wake)
	if err != nil || !running.synced.Load() {
		return nil, err
	}

	return running.view(), nil
}

func (s *Surveyor) watchOf(ctx context.Context, cluster types.NamespacedName, kubeconfig *corev1.Secret, wake func(time.Duration)) (*watch, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	source, running := kubeconfig.Data[secret.KubeconfigDataName], s.watches[cluster]
	if running != nil && bytes.Equal(running.source, source) {
		return running, nil
	}

	config, err := workload.Config(kubeconfig)
	if err != nil {
		return nil, err
	}

	// It would cut every watch short.
	config.Timeout = 0
	config.ContentType = "application/vnd.kubernetes.protobuf"

	api, err := s.Dial(config)
	if err != nil {
		return nil, err
	}

	next, err := startWatch(ctx, api, wake)
	if err != nil {
		return nil, err
	}

	if running != nil {
		running.stop()
	}

	if s.watches == nil {
		s.watches = map[types.NamespacedName]*watch{}
	}

	next.source, s.watches[cluster] = source, next

	return next, nil
}

// Forget ends the watch of a cluster, if there is one.
func (s *Surveyor) Forget(cluster types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if running := s.watches[cluster]; running != nil {
		running.stop()
		delete(s.watches, cluster)
	}
}
