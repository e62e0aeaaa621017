package driver

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/reconcile"
)

const requestTimeout = 10 * time.Second

// Connect returns a client that outlasts the death of the host that it talks to.
func Connect(kubeconfig []byte) (client.Client, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}

	// HTTP/2 would keep every later request on a connection to a host that has lost its power.
	config.QPS, config.Timeout, config.WarningHandler, config.NextProtos = -1, requestTimeout, rest.NoWarnings{}, []string{"http/1.1"}

	return client.New(config, client.Options{Scheme: reconcile.NewScheme()})
}

// Management connects to the lab's server.
func (h Hostler) Management() (client.Client, error) {
	kubeconfig, err := os.ReadFile(h.Home.LabKubeconfig())
	if err != nil {
		return nil, err
	}

	return Connect(kubeconfig)
}

// PID returns that of the lab's server, or of a host's systemd.
func (h Hostler) PID(ctx context.Context, name string) (int, error) {
	members, err := Read[[]control.Member](ctx, h, "lab", "list")
	if err != nil {
		return 0, err
	}

	index := slices.IndexFunc(members, func(member control.Member) bool { return member.Name == name })
	if index < 0 {
		return 0, fmt.Errorf("the lab has no %s", name)
	}

	return members[index].PID, nil
}

// Network opens the network namespace of the lab's server, or of a host.
func (h Hostler) Network(ctx context.Context, name string) (*os.File, error) {
	pid, err := h.PID(ctx, name)
	if err != nil {
		return nil, err
	}

	return os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
}

// NodeReady reports whether it is.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
