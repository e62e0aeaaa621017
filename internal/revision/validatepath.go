package revision

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/configplan"
)

const (
	maxPathBytes = 1024

	agentUnit = "hostler-agent.service"
	// agentPrefixUnit has drop-ins that systemd gives to every service whose name begins so.
	agentPrefixUnit = "hostler-.service"

	seccompFolder      = "/var/lib/kubelet/seccomp"
	kubeletCredentials = "/var/lib/kubelet/config.json"
)

// aliases lead to the same place on some hosts, or systemd reads them as one.
var aliases = map[string]string{
	"/lib": "/usr/lib", "/lib64": "/usr/lib64", "/bin": "/usr/bin", "/sbin": "/usr/sbin", "/var/run": "/run",
	"/var/usrlocal": "/usr/local", "/var/opt": "/opt", "/var/home": "/home", "/var/roothome": "/root", "/usr/local/sbin": "/usr/local/bin",

	"/usr/lib/systemd/system": UnitFolder, "/usr/local/lib/systemd/system": UnitFolder, "/run/systemd/system": UnitFolder,
	"/etc/systemd/system.control": UnitFolder, "/run/systemd/system.control": UnitFolder, "/run/systemd/transient": UnitFolder,
}

// reserved has the paths that no fragment may write, nor anything below them. Each reason follows the path in a sentence.
var reserved = []struct {
	paths  []string
	reason string
}{
	{[]string{"/proc", "/sys", "/dev"}, "is the kernel's and holds no regular files; use sysctls, kernelModules, or a unit that writes there"},
	{[]string{KubeletFolder, KubeletDropIn}, "is written by Hostler; use the field kubelet"},
	{[]string{ProxyFile, proxyDropIn, AuthorityFolder, authorityDropIn}, "is written by Hostler; use the fields proxy and extraCAs"},
	{[]string{SysctlFile, "/etc/sysctl.d/99-zz-hostler.conf"}, "is written by Hostler; use the field sysctls"},
	{[]string{ModulesFile, "/etc/modules-load.d/hostler.conf"}, "is written by Hostler; use the field kernelModules"},
	{
		append(below(UnitFolder, agentUnit, agentUnit+".d", agentPrefixUnit+".d", "multi-user.target.wants/"+agentUnit),
			"/usr/local/bin/hostler-agent", "/var/lib/hostler", "/etc/hostler"),
		"belongs to Hostler's agent, which has to outlast a bad change to roll it back; choose another path",
	},
	{
		slices.Concat(below("/usr/local/bin", bundle.Programs()...), below("/opt/cni/bin", bundle.RequiredCNIPlugins()...)),
		"is installed by Hostler from the cluster's bundle; build a bundle with the program that you want",
	},
	{
		below("/etc/containerd", "config.toml", "cni.template"),
		"is written by Hostler; use the field registryMirrors, or a file in /etc/containerd/conf.d",
	},
	{
		slices.Concat(
			below(UnitFolder, configplan.KubeletUnit, configplan.ContainerdUnit, configplan.KubeletUnit+".d/10-kubeadm.conf"),
			below(UnitFolder+"/multi-user.target.wants", configplan.KubeletUnit, configplan.ContainerdUnit)),
		"is written by Hostler; add a drop-in with a name of your own under units",
	},
	{
		below("/etc/kubernetes", "pki", "patches", "tmp", "admin.conf", "super-admin.conf", "kubelet.conf", "bootstrap-kubelet.conf",
			"controller-manager.conf", "scheduler.conf", "discovery.conf"),
		"belongs to kubeadm; give your file another name in /etc/kubernetes",
	},
	{
		below("/etc/kubernetes/manifests", "etcd.yaml", "kube-apiserver.yaml", "kube-controller-manager.yaml", "kube-scheduler.yaml"),
		"belongs to kubeadm; change the ControlPlane's spec.kubeadm",
	},
	{[]string{"/var/lib/kubelet"}, "belongs to the kubelet, but for seccomp/ and config.json; for its settings, use the field kubelet"},
	{[]string{"/var/lib/etcd"}, "holds etcd's data; choose another path"},
	{[]string{"/var/lib/containerd", "/run/containerd"}, "holds containerd's data; choose another path"},
}

func below(folder string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, folder+"/"+name)
	}

	return paths
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// pathFault says why a text is not the one plain spelling of a file's path. It is empty if it is.
func pathFault(name string) string {
	parts := strings.Split(name, "/")

	switch {
	case len(name) > maxPathBytes || slices.ContainsFunc(parts, func(part string) bool { return len(part) > maxNameBytes }):
		return fmt.Sprintf("is too long: a path may have %d bytes, and each name in it %d", maxPathBytes, maxNameBytes)
	case strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }):
		return "has a line break or another character that cannot be seen; remove it"
	case !path.IsAbs(name):
		return "must be absolute, such as /etc/motd"
	case slices.Contains(parts, ".."):
		return "must not climb with '..'; write where it leads"
	case strings.HasSuffix(name, "/"):
		return "ends in a slash, and must name a file; the folders above one are made as needed"
	case name != strings.TrimSpace(name):
		return "ends in a space; remove it"
	case name != path.Clean(name):
		return "is not in its plain form; write " + path.Clean(name)
	default:
		return ""
	}
}

// resolve follows the aliases, of which one may lead into another.
func resolve(name string) string {
	for alias, target := range aliases {
		if within(name, alias) {
			return resolve(target + strings.TrimPrefix(name, alias))
		}
	}

	return name
}

// ownershipFault says who else has a plain path, or needs it to be a folder. It is empty if nobody does.
func ownershipFault(given string, keys []v1alpha1.AuthorizedKeys) string {
	name := resolve(given)

	switch {
	case name == kubeletCredentials || strings.HasPrefix(name, seccompFolder+"/"):
		return ""
	case strings.HasPrefix(name, OptionsPrefix):
		return OptionsPrefix + "* is written by Hostler; use the field kernelModules"
	}

	for _, group := range reserved {
		if index := slices.IndexFunc(group.paths, func(owned string) bool { return within(name, owned) }); index >= 0 {
			return group.paths[index] + " " + group.reason
		}
	}

	if isNeededFolder(name) {
		return "is a folder that the node needs; name a file in it"
	}

	for _, account := range keys[:min(len(keys), maxEntries)] {
		home := "/home/" + account.User
		if account.User == "root" {
			home = "/root"
		}

		if within(home+"/.ssh/authorized_keys", name) {
			return "is needed for the keys that sshAuthorizedKeys gives " + account.User + "; keep one of the two"
		}
	}

	return ""
}

func isNeededFolder(name string) bool {
	needed := []string{MirrorFolder, path.Dir(OptionsPrefix)}
	for alias, target := range aliases {
		needed = append(needed, alias, target)
	}

	for _, group := range reserved {
		needed = append(needed, group.paths...)
	}

	return slices.ContainsFunc(needed, func(other string) bool { return within(other, name) })
}
