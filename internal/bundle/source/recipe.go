package source

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"path"
	"strings"

	"hostler.dev/hostler/internal/bundle"
)

// Version is the one Kubernetes version that can be built from source.
const Version = "v1.36.3"

// These must match the pinned modules. The checks of a draft refuse the programs otherwise.
const (
	etcdVersion       = "v3.6.14"
	coreDNSVersion    = "v1.14.2"
	flannelVersion    = "v0.28.11"
	containerdVersion = "v2.4.2"
	runcVersion       = "v1.5.3"
	cniVersion        = "v1.10.0"
	pauseVersion      = "v3.10.2"
)

// revision is raised when a change outside the recipe, such as to the layout of images, must rebuild cached bundles.
const revision = 1

// modules holds one Go module per folder. Their go.mod and go.sum are called pinned.mod and pinned.sum, as
// nothing can be embedded from a nested module, and the underscore hides them from this module's ./... pattern.
//
//go:embed all:_modules
var modules embed.FS

// target is one run of `go build`.
type target struct {
	Title   string
	Version string
	// Module is the folder in modules.
	Module string
	// Packages maps the name of a file or component to its main package.
	Packages map[string]string
	// Flags change what is compiled. Where there are none, the build cache is shared with Hostler's own build.
	Flags []string
	// LinkerFlags are added to those that strip the programs.
	LinkerFlags []string
	Cgo         bool
}

func targets() []target {
	return []target{
		{
			Title: "containerd", Version: containerdVersion, Module: "runtime",
			Packages: commands("github.com/containerd/containerd/v2/cmd",
				bundle.ProgramContainerd, bundle.ProgramShim, bundle.ProgramCtr),
			Flags:       []string{"-tags=no_btrfs,no_devmapper,no_zfs,urfave_cli_no_docs"},
			LinkerFlags: []string{"-X", "github.com/containerd/containerd/v2/version.Version=" + containerdVersion},
		},
		{
			Title: "runc", Version: runcVersion, Module: "runtime",
			Packages:    commands("github.com/opencontainers", bundle.ProgramRunc),
			Flags:       []string{"-tags=seccomp,urfave_cli_no_docs,netgo,osusergo"},
			LinkerFlags: []string{"-linkmode", "external", "-extldflags", "-static"},
			Cgo:         true,
		},
		{
			Title: "CNI plugins", Version: cniVersion, Module: "runtime",
			Packages: commands("github.com/containernetworking/plugins/plugins",
				"main/bridge", "main/loopback", "ipam/host-local", "meta/portmap"),
			LinkerFlags: []string{
				"-X", "github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion=" + cniVersion,
			},
		},
		{
			Title: "Kubernetes", Version: Version, Module: "kubernetes",
			Packages: commands("k8s.io/kubernetes/cmd",
				bundle.ProgramKubeadm, bundle.ProgramKubelet, bundle.ComponentAPIServer,
				bundle.ComponentControllerManager, bundle.ComponentScheduler, bundle.ComponentKubeProxy),
			LinkerFlags: kubernetesStamps(),
		},
		{
			Title: "etcd", Version: etcdVersion, Module: "kubernetes",
			Packages: map[string]string{bundle.ComponentEtcd: "go.etcd.io/etcd/server/v3"},
		},
		{
			Title: "CoreDNS", Version: coreDNSVersion, Module: "kubernetes",
			Packages: map[string]string{bundle.ComponentCoreDNS: "./cmd/coredns"},
		},
		{
			Title: "flannel", Version: flannelVersion, Module: "flannel",
			Packages:    map[string]string{bundle.ComponentFlannel: "./cmd/flanneld"},
			LinkerFlags: []string{"-X", "github.com/flannel-io/flannel/pkg/version.Version=" + flannelVersion},
		},
	}
}

// commands lists main packages under one prefix, each by the last element of its path.
func commands(prefix string, paths ...string) map[string]string {
	packages := map[string]string{}
	for _, relative := range paths {
		packages[path.Base(relative)] = path.Join(prefix, relative)
	}

	return packages
}

func kubernetesStamps() []string {
	numbers := strings.Split(strings.TrimPrefix(Version, "v"), ".")
	settings := []string{"gitVersion=" + Version, "gitMajor=" + numbers[0], "gitMinor=" + numbers[1], "gitCommit="}

	var flags []string

	for _, versionPackage := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		for _, setting := range settings {
			flags = append(flags, "-X", versionPackage+"."+setting)
		}
	}

	return flags
}

// recipeKey changes whenever the recipe would give another bundle.
func recipeKey() (string, error) {
	recipe := struct {
		Revision int
		Pause    string
		Targets  []target
		Files    map[string][]byte
	}{Revision: revision, Pause: pauseVersion, Targets: targets(), Files: map[string][]byte{}}

	err := fs.WalkDir(modules, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			recipe.Files[name], err = modules.ReadFile(name)
		}

		return err
	})
	if err != nil {
		return "", err
	}

	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(recipe); err != nil {
		return "", err
	}

	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}
