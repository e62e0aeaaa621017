package inspect

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/system"
	"hostler.dev/hostler/internal/wire"
)

var (
	ports = []struct {
		number       uint64
		user         string
		controlPlane bool
	}{
		{10250, "kubelet", false}, {10248, "kubelet", false}, {10256, "kube-proxy", false},
		{6443, "kube-apiserver", true}, {2379, "etcd", true}, {2380, "etcd", true},
		{10257, "kube-controller-manager", true}, {10259, "kube-scheduler", true},
	}

	// tools are the programs without which kubeadm's own preflight fails.
	tools = []struct{ name, source string }{{"cp", "coreutils"}, {"losetup", "util-linux"}, {"mount", "util-linux"}}

	unitFolders = []string{"/etc/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}

	clusterFiles = []string{
		"/etc/kubernetes/admin.conf", "/etc/kubernetes/kubelet.conf", "/etc/kubernetes/bootstrap-kubelet.conf",
		"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/manifests/etcd.yaml", "/etc/kubernetes/manifests/kube-apiserver.yaml",
		"/etc/kubernetes/manifests/kube-controller-manager.yaml", "/etc/kubernetes/manifests/kube-scheduler.yaml",
		"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/pki",
	}
)

// PodLinks names the interfaces that a node's default network creates.
func PodLinks() []string {
	return []string{"cni0", "flannel.1", "flannel-v6.1", "kube-ipvs0"}
}

// Problems lists what would stop a new node here, leaving out what the claim, if any, put there itself.
func (i Inspector) Problems(claim *journal.Claim) []*wire.Problem {
	if claim == nil {
		claim = &journal.Claim{}
	}

	own := claim.Changes
	own.Files = slices.Clone(own.Files)

	for _, path := range claim.Managed.Paths() {
		own.Files = append(own.Files, disk.File{Path: path})
	}

	problems := slices.Concat(i.unaccepted(i.swap()), i.kubelet(own), i.leftovers(own), i.runtime(own), i.tools(), i.address())

	// From its first file on, a claim uses the disk, and its NodeConfigs may run a firewall.
	if len(own.Files) == 0 {
		problems = append(problems, i.unaccepted(i.settings())...)
	}

	running := claim.Attempt != nil || claim.Phase == journal.Bootstrapped || claim.Ending()
	if !running || claim.Changes.Network == nil {
		problems = append(problems, i.ports()...)
	}

	return problems
}

func (i Inspector) kubelet(own journal.Changes) []*wire.Problem {
	found := i.foreign(own, slices.Concat(
		inFolders(system.SearchPath(), "kubelet", "k3s", "rke2", "k0s"), inFolders(unitFolders, "kubelet.service")))
	if len(found) == 0 {
		return nil
	}

	return problem("KubeletPresent",
		"Kubernetes is already installed ("+found[0]+"): uninstall it, since Hostler brings its own")
}

func (i Inspector) leftovers(own journal.Changes) []*wire.Problem {
	found := i.foreign(own, clusterFiles)

	const etcd = "/var/lib/etcd"
	if !own.Covers(etcd) && slices.ContainsFunc(i.Disk.List(etcd), func(name string) bool { return name != "lost+found" }) {
		found = append(found, etcd)
	}

	links, _ := i.Network.Links()
	for _, link := range links {
		if own.Network == nil && slices.Contains(PodLinks(), link.Name) {
			found = append(found, "the interface "+link.Name)
		}
	}

	if len(found) == 0 {
		return nil
	}

	return problem("ClusterLeftovers",
		"another cluster left things behind; save what you need and remove them: "+strings.Join(found, ", "))
}

func (i Inspector) runtime(own journal.Changes) []*wire.Problem {
	found := i.foreign(own, slices.Concat(
		inFolders(system.SearchPath(), "dockerd", "containerd", "crio"),
		inFolders(unitFolders, "containerd.service"),
		[]string{"/run/containerd/containerd.sock", "/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db"}))
	if len(found) == 0 {
		return nil
	}

	return problem("RuntimePresent", "another container runtime is here ("+found[0]+
		"), and Hostler never replaces or stops one: uninstall it and remove its data, or use another host")
}

func (i Inspector) tools() []*wire.Problem {
	var problems []*wire.Problem

	for _, tool := range tools {
		if !i.hasProgram(tool.name) {
			problems = append(problems, problem("ToolMissing",
				fmt.Sprintf("kubeadm needs the program %s: install it (it is part of %s)", tool.name, tool.source))...)
		}
	}

	return problems
}

func (i Inspector) hasProgram(name string) bool {
	return slices.ContainsFunc(inFolders(system.SearchPath(), name), i.Disk.Exists)
}

func (i Inspector) address() []*wire.Problem {
	if _, found := i.NodeLink(""); found {
		return nil
	}

	return problem("NoAddress",
		"no interface has an address that other nodes could reach: give one an address and bring it up")
}

func (i Inspector) ports() []*wire.Problem {
	listening := slices.Concat(i.listeners("/proc/net/tcp"), i.listeners("/proc/net/tcp6"))

	var problems []*wire.Problem

	for _, port := range ports {
		if slices.Contains(listening, port.number) {
			problems = append(problems, &wire.Problem{
				Reason: "PortInUse",
				Message: fmt.Sprintf("%s needs port %d, which is in use: stop the program that `ss -ltnp` shows on it",
					port.user, port.number),
				ControlPlaneOnly: port.controlPlane,
			})
		}
	}

	return problems
}

// listeners reads a socket table. Trying to bind instead could take a port from kubelet just as it starts.
func (i Inspector) listeners(table string) []uint64 {
	const listen = "0A"

	file, err := os.Open(i.Disk.Path(table))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()

	var numbers []uint64

	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) < 4 || fields[3] != listen {
			continue
		}

		_, port, _ := strings.Cut(fields[1], ":")
		if number, err := strconv.ParseUint(port, 16, 16); err == nil {
			numbers = append(numbers, number)
		}
	}

	return numbers
}

// foreign returns the paths that exist and are not the claim's, by their own name or through a linked folder.
func (i Inspector) foreign(own journal.Changes, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if own.Covers(path) || !i.Disk.Exists(path) {
			return true
		}

		location, err := i.Disk.Resolve(path)

		return err == nil && own.Covers(location)
	})
}

func inFolders(folders []string, names ...string) []string {
	var paths []string

	for _, name := range names {
		for _, folder := range folders {
			paths = append(paths, filepath.Join(folder, name))
		}
	}

	return paths
}

func problem(reason, message string) []*wire.Problem {
	return []*wire.Problem{{Reason: reason, Message: message}}
}
