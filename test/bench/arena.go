package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/source"
	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/test/driver"
)

// The arena has a host to spare, for a replacement.
const members, workers, arenaHosts = 3, 2, 6

// podNetwork makes a Node Ready, and costs every contender the same.
const podNetwork = `mkdir -p /etc/cni/net.d; echo '{"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "bridge", "bridge": "cni0",
	"isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}' > /etc/cni/net.d/10-own.conflist`

// arena is a new lab whose hosts have the bundle in their caches, with a balancer in front of them.
type arena struct {
	driver.Hostler

	api     client.Client
	bundle  v1alpha1.Bundle
	network *os.File
}

func hostNames(first, last int) (names []string) {
	for number := first; number <= last; number++ {
		names = append(names, fmt.Sprint("host-", number))
	}

	return names
}

func withArena(ctx context.Context, use func(*arena) error) error {
	return withLab(ctx, arenaHosts, func(hostler driver.Hostler) (err error) {
		a := &arena{Hostler: hostler}
		if a.api, err = hostler.Management(); err != nil {
			return err
		}

		if a.network, err = hostler.Network(ctx, control.ServerName); err != nil {
			return err
		}
		defer func() { _ = a.network.Close() }()

		if err := a.equip(ctx); err != nil {
			return err
		}

		var listener net.Listener

		err = confine.InNetwork(a.network, func() (err error) {
			listener, err = new(net.ListenConfig).Listen(ctx, "tcp4", balancerAddress)

			return err
		})
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()

		go a.balance(ctx, listener)

		return use(a)
	})
}

func (a *arena) equip(ctx context.Context) error {
	store, err := bundle.Open(a.Home.LabServer().Bundles())
	key := client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: v1alpha1.BundleName(source.Version, runtime.GOARCH)}

	if err := errors.Join(err, a.api.Get(ctx, key, &a.bundle)); err != nil {
		return err
	}

	artifacts := slices.Concat(a.bundle.Spec.Programs, a.bundle.Spec.CNIPlugins)
	for _, image := range a.bundle.Spec.Images {
		artifacts = append(artifacts, image.Artifact)
	}

	for _, host := range hostNames(1, arenaHosts) {
		_, shellErr := a.Shell(ctx, host, podNetwork)
		err = errors.Join(err, shellErr)

		for _, artifact := range artifacts {
			err = errors.Join(err, cache(store, artifact, filepath.Join(a.Home.Lab(), "hosts", host, "lib", "hostler", "cache")))
		}
	}

	// Writing the copies out would take from the time that is measured.
	syscall.Sync()

	return err
}

func cacheName(artifact v1alpha1.Artifact) string {
	return strings.TrimPrefix(artifact.Digest, "sha256:")
}

func cache(store *bundle.Store, artifact v1alpha1.Artifact, folder string) error {
	blob, err := store.OpenBlob(artifact.Digest)
	if err != nil {
		return err
	}
	defer func() { _ = blob.Close() }()

	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}

	file, err := os.OpenFile(filepath.Join(folder, cacheName(artifact)), os.O_WRONLY|os.O_CREATE, 0o755)
	if err != nil {
		return err
	}

	_, err = io.Copy(file, blob)

	return errors.Join(err, file.Close())
}

// dial does so from the lab's gateway.
func (a *arena) dial(ctx context.Context, network, address string) (connection net.Conn, err error) {
	err = confine.InNetwork(a.network, func() (err error) {
		connection, err = new(net.Dialer).DialContext(ctx, network, address)

		return err
	})

	return connection, err
}

func (a *arena) awaitNodes(ctx context.Context, kubeconfig []byte) error {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return err
	}

	config.Dial = a.dial

	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}

	return await(ctx, "the Nodes", func() bool {
		nodes, err := cluster.CoreV1().Nodes().List(ctx, metav1.ListOptions{})

		return err == nil && len(nodes.Items) == members+workers &&
			!slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return !driver.NodeReady(&node) })
	})
}
