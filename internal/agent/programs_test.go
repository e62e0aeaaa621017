package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/firewall"
	"hostler.dev/hostler/internal/agent/system"
)

const (
	podVolume    = "/var/lib/kubelet/pods/1/volumes/local"
	imageFolder  = "/var/lib/containerd/images"
	etcdManifest = "/etc/kubernetes/manifests/etcd.yaml"
	etcdData     = "/var/lib/etcd/member/wal"
)

var (
	errDead  = errors.New("the agent is dead")
	errFault = errors.New("a planted fault")
)

type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
func (e exitStatus) ExitCode() int { return int(e) }

// effect changes the machine, unless the agent is dead by then or a fault is planted.
func (m *machine) effect(name string, change func() error) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	if m.dead {
		return errDead
	}

	m.effects = append(m.effects, name)
	if m.dead = len(m.effects) == m.dieAt; m.dead {
		return errDead
	}

	for prefix, left := range m.faults {
		if left > 0 && strings.HasPrefix(name, prefix) {
			m.faults[prefix]--

			return errFault
		}
	}

	return change()
}

func (m *machine) Run(_ context.Context, output io.Writer, program string, arguments ...string) error {
	name := filepath.Base(program)
	line := strings.Join(append([]string{name}, arguments...), " ")

	if filepath.IsAbs(program) && m.disk.Text(program) != contentOf(name) {
		return fmt.Errorf("%s is not the bundle's", program)
	}

	if strings.HasPrefix(line, "kubeadm init phase kubeconfig all --config ") {
		return m.effect("kubeadm kubeconfig", func() error {
			m.write("/etc/kubernetes/admin.conf", m.disk.Text(arguments[len(arguments)-1])+" signed by "+m.disk.Text(caKeyFile))

			return nil
		})
	}

	if name == "kubeadm" {
		return m.kubeadm(output, arguments[0])
	}

	if name == "getent" || name == "journalctl" || strings.HasPrefix(line, "systemctl show ") {
		return m.answer(output, name, arguments)
	}

	return m.effect(line, func() error {
		switch {
		case name == "systemctl" && (slices.Contains(arguments, "--") || arguments[0] == "daemon-reload"):
			return m.manage(arguments[0], arguments[slices.Index(arguments, "--")+1:])
		case name == "systemctl":
			return m.systemctl(arguments[0], arguments[len(arguments)-1])
		case name == "ctr" && !m.present["unit containerd.service"]:
			return errors.New("containerd does not run")
		case name == "ctr":
			m.write(filepath.Join(imageFolder, filepath.Base(arguments[len(arguments)-1])), "layers")
		case line == "modprobe br_netfilter":
			m.write(bridging, "1\n")
		case line == "modprobe --remove br_netfilter":
			m.remove(filepath.Dir(bridging))
		case line == "modprobe sctp":
			m.write("/sys/module/sctp/refcnt", "0\n")
			m.write(sctpSetting, "0\n")
		case line == "modprobe --remove sctp":
			m.remove("/sys/module/sctp")
			m.remove(filepath.Dir(sctpSetting))
		}

		return nil
	})
}

func (m *machine) systemctl(verb, unit string) error {
	known := m.present["unit "+unit] || m.disk.Exists("/etc/systemd/system/"+unit)

	switch {
	case verb == "daemon-reload" || verb == "reset-failed":
	case !known:
		return exitStatus(5)
	case verb == "stop":
		delete(m.present, "unit "+unit)

		if unit == "kubelet.service" {
			m.write(sockets, "")
		}
	case unit == "containerd.service":
		m.startContainerd()
	default:
		m.present["unit "+unit] = true
	}

	return nil
}

func (m *machine) startContainerd() {
	m.present["unit containerd.service"] = true
	m.write("/run/containerd/containerd.sock", "")
	m.write("/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db", "index")
}

// startKubelet also does what the first pods do.
func (m *machine) startKubelet() {
	for _, name := range []string{
		"unit kubelet.service", "cgroup kubepods.slice", "cgroup system.slice/containerd.service",
		"link cni0", "link flannel.1", "chain KUBE-SERVICES",
	} {
		m.present[name] = true
	}

	m.write(sockets, "0: 00000000:280A 00000000:0000 0A\n")
	m.write(overcommit, "1\n")
	m.write("/var/log/pods/1/0.log", "started")
	m.write("/etc/cni/net.d/10-containerd-net.conflist", "{}")
	m.write("/run/xtables.lock", "")
	m.write("/run/netns/cni-1", "")

	m.bind("/usr/bin/cp", "/run/netns/cni-1")
	m.bind(userVolume, podVolume)
	m.mountDisk("/run/containerd/tasks/1/rootfs")
}

