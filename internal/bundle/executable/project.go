package executable

import (
	"regexp"

	"hostler.dev/hostler/internal/bundle"
)

// project says where the programs of one project record their version.
type project struct {
	// module is the Go module whose version is the project's.
	module string
	// stamp is the variable that release builds set with the linker's -X flag.
	stamp string
	// needsStamp marks programs that report v0.0.0 without one, whatever they were built from.
	needsStamp bool
	// variable matches the global string in which the source code itself holds the version.
	variable *regexp.Regexp
	// ownCommand marks projects whose main packages are named after their programs.
	ownCommand bool
}

var (
	kubernetes = project{
		module:     "k8s.io/kubernetes",
		stamp:      "k8s.io/component-base/version.gitVersion",
		needsStamp: true,
		ownCommand: true,
	}
	containerd = project{
		module:     "github.com/containerd/containerd/v2",
		stamp:      "github.com/containerd/containerd/v2/version.Version",
		variable:   regexp.MustCompile(`^\d+\.\d+\.\d+\S*\+unknown$`),
		ownCommand: true,
	}
	runc = project{
		module:     "github.com/opencontainers/runc",
		stamp:      "main.version",
		variable:   regexp.MustCompile(`^\d+\.\d+\.\d+\S*\n$`),
		ownCommand: true,
	}
	cniPlugins = project{
		module:     "github.com/containernetworking/plugins",
		stamp:      "github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion",
		ownCommand: true,
	}
	etcd = project{
		module: "go.etcd.io/etcd/api/v3",
		// Next to its version, etcd holds the oldest that it can join: 3.0.0.
		variable: regexp.MustCompile(`^3\.[1-9]\d*\.\d+\S*$`),
	}
	coreDNS = project{
		module: "github.com/coredns/coredns",
	}
	flannel = project{
		module: "github.com/flannel-io/flannel",
		stamp:  "github.com/flannel-io/flannel/pkg/version.Version",
	}
)

// IsKubernetes reports whether a program or component carries the bundle's own version.
func IsKubernetes(name string) bool {
	return projectOf(name) == kubernetes
}

// projectOf takes the name of a file or component. A name that is not known is that of a CNI plugin.
func projectOf(name string) project {
	switch name {
	case bundle.ProgramKubeadm, bundle.ProgramKubelet, bundle.ComponentAPIServer,
		bundle.ComponentControllerManager, bundle.ComponentScheduler, bundle.ComponentKubeProxy:
		return kubernetes
	case bundle.ProgramContainerd, bundle.ProgramShim, bundle.ProgramCtr:
		return containerd
	case bundle.ProgramRunc:
		return runc
	case bundle.ComponentEtcd:
		return etcd
	case bundle.ComponentCoreDNS:
		return coreDNS
	case bundle.ComponentFlannel:
		return flannel
	default:
		return cniPlugins
	}
}
