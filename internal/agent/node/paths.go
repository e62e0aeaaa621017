package node

import "hostler.dev/hostler/internal/agent/state"

const (
	programFolder    = "/usr/local/bin"
	pluginFolder     = "/opt/cni/bin"
	kubernetesFolder = "/etc/kubernetes"
	kubeletFolder    = "/var/lib/kubelet"
	etcdFolder       = "/var/lib/etcd"
	containerdRoot   = "/var/lib/containerd"
	containerdState  = "/run/containerd"
	networkFolder    = "/etc/cni/net.d"
	namespaceFolder  = "/run/netns"
	unitFolder       = "/etc/systemd/system"

	// spareNetworkFolder stands in for networkFolder when that holds someone else's networks.
	spareNetworkFolder = "/etc/containerd/net.d"

	containerdConfig = "/etc/containerd/config.toml"
	networkTemplate  = "/etc/containerd/cni.template"
	modulesFile      = "/etc/modules-load.d/hostler.conf"
	settingsFile     = "/etc/sysctl.d/99-zz-hostler.conf"
	discoveryFile    = kubernetesFolder + "/discovery.conf"
	etcdManifest     = kubernetesFolder + "/manifests/etcd.yaml"
	kubeadmConfig    = state.Path + "/kubeadm.yaml"
	localConfig      = state.Path + "/kubeadm-local.yaml"
	scriptFile       = state.Path + "/script.sh"
	identityDropIn   = unitFolder + "/kubelet.service.d/11-hostler-identity.conf"
	sudoersFile      = "/etc/sudoers.d/90-hostler-users"
	backupFolder     = state.Path + "/originals"

	containerdUnit = "containerd.service"
	kubeletUnit    = "kubelet.service"
)

// The folders from which a release removes all that was not there before. docs/agent.md lists them too.
var (
	runtimeFolders = []string{
		containerdRoot, containerdState, "/opt/containerd", "/run/nri", networkFolder, spareNetworkFolder,
	}
	kubeletFolders = []string{
		kubernetesFolder, kubeletFolder, etcdFolder, "/var/lib/cni", "/run/cni", "/run/flannel",
		"/var/log/pods", "/var/log/containers", "/usr/libexec/kubernetes",
	}
)

// byproducts are shared paths that a node creates if they are missing. A release removes them only if empty.
var byproducts = []string{namespaceFolder, "/run/xtables.lock", "/lib/modules", "/etc/ssl/certs"}

// kubeadmFiles is what kubeadm writes below kubernetesFolder.
var kubeadmFiles = []string{
	"manifests/etcd.yaml", "manifests/kube-apiserver.yaml", "manifests/kube-controller-manager.yaml",
	"manifests/kube-scheduler.yaml", "admin.conf", "super-admin.conf", "kubelet.conf", "bootstrap-kubelet.conf",
	"controller-manager.conf", "scheduler.conf", "pki", "tmp",
}