// kubeadm works in phases, between which the agent can die. Like the real one it refuses a used host.
// Unlike the real one it prints its secrets.
func (m *machine) kubeadm(output io.Writer, verb string) error {
	phases := []struct {
		name string
		run  func() error
	}{
		{"preflight", func() error { return m.preflight(output, verb) }},
		{"files", func() error {
			m.write("/etc/kubernetes/kubelet.conf", "credentials")
			m.write("/var/lib/kubelet/config.yaml", "settings")

			return nil
		}},
		{"kubelet", func() error { m.startKubelet(); return nil }},
		{"etcd", func() error {
			if m.disk.Exists(caKeyFile) {
				m.write(etcdManifest, "a static pod")
				m.write(etcdData, "entries")
			}

			return nil
		}},
		{"wait", func() error { return nil }},
	}

	for _, phase := range phases {
		if phase.name == "wait" && m.meanwhile != nil {
			m.meanwhile()
		}

		if err := m.effect("kubeadm "+phase.name, phase.run); err != nil {
			_, _ = fmt.Fprintf(output, "error in phase %s with %s: %v\n", phase.name, joinToken, err)

			return exitStatus(1)
		}
	}

	return nil
}

func (m *machine) preflight(output io.Writer, verb string) error {
	_, _ = fmt.Fprintln(output, m.disk.Text("/var/lib/hostler/kubeadm.yaml")+"\n"+m.disk.Text(caKeyFile))

	switch {
	case m.disk.Exists("/etc/kubernetes/kubelet.conf") || m.present["unit kubelet.service"]:
		return errors.New("an earlier attempt is in the way")
	case verb == "init" && m.disk.Exists(etcdData):
		return errors.New("etcd's folder is not empty")
	case !m.present["unit containerd.service"] || len(m.disk.List(imageFolder)) != len(imageNames):
		return errors.New("containerd or an image is missing")
	case m.disk.Text(forwarding) != "1" || !m.disk.Exists("/var/lib/hostler/kubeadm.yaml"):
		return errors.New("forwarding is off, or there is no configuration")
	default:
		return nil
	}
}

func (m *machine) Links() ([]system.Link, error) {
	var links []system.Link

	for _, name := range m.list("link ") {
		links = append(links, system.Link{
			Name: name, Kind: "device", MAC: "02:00:00:00:00:01", MTU: 1500, Default: name == "eth0",
			Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.1")},
		})
	}

	return links, nil
}

func (m *machine) RemoveLinks(names ...string) error {
	return m.forget("link ", names)
}

func (m *machine) RemoveCgroups(_ context.Context, names ...string) error {
	return m.forget("cgroup ", names)
}

func (m *machine) SurveyFirewall() (firewall.Baseline, error) {
	return m.list("chain "), nil
}

func (m *machine) CleanFirewall(baseline firewall.Baseline) error {
	return m.forget("chain ", slices.DeleteFunc(m.list("chain "), func(chain string) bool {
		return slices.Contains(baseline, chain)
	}))
}

// Mounts lists the real mounts below the machine's root, as the machine sees them.
func (m *machine) Mounts() ([]system.Mount, error) {
	all, err := system.Linux{}.Mounts()

	var mounts []system.Mount

	for _, mount := range all {
		if point, found := strings.CutPrefix(mount.Point, m.disk.Root+"/"); found {
			mount.Point = "/" + point
			mounts = append(mounts, mount)
		}
	}

	return mounts, err
}

func (m *machine) Unmount(point string) error {
	return m.effect("unmount "+point, func() error { return m.unmount(point) })
}

func (m *machine) unmount(point string) error {
	return system.Linux{}.Unmount(m.disk.Path(point))
}

func (m *machine) list(kind string) []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	var names []string

	for _, entry := range slices.Sorted(maps.Keys(m.present)) {
		if name, found := strings.CutPrefix(entry, kind); found {
			names = append(names, name)
		}
	}

	return names
}

func (m *machine) forget(kind string, names []string) error {
	return m.effect("remove "+kind+strings.Join(names, " "), func() error {
		for _, name := range names {
			delete(m.present, kind+name)
		}

		return nil
	})
}
