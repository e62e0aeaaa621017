package agent_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/state"
)

const (
	bootIDFile  = "/proc/sys/kernel/random/boot_id"
	forwarding  = "/proc/sys/net/ipv4/ip_forward"
	redirects   = "/proc/sys/net/ipv4/conf/all/accept_redirects"
	overcommit  = "/proc/sys/vm/overcommit_memory"
	bridging    = "/proc/sys/net/bridge/bridge-nf-call-iptables"
	sctpSetting = "/proc/sys/net/sctp/auth_enable"
	sockets     = "/proc/net/tcp"

	// userVolume is a folder outside Kubernetes' own that a pod mounts.
	userVolume = "/srv/volume"
)

// atBoot is what the kernel and systemd provide afresh. One card forwards although the main switch is off.
var atBoot = map[string]string{
	"/proc/filesystems":         "nodev\toverlay\n",
	"/proc/swaps":               "Filename Type Size Used Priority\n",
	"/proc/sys/kernel/hostname": "rack-1\n",
	"/run/systemd/system/keep":  "",

	forwarding: "0\n", redirects: "0\n", overcommit: "0\n", sockets: "",

	"/proc/sys/net/ipv4/conf/eth0/forwarding": "0\n",
	"/proc/sys/net/ipv4/conf/eth1/forwarding": "1\n",
}

// onDisk is what the host's owner has, some of it where a node wants to write.
var onDisk = map[string]string{
	"/usr/bin/cp": "", "/usr/bin/losetup": "", "/usr/bin/mount": "", "/usr/bin/modprobe": "",

	"/lib/modules/modules.dep": "kernel/br_netfilter.ko:\nkernel/vxlan.ko:\n",

	"/usr/local/bin/runc":           "the owner's runc",
	"/opt/cni/bin/bridge":           "the owner's bridge",
	"/opt/cni/bin/dhcp":             "the owner's dhcp",
	"/etc/containerd/config.toml":   "the owner's settings",
	"/etc/kubernetes/audit.yaml":    "the owner's policy",
	"/var/lib/etcd/lost+found/keep": "",
	userVolume + "/table":           "a workload's data",
}

// machine stands in for a host. Its files and mounts are real, below a root of its own.
// Its programs, processes, interfaces and firewall are models.
type machine struct {
	t    *testing.T
	disk disk.Disk

	mutex sync.Mutex
	// present holds entries such as "unit kubelet.service", "link cni0" and "chain KUBE-SERVICES".
	present map[string]bool
	units   units
	// effects lists all that agents have done to the machine.
	effects []string
	// dieAt is the number of the effect at which the agent dies. None lands from then on, until it restarts.
	dieAt int
	dead  bool
	// faults makes effects that start with a key fail so many times.
	faults map[string]int
	// meanwhile, if set, is called before kubeadm's last phase.
	meanwhile func()
}

func newMachine(t *testing.T) *machine {
	t.Helper()

	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, unix.Mount("tmpfs", root, "tmpfs", 0, "mode=755,size=8g"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(root, unix.MNT_DETACH)) })

	m := &machine{t: t, disk: disk.Disk{Root: root}, faults: map[string]int{}}
	m.mountDisk("/var/lib/etcd")

	for name, content := range onDisk {
		m.write(name, content)
	}

	require.NoError(t, os.Chmod(m.disk.Path("/etc/containerd/config.toml"), 0o640))
	m.reboot()

	return m
}

// reboot loses all that is not on disk, and starts what the disk asks for.
func (m *machine) reboot() {
	for _, point := range slices.Backward(m.mountPoints()) {
		if point != "/var/lib/etcd" {
			assert.NoError(m.t, m.unmount(point))
		}
	}

	m.remove("/proc")
	m.remove("/run")
	m.remove("/sys/module/sctp")
	m.present = map[string]bool{"link eth0": true, "chain OWNER": true}

	for name, content := range atBoot {
		m.write(name, content)
	}

	m.write(bootIDFile, rand.Text())

	if m.disk.Exists("/etc/modules-load.d/hostler.conf") {
		m.write(bridging, "1\n")
	}

	if strings.Contains(m.disk.Text("/etc/sysctl.d/99-zz-hostler.conf"), "net.ipv4.ip_forward = 1") {
		m.setKernel(forwarding, "1")
	}

	if m.enabled("containerd") {
		m.startContainerd()
	}

	if m.enabled("kubelet") && m.disk.Exists("/var/lib/kubelet/config.yaml") {
		m.startKubelet()
	}

	m.bootUnits()
}

