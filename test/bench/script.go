package main

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/bundle"
)

//go:embed kubeadm.sh
var kubeadmScript string

// byScript installs all hosts at once. After init the workers join at once, and the other members one after the other.
type byScript struct{ *arena }

func (byScript) prepare(context.Context) error { return nil }

func (s byScript) create(ctx context.Context) error {
	var installs, joins errgroup.Group

	for _, host := range hostNames(1, members+workers) {
		installs.Go(func() error { return s.on(ctx, host, "install") })
	}

	if err := installs.Wait(); err != nil {
		return err
	}

	if err := s.on(ctx, "host-1", "init"); err != nil {
		return err
	}

	for _, host := range hostNames(members+1, members+workers) {
		joins.Go(func() error { return s.on(ctx, host, "join") })
	}

	joins.Go(func() error {
		for _, host := range hostNames(2, members) {
			if err := s.on(ctx, host, "join_as_member"); err != nil {
				return err
			}
		}

		return nil
	})

	if err := joins.Wait(); err != nil {
		return err
	}

	kubeconfig, err := s.Shell(ctx, "host-1", "cat /etc/kubernetes/admin.conf")
	if err != nil {
		return err
	}

	return s.awaitNodes(ctx, []byte(kubeconfig))
}

// on gives a host the images of its role, as the agent would.
func (s byScript) on(ctx context.Context, host, function string) error {
	needed := []string{bundle.ComponentPause, bundle.ComponentKubeProxy, bundle.ComponentCoreDNS}
	member := slices.Contains(hostNames(1, members), host)

	var images []v1alpha1.Artifact

	for _, image := range s.bundle.Spec.Images {
		if slices.Contains(needed, image.Component) || member && image.Component != bundle.ComponentFlannel {
			images = append(images, image.Artifact)
		}
	}

	_, err := s.Run(ctx, "lab", "exec", host, "--", "env",
		"PROGRAMS="+cached(s.bundle.Spec.Programs), "PLUGINS="+cached(s.bundle.Spec.CNIPlugins), "IMAGES="+cached(images),
		"VERSION="+s.bundle.Spec.Version, "SANDBOX="+s.bundle.Image(bundle.ComponentPause),
		"ETCD="+s.bundle.Tag(bundle.ComponentEtcd), "DNS="+s.bundle.Tag(bundle.ComponentCoreDNS),
		"ENDPOINT="+balancerAddress, "TOKEN=bench0.0123456789abcdef", "KEY="+strings.Repeat("ab", 32),
		"sh", "-ec", kubeadmScript+function)

	return err
}

func cached(artifacts []v1alpha1.Artifact) (list string) {
	for _, artifact := range artifacts {
		list += fmt.Sprintf(" %s=%s", artifact.Name, path.Join(state.Path, "cache", cacheName(artifact)))
	}

	return list
}
