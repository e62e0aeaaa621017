// Package inspect finds out what a host is, and what would stop it from being a node. It changes nothing.
package inspect

import (
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/system"
	"hostler.dev/hostler/internal/wire"
)

// softwareLinks starts the names of interfaces that serve pods, containers or virtual machines.
var softwareLinks = []string{
	"cni", "flannel", "kube-", "veth", "cali", "tunl", "vxlan.calico", "vxlan-v6.calico", "cilium", "lxc",
	"nodelocaldns", "docker", "podman", "virbr",
}

// Network lists a host's interfaces.
type Network interface {
	Links() ([]system.Link, error)
}

// Inspector looks at one host.
type Inspector struct {
	Disk    disk.Disk
	Network Network
}

// Facts describes the host. What cannot be read is left empty.
func (i Inspector) Facts() *wire.Facts {
	kibibytes, _ := strconv.ParseUint(strings.TrimSuffix(i.field("/proc/meminfo", "MemTotal:"), " kB"), 10, 64)

	facts := &wire.Facts{
		Hostname:      i.Hostname(),
		Architecture:  runtime.GOARCH,
		Cpus:          uint32(runtime.NumCPU()),
		MemoryBytes:   kibibytes << 10,
		DiskBytes:     i.diskBytes(),
		Os:            i.operatingSystem(),
		Kernel:        i.Disk.Text("/proc/sys/kernel/osrelease"),
		BootId:        i.BootID(),
		CgroupVersion: 1,
		Container:     i.container(),
	}

	if i.Disk.Exists("/sys/fs/cgroup/cgroup.controllers") {
		facts.CgroupVersion = 2
	}

	for _, link := range i.usableLinks() {
		for _, address := range link.Addresses {
			facts.Addresses = append(facts.Addresses, address.String())
		}

		for _, network := range link.Networks {
			if !slices.Contains(facts.Networks, network.String()) {
				facts.Networks = append(facts.Networks, network.String())
			}
		}
	}

	return facts
}

// Hardware describes what a copy of the host's disk would not share.
func (i Inspector) Hardware() *wire.Hardware {
	hardware := &wire.Hardware{}

	container := i.container()
	if !container {
		hardware.SystemUuid = strings.ToLower(i.Disk.Text("/sys/class/dmi/id/product_uuid"))
	}

	links, _ := i.Network.Links()
	for _, link := range links {
		// A container's card is a virtual one that was handed in from outside.
		card := link.Kind == "device" || (container && slices.Contains([]string{"veth", "macvlan", "ipvlan"}, link.Kind))
		if card && link.MAC != "" && !servesSoftware(link) {
			hardware.MacAddresses = append(hardware.MacAddresses, link.MAC)
		}
	}

	slices.Sort(hardware.MacAddresses)
	hardware.MacAddresses = slices.Compact(hardware.MacAddresses)

	return hardware
}

// Hostname returns the kernel's name for the host.
func (i Inspector) Hostname() string {
	return i.Disk.Text("/proc/sys/kernel/hostname")
}

// BootID identifies the running boot.
func (i Inspector) BootID() string {
	return i.Disk.Text("/proc/sys/kernel/random/boot_id")
}

// NodeLink returns the interface that has the node's address. An empty address stands for the first among the facts.
func (i Inspector) NodeLink(address string) (system.Link, bool) {
	for _, link := range i.usableLinks() {
		if address == "" || slices.ContainsFunc(link.Addresses, func(own netip.Addr) bool { return own.String() == address }) {
			return link, true
		}
	}

	return system.Link{}, false
}

// CanRaiseLimits reports whether the agent, and so a service like it, has CAP_SYS_RESOURCE over the machine.
func (i Inspector) CanRaiseLimits() bool {
	capabilities, _ := strconv.ParseUint(i.field("/proc/self/status", "CapEff:"), 16, 64)
	users := strings.Fields(i.Disk.Text("/proc/self/uid_map"))

	// In a user namespace the bit is set but does not count.
	return capabilities&(1<<unix.CAP_SYS_RESOURCE) != 0 &&
		(len(users) == 0 || slices.Equal(users, []string{"0", "0", "4294967295"}))
}

// usableLinks lists the interfaces with addresses: the default route's first, and on each IPv4 first.
func (i Inspector) usableLinks() []system.Link {
	all, _ := i.Network.Links()

	var links []system.Link

	for _, link := range all {
		if len(link.Addresses) == 0 || servesSoftware(link) {
			continue
		}

		link.Addresses = slices.SortedStableFunc(slices.Values(link.Addresses), func(a, b netip.Addr) int {
			return a.BitLen() - b.BitLen()
		})

		if link.Default {
			links = slices.Insert(links, 0, link)
		} else {
			links = append(links, link)
		}
	}

	return links
}

func servesSoftware(link system.Link) bool {
	return !link.Default && slices.ContainsFunc(softwareLinks, func(prefix string) bool {
		return strings.HasPrefix(link.Name, prefix)
	})
}

func (i Inspector) container() bool {
	return i.Disk.Exists("/run/systemd/container")
}

func (i Inspector) operatingSystem() string {
	name := i.field("/etc/os-release", "PRETTY_NAME=")
	if name == "" {
		name = i.field("/usr/lib/os-release", "PRETTY_NAME=")
	}

	return strings.Trim(name, `"'`)
}

// field returns the rest of the first line of a file that starts with label.
func (i Inspector) field(name, label string) string {
	for line := range strings.Lines(i.Disk.Text(name)) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}

	return ""
}

// diskBytes is rounded down, since on some filesystems the size moves with every write.
func (i Inspector) diskBytes() uint64 {
	const gibibyte = 1 << 30

	for _, folder := range []string{"/var/lib/kubelet", "/var/lib"} {
		var filesystem unix.Statfs_t
		if unix.Statfs(i.Disk.Path(folder), &filesystem) == nil {
			return filesystem.Blocks * uint64(filesystem.Bsize) / gibibyte * gibibyte
		}
	}

	return 0
}
