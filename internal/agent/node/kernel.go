package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hostler.dev/hostler/internal/agent/journal"
)

const (
	sysctlFolder   = "/proc/sys/"
	ipv4Forwarding = sysctlFolder + "net/ipv4/ip_forward"
	ipv6Forwarding = sysctlFolder + "net/ipv6/conf/all/forwarding"
	bridgeIPv4     = sysctlFolder + "net/bridge/bridge-nf-call-iptables"
	bridgeIPv6     = sysctlFolder + "net/bridge/bridge-nf-call-ip6tables"
	conntrackMax   = sysctlFolder + "net/netfilter/nf_conntrack_max"
)

// nodeSettings is what kubelet and kube-proxy set by themselves.
var nodeSettings = []string{
	sysctlFolder + "vm/overcommit_memory", sysctlFolder + "vm/panic_on_oom",
	sysctlFolder + "kernel/panic", sysctlFolder + "kernel/panic_on_oops",
	sysctlFolder + "kernel/keys/root_maxkeys", sysctlFolder + "kernel/keys/root_maxbytes",
	sysctlFolder + "net/ipv4/conf/all/route_localnet",
	sysctlFolder + "net/ipv4/conf/all/arp_ignore", sysctlFolder + "net/ipv4/conf/all/arp_announce",
	sysctlFolder + "net/ipv4/vs/conntrack", sysctlFolder + "net/ipv4/vs/conn_reuse_mode",
	sysctlFolder + "net/ipv4/vs/expire_nodest_conn", sysctlFolder + "net/ipv4/vs/expire_quiescent_template",
	"/sys/module/nf_conntrack/parameters/hashsize", conntrackMax,
	sysctlFolder + "net/netfilter/nf_conntrack_tcp_timeout_established",
	sysctlFolder + "net/netfilter/nf_conntrack_tcp_timeout_close_wait",
	sysctlFolder + "net/netfilter/nf_conntrack_tcp_be_liberal",
	sysctlFolder + "net/netfilter/nf_conntrack_udp_timeout",
	sysctlFolder + "net/netfilter/nf_conntrack_udp_timeout_stream",
}

func (n *Node) configureKernel(ctx context.Context) error {
	if err := n.loadModules(ctx); err != nil {
		return err
	}

	enabled := slices.DeleteFunc([]string{ipv4Forwarding, bridgeIPv4, bridgeIPv6}, func(path string) bool {
		return !n.Files.Exists(path)
	})

	err := n.record(intent{
		files:    []string{modulesFile, settingsFile},
		settings: append(n.forwardingSettings(ipv4Forwarding, "ipv4"), bridgeIPv4, bridgeIPv6),
	})
	if err != nil {
		return err
	}

	var persistent strings.Builder

	for _, path := range enabled {
		if n.Files.Text(path) != "1" {
			if err := n.Files.Set(path, "1"); err != nil {
				return err
			}
		}

		persistent.WriteString(strings.ReplaceAll(strings.TrimPrefix(path, sysctlFolder), "/", ".") + " = 1\n")
	}

	return errors.Join(
		n.Files.Write(n.location(modulesFile), []byte("overlay\nbr_netfilter\n"), 0o644),
		n.Files.Write(n.location(settingsFile), []byte(persistent.String()), 0o644))
}

// loadModules goes by what the kernel offers, since a module may be built in, and a container can load none.
func (n *Node) loadModules(ctx context.Context) error {
	modules := []struct {
		name              string
		present, required bool
	}{
		{"overlay", slices.Contains(strings.Fields(n.Files.Text("/proc/filesystems")), "overlay"), true},
		{"br_netfilter", n.Files.Exists(bridgeIPv4), n.claim().Install.Flannel},
		// kube-proxy would load it later, when the originals of its settings could no longer be read.
		{"nf_conntrack", n.Files.Exists(conntrackMax), false},
	}

	for _, module := range modules {
		if module.present {
			continue
		}

		err := n.change(func(changes *journal.Changes) {
			if !slices.Contains(changes.Modules, module.name) {
				changes.Modules = append(changes.Modules, module.name)
			}
		})
		if err != nil {
			return err
		}

		if err := n.run(ctx, "modprobe", module.name); err != nil && module.required {
			return fmt.Errorf("install the kernel module %s, or for a container load it outside: %w", module.name, err)
		}
	}

	return nil
}

// forwardingSettings lists a forwarding switch and, after it, all that the kernel resets when it is written.
func (n *Node) forwardingSettings(main, family string) []string {
	// An interface that has appeared since took its value from our switch, which is no original.
	if n.claim().Changes.HasSetting(main) {
		return nil
	}

	// The same goes for all interfaces, once the node configuration has thrown the switch.
	if n.originalSetting(main) != n.Files.Text(main) {
		return []string{main}
	}

	folder := sysctlFolder + "net/" + family + "/conf"
	settings := []string{main, filepath.Join(folder, "all/accept_redirects")}

	for _, name := range n.Files.List(folder) {
		if name != "all" {
			settings = append(settings, filepath.Join(folder, name, "forwarding"))
		}
	}

	return settings
}

func (n *Node) restoreKernel(ctx context.Context) error {
	changes := n.claim().Changes

	for _, setting := range changes.Settings {
		if current := n.Files.Text(setting.Path); current == "" || current == setting.Value {
			continue
		}

		err := n.Files.Set(setting.Path, setting.Value)

		// The node could not write it either, so the change was made outside this container.
		if err != nil && !errors.Is(err, syscall.EROFS) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}

	for _, module := range slices.Backward(changes.Modules) {
		if err := n.run(ctx, "modprobe", "--remove", module); err != nil {
			n.Log.Print("leaving the module " + module + " as it is")
		}
	}

	return ctx.Err()
}
