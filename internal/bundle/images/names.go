// Package images names, assembles and examines the images of a bundle, without a container runtime.
package images

import (
	"regexp"
	"strings"

	"hostler.dev/hostler/internal/bundle"
)

// revisionPattern matches the image revision that follows the version in an etcd tag.
var revisionPattern = regexp.MustCompile(`-\d+$`)

// Repository returns the official repository of a component, which is also kubeadm's default.
func Repository(component string) string {
	switch component {
	case bundle.ComponentCoreDNS:
		return "registry.k8s.io/coredns/coredns"
	case bundle.ComponentFlannel:
		return "ghcr.io/flannel-io/flannel"
	default:
		return "registry.k8s.io/" + component
	}
}

// ProgramPath returns where a component's official image has its program.
func ProgramPath(component string) string {
	switch component {
	case bundle.ComponentCoreDNS, bundle.ComponentPause:
		return "/" + component
	case bundle.ComponentFlannel:
		return "/opt/bin/flanneld"
	default:
		return "/usr/local/bin/" + component
	}
}

// TagFor spells a version the way the component's official tags do.
func TagFor(component, version string) string {
	bare := strings.TrimPrefix(version, "v")

	switch {
	case component == bundle.ComponentEtcd && !revisionPattern.MatchString(bare):
		return bare + "-0"
	case component == bundle.ComponentEtcd, component == bundle.ComponentPause:
		return bare
	default:
		return "v" + bare
	}
}

// VersionIn returns the version that a tag promises.
func VersionIn(tag string) string {
	return "v" + strings.TrimPrefix(revisionPattern.ReplaceAllString(tag, ""), "v")
}
