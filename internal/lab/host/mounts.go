package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/lab/cgroup"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// mountAll assembles the host's filesystems and makes them the root. It works from the host's folder,
// since overlayfs's options cannot carry every character that an absolute path may hold.
func (p plan) mountAll() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("detaching from the machine's mounts: %w", err)
	}

	if err := os.Chdir(p.Folder); err != nil {
		return err
	}

	for _, step := range []func() error{p.mountDisk, mountProc, mountDevices, p.mountSys, switchRoot} {
		if err := step(); err != nil {
			return err
		}
	}

	return nil
}

func (p plan) mountDisk() error {
	// A volatile overlay does not flush the machine's disk when it goes. It leaves a mark that bars the next mount.
	if err := os.RemoveAll(workFolder); err != nil {
		return err
	}

	if err := os.Mkdir(workFolder, 0o700); err != nil {
		return err
	}

	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,index=off,volatile", baseLink, upperFolder, workFolder)
	if err := mount("overlay", "/", 0, options); err != nil {
		return fmt.Errorf("%w; the lab needs Linux 5.10 or later, and %s on a filesystem such as ext4 or XFS", err, p.Folder)
	}

	if err := bind(stateFolder, "/var/lib"); err != nil {
		return err
	}

	return mount("tmpfs", "/run", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
}

// mountSys shows the host the machine's layout of hierarchies, each rooted at the host's own cgroup.
func (p plan) mountSys() error {
	if err := mount("sysfs", "/sys", inert|unix.MS_RDONLY, ""); err != nil {
		return err
	}

	if p.Hierarchies[0].Mountpoint != cgroup.Root {
		if err := mount("tmpfs", cgroup.Root, inert, "mode=755"); err != nil {
			return err
		}
	}

	for _, hierarchy := range p.Hierarchies {
		if err := mountHierarchy(hierarchy); err != nil {
			return err
		}
	}

	return nil
}

func mountHierarchy(hierarchy cgroup.Hierarchy) error {
	if hierarchy.Unified() {
		return mount("cgroup2", hierarchy.Mountpoint, inert, "")
	}

	if err := mount("cgroup", hierarchy.Mountpoint, inert, hierarchy.Controllers); err != nil {
		return err
	}

	// Controllers that share a hierarchy are looked for under their own names.
	shared := filepath.Base(hierarchy.Mountpoint)

	for controller := range strings.SplitSeq(hierarchy.Controllers, ",") {
		if controller == shared || strings.HasPrefix(controller, "name=") {
			continue
		}

		if err := os.Symlink(shared, inside(filepath.Join(cgroup.Root, controller))); err != nil {
			return err
		}
	}

	return nil
}

func switchRoot() error {
	if err := os.Chdir(rootFolder); err != nil {
		return err
	}

	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("switching to the host's root: %w", err)
	}

	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("dropping the machine's root: %w", err)
	}

	// kubelet needs its mounts to propagate into containers.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
		return fmt.Errorf("sharing the host's mounts: %w", err)
	}

	return os.Chdir("/")
}

// inside returns where a path of the host is found before the root is switched.
func inside(path string) string { return filepath.Join(rootFolder, path) }

func mount(filesystem, path string, flags uintptr, options string) error {
	if err := os.MkdirAll(inside(path), 0o755); err != nil {
		return err
	}

	if err := unix.Mount(filesystem, inside(path), filesystem, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", filesystem, path, err)
	}

	return nil
}

func bind(source, path string) error {
	if err := unix.Mount(source, inside(path), "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("binding %s: %w", path, err)
	}

	return nil
}
