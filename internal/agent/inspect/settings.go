package inspect

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/wire"
)

// acceptedFile lists the reasons that the host's owner has seen to in a way of their own.
const acceptedFile = "/etc/hostler/accepted-problems"

// neededBytes holds a bundle, its programs and its unpacked images, with room for the first pods.
const neededBytes = 4 << 30

// settings lists what may be meant, and so can be accepted.
func (i Inspector) settings() []*wire.Problem {
	return slices.Concat(i.firewall(), i.seLinux(), i.modules(), i.room())
}

// unaccepted leaves out the problems that the owner accepts, and says of the others how to.
func (i Inspector) unaccepted(problems []*wire.Problem) []*wire.Problem {
	var accepted []string

	for line := range strings.Lines(strings.TrimPrefix(i.Disk.Text(acceptedFile), "\ufeff")) {
		words, _, _ := strings.Cut(line, "#")
		accepted = append(accepted, strings.Fields(strings.ToLower(words))...)
	}

	problems = slices.DeleteFunc(problems, func(found *wire.Problem) bool { return slices.Contains(accepted, strings.ToLower(found.GetReason())) })

	for _, found := range problems {
		found.Message += fmt.Sprintf(" add the line %s to %s", found.GetReason(), acceptedFile)
	}

	return problems
}

func (i Inspector) swap() []*wire.Problem {
	// The first line is a heading.
	if !strings.Contains(i.Disk.Text("/proc/swaps"), "\n") {
		return nil
	}

	return problem("SwapOn", "swap is on, and kubelet refuses to start with it: run `swapoff -a` and take swap out of /etc/fstab; "+
		"or give the pool `--kubelet-arg fail-swap-on=false` and")
}

func (i Inspector) firewall() []*wire.Problem {
	const open = "or let it pass 10250/tcp, 8472/udp, the pods' traffic, and on a control plane 6443/tcp and 2379-2380/tcp, and"

	switch {
	// systemd keeps this link for as long as a unit is active.
	case slices.Contains(i.Disk.List("/run/systemd/units"), "invocation:firewalld.service"):
		return problem("FirewallActive", "firewalld is running, and drops a node's traffic: run `systemctl disable --now firewalld`; "+open)
	case strings.EqualFold(strings.Trim(i.field("/etc/ufw/ufw.conf", "ENABLED="), `"'`), "yes") && i.hasProgram("ufw"):
		return problem("FirewallActive", "ufw is enabled, and drops a node's traffic: run `ufw disable`; "+open)
	default:
		return nil
	}
}

func (i Inspector) seLinux() []*wire.Problem {
	if i.Disk.Text("/sys/fs/selinux/enforce") != "1" {
		return nil
	}

	return problem("SELinuxEnforcing", "SELinux is enforcing, and Hostler brings no policy: run `setenforce 0` and put SELINUX=permissive "+
		"in /etc/selinux/config; or install a policy for containers and")
}

func (i Inspector) modules() []*wire.Problem {
	// A module may be built in, and a container can load none.
	present := map[string]bool{
		"overlay":      slices.Contains(strings.Fields(i.Disk.Text("/proc/filesystems")), "overlay"),
		"br_netfilter": i.Disk.Exists("/proc/sys/net/bridge/bridge-nf-call-iptables"),
		"vxlan":        i.Disk.Exists("/sys/module/vxlan"),
	}

	var missing []string

	for _, name := range []string{"overlay", "br_netfilter", "vxlan"} {
		if !present[name] && !i.canLoad(name) {
			missing = append(missing, name)
		}
	}

	if len(missing) == 0 {
		return nil
	}

	return problem("ModuleMissing", "the kernel lacks "+strings.Join(missing, " and ")+": install modprobe and the running kernel's extra modules, "+
		"or for a container load them outside; or if your pod network does without,")
}

func (i Inspector) canLoad(module string) bool {
	folder := "/lib/modules/" + i.Disk.Text("/proc/sys/kernel/osrelease")

	return !i.container() && i.hasProgram("modprobe") && slices.ContainsFunc([]string{"/modules.builtin", "/modules.dep"}, func(index string) bool {
		return i.mentions(folder+index, "/"+module+".ko")
	})
}

func (i Inspector) room() []*wire.Problem {
	for _, folder := range []string{"/var/lib/containerd", "/var/lib/kubelet", "/var/lib/hostler"} {
		if !i.Disk.Exists(folder) {
			folder = "/var/lib"
		}

		if free, known := i.freeBytes(folder); known && free < neededBytes {
			return problem("DiskLow", fmt.Sprintf("less than %d GiB is free for %s: make room, or mount a disk there; or if that is enough,",
				neededBytes>>30, folder))
		}
	}

	return nil
}

func (i Inspector) freeBytes(folder string) (uint64, bool) {
	var filesystem unix.Statfs_t
	err := unix.Statfs(i.Disk.Path(folder), &filesystem)

	return filesystem.Bavail * uint64(filesystem.Bsize), err == nil
}

// mentions reads line by line, since the list of a kernel's modules is large.
func (i Inspector) mentions(name, text string) bool {
	file, err := os.Open(i.Disk.Path(name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()

	for lines := bufio.NewScanner(file); lines.Scan(); {
		if bytes.Contains(lines.Bytes(), []byte(text)) {
			return true
		}
	}

	return false
}
