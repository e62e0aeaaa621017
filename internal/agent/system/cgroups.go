package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const (
	killTimeout = 30 * time.Second
	// killInterval is a poll because cgroup v1 has no event for a group that became empty.
	killInterval = 20 * time.Millisecond
)

// RemoveCgroups kills every process in and below the named groups, with its children, and removes the groups.
// Names are relative to the root of each hierarchy.
func (Linux) RemoveCgroups(ctx context.Context, names ...string) error {
	hierarchies, err := mountinfo.GetMounts(func(mount *mountinfo.Info) (skip, stop bool) {
		return !strings.HasPrefix(mount.FSType, "cgroup") || !strings.HasPrefix(mount.Mountpoint, "/sys/fs/cgroup"), false
	})
	if err != nil {
		return fmt.Errorf("read the mount table: %w", err)
	}

	var tops []string

	for _, hierarchy := range hierarchies {
		for _, name := range names {
			tops = append(tops, filepath.Join(hierarchy.Mountpoint, name))
		}
	}

	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()

	for {
		groups := groupsBelow(tops)
		killMembers(groups)

		if err = removeGroups(groups); err == nil {
			return nil
		}

		select {
		case <-ctx.Done():
			return fmt.Errorf("processes do not end, perhaps stuck on a dead disk or file server; a reboot clears them: %w", err)
		case <-time.After(killInterval):
		}
	}
}

// groupsBelow lists groups, parents first. systemd removes empty ones meanwhile, so errors mean nothing.
func groupsBelow(tops []string) []string {
	var groups []string

	for _, top := range tops {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}

			return nil
		})
	}

	return groups
}

func killMembers(groups []string) {
	members := map[int]bool{}

	for _, group := range groups {
		content, _ := os.ReadFile(filepath.Join(group, "cgroup.procs"))

		for field := range strings.FieldsSeq(string(content)) {
			// A process of another PID namespace is listed as 0, which to kill means our own process group.
			if pid, err := strconv.Atoi(field); err == nil && pid > 1 && pid != os.Getpid() {
				members[pid] = true
			}
		}
	}

	// A container that was started by hand is in no pod's group, but is the child of a shim.
	for _, pid := range childrenOf(members) {
		members[pid] = true
	}

	for pid := range members {
		_ = unix.Kill(pid, unix.SIGKILL) // One that survives keeps its group, and is reported with it.
	}

	// Under cgroup v1 a frozen process does not die until it is thawed.
	for _, group := range groups {
		if state, err := os.ReadFile(filepath.Join(group, "freezer.state")); err == nil && string(state) != "THAWED\n" {
			_ = os.WriteFile(filepath.Join(group, "freezer.state"), []byte("THAWED"), 0)
		}
	}
}

func childrenOf(parents map[int]bool) []int {
	if len(parents) == 0 {
		return nil
	}

	var children []int

	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}

		status, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "status"))
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		field, _, _ := strings.Cut(rest, "\n")

		if parent, err := strconv.Atoi(field); err == nil && parents[parent] {
			children = append(children, pid)
		}
	}

	return children
}

func removeGroups(groups []string) error {
	var first error

	for _, group := range slices.Backward(groups) {
		if err := unix.Rmdir(group); err != nil && !errors.Is(err, unix.ENOENT) && first == nil {
			first = &fs.PathError{Op: "remove", Path: group, Err: err}
		}
	}

	return first
}
