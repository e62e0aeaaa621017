// Package rootfs builds and caches the Debian system that all of the lab's hosts share.
package rootfs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/folder"
)

const (
	mirrorVariable = "HOSTLER_LAB_MIRROR"
	defaultMirror  = "http://deb.debian.org/debian"
)

// recipe holds mmdebstrap's arguments. The cache is keyed by it.
var recipe = []string{
	"--mode=root",
	"--variant=minbase",
	"--format=directory",
	"--include=systemd,systemd-sysv,dbus,iptables,nftables,iproute2,conntrack,kmod,procps,mount",
	"--include=curl,ca-certificates,cloud-init,busybox-static",
	"--dpkgopt=path-exclude=/usr/share/doc/*",
	"--dpkgopt=path-exclude=/usr/share/man/*",
	"--dpkgopt=path-exclude=/usr/share/locale/*",
	"--dpkgopt=force-unsafe-io",
	"bookworm",
}

// Path returns where the root filesystem is cached. The folder exists only once it is complete.
func Path() (string, error) {
	cache, err := home.Cache()
	if err != nil {
		return "", err
	}

	digest := sha256.Sum256([]byte(strings.Join(recipe, "\n")))

	return filepath.Join(cache, "lab", fmt.Sprintf("rootfs-%s-%x", runtime.GOARCH, digest[:6])), nil
}

// Ensure builds the root filesystem, with its processes in group, unless it is cached.
func Ensure(ctx context.Context, group cgroup.Group, progress io.Writer) error {
	path, err := Path()
	if err != nil || exists(path) {
		return err
	}

	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("the lab builds its hosts with mmdebstrap, which is missing; " +
			"run: apt-get install mmdebstrap debian-archive-keyring")
	}

	_, _ = fmt.Fprintln(progress, "Building the hosts' root filesystem (a minute or two, the first time only)")

	lock, err := folder.AwaitLock(ctx, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	if exists(path) {
		return nil
	}

	partial := path + ".partial"
	if err := folder.Remove(partial); err != nil {
		return err
	}

	if err := build(ctx, group, partial, lock); err != nil {
		return errors.Join(err, folder.Remove(partial))
	}

	if err := unix.Syncfs(int(lock.Fd())); err != nil {
		return fmt.Errorf("flushing %s: %w", partial, err)
	}

	return os.Rename(partial, path)
}

func build(ctx context.Context, group cgroup.Group, target string, lock *os.File) error {
	log, err := os.Create(filepath.Join(filepath.Dir(target), "mmdebstrap.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	mirror := cmp.Or(os.Getenv(mirrorVariable), defaultMirror)

	command := exec.CommandContext(ctx, "mmdebstrap", recipe...)
	command.Args = append(command.Args, target, mirror)
	command.Stdout, command.Stderr = log, log
	command.ExtraFiles = []*os.File{lock} // A build that outlives this process still keeps others out.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Unshareflags: syscall.CLONE_NEWNS}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

	if err := group.Run(command); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}

		return fmt.Errorf("mmdebstrap failed (%s); if %s is out of reach, set %s to a Debian mirror; %s",
			err.Error(), mirror, mirrorVariable, folder.Tail(log.Name()))
	}

	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)

	return err == nil
}
