// Package host makes a host's disk, and boots systemd from it in fresh namespaces.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/lab/network"
)

// The entries of a host's folder.
const (
	baseLink     = "base"   // leads to the shared root filesystem
	upperFolder  = "upper"  // what the host changed in it
	workFolder   = "work"   // overlayfs's scratch space
	rootFolder   = "root"   // the mount point, empty outside the host's namespace
	stateFolder  = "lib"    // /var/lib, since containerd's overlays cannot sit on another
	kernelFolder = "kernel" // private stand-ins for files in /proc
)

// Host is what stays the same from boot to boot.
type Host struct {
	Folder   string
	Hostname string
	Cards    network.Cards
}

// CreateDisk lays a new host's own files over the root filesystem at base.
func (h Host) CreateDisk(base string) error {
	for _, name := range []string{upperFolder, rootFolder} {
		if err := os.MkdirAll(filepath.Join(h.Folder, name), 0o755); err != nil {
			return err
		}
	}

	if err := os.Symlink(base, filepath.Join(h.Folder, baseLink)); err != nil {
		return err
	}

	// os.CopyFS would lose owners and modes.
	copyState := exec.Command("cp", "--archive", filepath.Join(base, "var/lib"), filepath.Join(h.Folder, stateFolder))
	if output, err := copyState.CombinedOutput(); err != nil {
		return fmt.Errorf("copying /var/lib: %w: %s", err, output)
	}

	upper := filepath.Join(h.Folder, upperFolder)

	config, err := kernelConfig()
	if err != nil {
		return fmt.Errorf("copying the kernel's configuration: %w", err)
	}

	for _, file := range append(h.files(), config...) {
		if err := writeFile(filepath.Join(upper, file.path), file.content); err != nil {
			return err
		}
	}

	for _, link := range links() {
		if err := writeLink(filepath.Join(upper, link.path), link.target); err != nil {
			return err
		}
	}

	return nil
}

// kernelConfig returns the machine's kernel configuration as a file for a host. kubeadm's preflight fails without one,
// and the kernels of Debian and Ubuntu have no /proc/config.gz.
func kernelConfig() ([]file, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, err
	}

	release := unix.ByteSliceToString(system.Release[:])
	path := "/boot/config-" + release

	for _, source := range []string{path, "/lib/modules/" + release + "/config", "/lib/modules/" + release + "/build/.config"} {
		content, err := os.ReadFile(source)
		if err == nil {
			return []file{{path, string(content)}}, nil
		}

		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}

	return nil, nil
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}

	return os.WriteFile(path, []byte(content), 0o644)
}

func writeLink(path, target string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}

	return os.Symlink(target, path)
}