func (m *machine) enabled(name string) bool {
	return m.disk.Exists("/etc/systemd/system/multi-user.target.wants/"+name+".service") &&
		m.disk.Exists("/etc/systemd/system/"+name+".service") && m.disk.Exists("/usr/local/bin/"+name)
}

// setKernel resets the settings that follow the forwarding switch, as Linux does.
func (m *machine) setKernel(name, value string) {
	if name == forwarding && m.disk.Text(name) != value {
		m.write("/proc/sys/net/ipv4/conf/eth0/forwarding", value+"\n")
		m.write("/proc/sys/net/ipv4/conf/eth1/forwarding", value+"\n")
		m.write(redirects, map[string]string{"0": "1\n", "1": "0\n"}[value])
	}

	// The kernel has one way to spell a number.
	if number, err := strconv.ParseInt(value, 0, 64); err == nil {
		value = strconv.FormatInt(number, 10)
	}

	m.write(name, value+"\n")
}

// snapshot describes all of the machine but the agent's own folder.
func (m *machine) snapshot() map[string]string {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	found := m.files("/")
	maps.DeleteFunc(found, func(name, _ string) bool { return disk.Within(name, state.Path) || name == bootIDFile })

	found["mounts"] = strings.Join(m.mountPoints(), " ")
	found["present"] = strings.Join(slices.Sorted(maps.Keys(m.present)), ", ")

	return found
}

// files maps each name in a folder to its mode and content.
func (m *machine) files(folder string) map[string]string {
	found := map[string]string{}

	assert.NoError(m.t, filepath.WalkDir(m.disk.Path(folder), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}

		info, err := entry.Info()
		if err != nil {
			return err
		}

		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		} else if target, err := os.Readlink(path); err == nil {
			content = []byte(target)
		}

		if status, is := info.Sys().(*syscall.Stat_t); is && status.Uid+status.Gid > 0 {
			content = fmt.Appendf(content, " of %d:%d", status.Uid, status.Gid)
		}

		found[strings.TrimPrefix(path, m.disk.Root)] = fmt.Sprintf("%s %s", info.Mode(), content)

		return err
	}))

	return found
}

func (m *machine) write(name, content string) {
	assert.NoError(m.t, os.MkdirAll(filepath.Dir(m.disk.Path(name)), 0o755))
	assert.NoError(m.t, os.WriteFile(m.disk.Path(name), []byte(content), 0o644))
}

func (m *machine) remove(name string) {
	assert.NoError(m.t, os.RemoveAll(m.disk.Path(name)))
}

func (m *machine) mountDisk(point string) {
	assert.NoError(m.t, os.MkdirAll(m.disk.Path(point), 0o755))
	assert.NoError(m.t, unix.Mount("tmpfs", m.disk.Path(point), "tmpfs", 0, "mode=755,size=8g"))
}

func (m *machine) bind(source, point string) {
	if !m.disk.Exists(point) {
		assert.NoError(m.t, os.MkdirAll(m.disk.Path(point), 0o755))
	}

	assert.NoError(m.t, unix.Mount(m.disk.Path(source), m.disk.Path(point), "", unix.MS_BIND|unix.MS_REC, ""))
}

func (m *machine) mountPoints() []string {
	mounts, err := m.Mounts()
	assert.NoError(m.t, err)

	var points []string
	for _, mount := range mounts {
		points = append(points, mount.Point)
	}

	slices.Sort(points)

	return points
}

// count returns how many effects started with prefix.
func (m *machine) count(prefix string) int {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	other := func(effect string) bool { return !strings.HasPrefix(effect, prefix) }

	return len(slices.DeleteFunc(slices.Clone(m.effects), other))
}
