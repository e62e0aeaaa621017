package inspect_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/system"
)

const accepted = "/etc/hostler/accepted-problems"

type (
	network []system.Link
	files   map[string]string
)

func (n network) Links() ([]system.Link, error) { return n, nil }

var card = system.Link{
	Name: "eth0", Kind: "device", MAC: "02:00:00:00:00:01", Default: true,
	Addresses: []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("192.0.2.1")},
}

// host returns a host that is fit but for what it is given.
func host(t *testing.T, extra files, links ...system.Link) inspect.Inspector {
	t.Helper()

	root := disk.Disk{Root: t.TempDir()}
	fit := files{
		"/usr/bin/cp": "", "/sbin/losetup": "", "/bin/mount": "", "/var/lib/etcd/lost+found/1": "",
		"/proc/swaps":       "Filename Type\n",
		"/proc/filesystems": "nodev\toverlay\n", "/proc/sys/net/bridge/bridge-nf-call-iptables": "1", "/sys/module/vxlan/version": "",
		// The room is that of the machine that runs the test.
		accepted: "DiskLow",
		// One port that a node does not need, and a mere connection from one that it does.
		"/proc/net/tcp": "0: 00000000:0016 00000000:0000 0A\n1: 0100007F:280A 0100007F:0016 01\n",
	}

	for _, set := range []files{fit, extra} {
		for name, content := range set {
			require.NoError(t, os.MkdirAll(filepath.Dir(root.Path(name)), 0o755))
			require.NoError(t, os.WriteFile(root.Path(name), []byte(content), 0o644))
		}
	}

	return inspect.Inspector{Disk: root, Network: network(links)}
}

func TestFitHostHasNoProblems(t *testing.T) {
	require.Empty(t, host(t, nil, card).Problems(nil))
}

func TestEachPreflightProblemNamesItsCause(t *testing.T) {
	with := func(name, content string) inspect.Inspector { return host(t, files{name: content}, card) }

	toolless := host(t, nil, card)
	require.NoError(t, os.Remove(toolless.Disk.Path("/sbin/losetup")))

	for _, test := range []struct {
		reason, cause    string
		host             inspect.Inspector
		controlPlaneOnly bool
	}{
		{"SwapOn", "swapoff -a", with("/proc/swaps", "Filename Type\n/swap file\n"), false},
		{"KubeletPresent", "/usr/bin/kubelet", with("/usr/bin/kubelet", ""), false},
		{"KubeletPresent", "/usr/local/bin/k3s", with("/usr/local/bin/k3s", ""), false},
		{"RuntimePresent", "/usr/bin/dockerd", with("/usr/bin/dockerd", ""), false},
		{"RuntimePresent", "containerd.service", with("/lib/systemd/system/containerd.service", ""), false},
		{"ClusterLeftovers", "admin.conf", with("/etc/kubernetes/admin.conf", ""), false},
		{"ClusterLeftovers", "/var/lib/etcd", with("/var/lib/etcd/member/wal", ""), false},
		{"ClusterLeftovers", "interface cni0", host(t, nil, card, system.Link{Name: "cni0"}), false},
		{"PortInUse", "port 10250", with("/proc/net/tcp6", "0: 00:280A 00:0000 0A"), false},
		{"PortInUse", "port 6443", with("/proc/net/tcp", "0: 00:192B 00:0000 0A"), true},
		{"FirewallActive", "disable --now firewalld", with("/run/systemd/units/invocation:firewalld.service", ""), false},
		{"FirewallActive", "ufw disable", host(t, files{"/etc/ufw/ufw.conf": "# ENABLED=no\nENABLED=yes\n", "/usr/sbin/ufw": ""}, card), false},
		{"SELinuxEnforcing", "setenforce 0", with("/sys/fs/selinux/enforce", "1"), false},
		{"ModuleMissing", "lacks overlay:", with("/proc/filesystems", "ext4\n"), false},
		{"ToolMissing", "losetup", toolless, false},
		{"NoAddress", "bring it up", host(t, nil, system.Link{Name: "docker0", Addresses: card.Addresses}), false},
	} {
		problems := test.host.Problems(nil)

		require.Len(t, problems, 1, test.cause)
		require.Equal(t, test.reason, problems[0].GetReason())
		require.Contains(t, problems[0].GetMessage(), test.cause)
		require.Equal(t, test.controlPlaneOnly, problems[0].GetControlPlaneOnly(), test.cause)
	}
}

