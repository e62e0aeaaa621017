package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
	"k8s.io/component-helpers/node/util/sysctl"
)

// machineWide are the parts of /proc through which a write would change the machine.
var machineWide = []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi"}

// kubeletSettings are machine-wide too, but kubelet insists on these values. It gets plain files that have them already:
// one that it was stopped in the middle of writing would be empty, and keep it from ever starting again.
var kubeletSettings = map[string]int{
	sysctl.VMOvercommitMemory: sysctl.VMOvercommitMemoryAlways,
	sysctl.VMPanicOnOOM:       sysctl.VMPanicOnOOMInvokeOOMKiller,
	sysctl.KernelPanic:        sysctl.KernelPanicRebootTimeout,
	sysctl.KernelPanicOnOops:  sysctl.KernelPanicOnOopsAlways,
	sysctl.RootMaxKeys:        sysctl.RootMaxKeysSetting,
	sysctl.RootMaxBytes:       sysctl.RootMaxBytesSetting,
}

var devices = []struct {
	path         string
	major, minor uint32
}{
	{"/dev/null", 1, 3},
	{"/dev/zero", 1, 5},
	{"/dev/full", 1, 7},
	{"/dev/random", 1, 8},
	{"/dev/urandom", 1, 9},
	{"/dev/tty", 5, 0},
}

var deviceLinks = []link{
	{"/dev/ptmx", "pts/ptmx"},
	{"/dev/fd", "/proc/self/fd"},
	{"/dev/stdin", "/proc/self/fd/0"},
	{"/dev/stdout", "/proc/self/fd/1"},
	{"/dev/stderr", "/proc/self/fd/2"},
	{"/dev/kmsg", "null"}, // kubelet does not start without it
}

func mountProc() error {
	if err := mount("proc", "/proc", inert, ""); err != nil {
		return err
	}

	// Network settings are the host's own. As a mount of their own they stay writable.
	if err := bind(inside("/proc/sys/net"), "/proc/sys/net"); err != nil {
		return err
	}

	for _, path := range machineWide {
		if err := makeReadOnly(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}

	return mountStandIns()
}

func makeReadOnly(path string) error {
	if err := bind(inside(path), path); err != nil {
		return err
	}

	if err := unix.Mount("", inside(path), "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|inert, ""); err != nil {
		return fmt.Errorf("making %s read-only: %w", path, err)
	}

	return nil
}

func mountStandIns() error {
	standIns := []file{
		{"/proc/sys/kernel/random/boot_id", uuid.NewString() + "\n"},
		{"/proc/swaps", "Filename\tType\tSize\tUsed\tPriority\n"},
	}

	for name, value := range kubeletSettings {
		standIns = append(standIns, file{filepath.Join("/proc/sys", name), fmt.Sprintln(value)})
	}

	for _, standIn := range standIns {
		source := filepath.Join(kernelFolder, filepath.Base(standIn.path))
		if err := writeFile(source, standIn.content); err != nil {
			return err
		}

		// Where this kernel lacks the file, so does the host.
		if err := bind(source, standIn.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}

	return nil
}

func mountDevices() error {
	if err := mount("tmpfs", "/dev", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}

	for _, device := range devices {
		if err := unix.Mknod(inside(device.path), unix.S_IFCHR, int(unix.Mkdev(device.major, device.minor))); err != nil {
			return fmt.Errorf("creating %s: %w", device.path, err)
		}

		if err := os.Chmod(inside(device.path), 0o666); err != nil {
			return err
		}
	}

	for _, link := range deviceLinks {
		if err := writeLink(inside(link.path), link.target); err != nil {
			return err
		}
	}

	if err := mount("devpts", "/dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620,gid=5"); err != nil {
		return err
	}

	return mount("tmpfs", "/dev/shm", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
}