func TestWhatIsOffOrCanBeLoadedIsNoProblem(t *testing.T) {
	for name, extra := range map[string]files{
		"ufw is off":            {"/etc/ufw/ufw.conf": "ENABLED=no\n", "/usr/sbin/ufw": ""},
		"ufw was removed":       {"/etc/ufw/ufw.conf": "ENABLED=yes\n"},
		"SELinux is permissive": {"/sys/fs/selinux/enforce": "0"},
		"overlay can be loaded": {
			"/proc/filesystems": "", "/sbin/modprobe": "", "/proc/sys/kernel/osrelease": "6.1\n",
			"/lib/modules/6.1/modules.dep": "kernel/fs/a.ko:\nkernel/fs/overlayfs/overlay.ko.zst:\n",
		},
	} {
		require.Empty(t, host(t, extra, card).Problems(nil), name)
	}
}

func TestTheOwnerCanAcceptASettingButNotAnotherRuntime(t *testing.T) {
	problems := host(t, files{
		accepted:      "\ufeffswapon\r\n\r\n  DiskLow # small\r\n# SELinuxEnforcing\r\nRuntimePresent",
		"/proc/swaps": "Filename\n/swap\n", "/sys/fs/selinux/enforce": "1", "/usr/bin/dockerd": "",
	}, card).Problems(nil)

	require.Len(t, problems, 2)
	require.Equal(t, "RuntimePresent", problems[0].GetReason())
	require.Contains(t, problems[1].GetMessage(), "add the line SELinuxEnforcing to "+accepted)
}

func TestAFirewallThatStartsOnANodeDoesNotStopItsWork(t *testing.T) {
	walled, claim := host(t, files{"/run/systemd/units/invocation:firewalld.service": ""}, card), &journal.Claim{ID: "a"}
	require.Len(t, walled.Problems(claim), 1, "an instance has its claim from the start")

	claim.Changes.Files = []disk.File{{Path: "/usr/local/bin/kubeadm"}}
	require.Empty(t, walled.Problems(claim))
}

func TestFactsDescribeTheHost(t *testing.T) {
	facts := host(t, files{
		"/proc/meminfo":                     "MemTotal:    2048 kB\nMemFree: 1 kB\n",
		"/usr/lib/os-release":               "NAME=Debian\nPRETTY_NAME=\"Debian 12\"\n",
		"/sys/fs/cgroup/cgroup.controllers": "",
	}, card).Facts()

	require.EqualValues(t, 2<<20, facts.GetMemoryBytes())
	require.Equal(t, "Debian 12", facts.GetOs())
	require.EqualValues(t, 2, facts.GetCgroupVersion())
	require.Equal(t, []string{"192.0.2.1", "2001:db8::1"}, facts.GetAddresses())
}

func TestHardwareLeavesOutWhatPodsAddAndWhatAContainerShares(t *testing.T) {
	firmware := files{"/sys/class/dmi/id/product_uuid": "ABC"}
	pod := system.Link{Name: "veth12ab", Kind: "veth", MAC: "02:00:00:00:00:02"}

	hardware := host(t, firmware, card, pod).Hardware()
	require.Equal(t, "abc", hardware.GetSystemUuid())
	require.Equal(t, []string{card.MAC}, hardware.GetMacAddresses())

	firmware["/run/systemd/container"] = "lxc"

	hardware = host(t, firmware, system.Link{Name: "eth0", Kind: "veth", MAC: card.MAC}, pod).Hardware()
	require.Empty(t, hardware.GetSystemUuid())
	require.Equal(t, []string{card.MAC}, hardware.GetMacAddresses())
}
