package cgroup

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

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	destroyInterval = 10 * time.Millisecond
	destroyTimeout  = 2 * time.Minute
)

// Find returns every cgroup of that name. It needs no record of where they were made, so it works after any crash.
func Find(name string) (Group, error) {
	own, err := Of(os.Getpid())
	if err != nil {
		return nil, err
	}

	var found Group

	for _, hierarchy := range own.Hierarchies() {
		for _, path := range subtree(hierarchy.Mountpoint) {
			if filepath.Base(path) == name {
				found = append(found, Node{Hierarchy: hierarchy, Path: path})
			}
		}
	}

	return found, nil
}

// Destroy kills every process in and below the group, and removes its cgroups.
func (g Group) Destroy(ctx context.Context) error {
	var obstacle error

	// v1 has no event for a cgroup that has emptied, and a process may fork while it is being listed.
	err := wait.PollUntilContextTimeout(ctx, destroyInterval, destroyTimeout, true, func(context.Context) (bool, error) {
		obstacle = nil

		g.Thaw()

		for _, node := range g {
			for _, path := range slices.Backward(subtree(node.Path)) {
				if err := remove(path); err != nil && obstacle == nil {
					obstacle = err
				}
			}
		}

		return obstacle == nil, nil
	})
	if err != nil {
		return fmt.Errorf("some of the lab's processes have not ended: %w", errors.Join(obstacle, err))
	}

	return nil
}

// Thaw resumes what v1 has frozen in and below the group. Until then, such a process does not even die.
func (g Group) Thaw() {
	for _, node := range g {
		if !node.has("freezer") {
			continue
		}

		for _, path := range subtree(node.Path) {
			_ = write(path, "freezer.state", "THAWED") // The cgroup may have gone.
		}
	}
}

// subtree lists a cgroup and those below it, parents first. Cgroups come and go during the walk.
func subtree(root string) []string {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	paths := []string{root}

	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, subtree(filepath.Join(root, entry.Name()))...)
		}
	}

	return paths
}

// remove deletes a cgroup, or else kills what keeps it busy so that a later attempt succeeds.
func remove(path string) error {
	err := os.Remove(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	kill(path)

	return err
}

// kill takes a handle on each member before it confirms the membership, so that a reused PID is never hit.
func kill(path string) {
	var candidates []*os.Process

	for _, pid := range members(path) {
		if process, err := os.FindProcess(pid); err == nil {
			candidates = append(candidates, process)
		}
	}

	confirmed := members(path)

	for _, process := range candidates {
		if slices.Contains(confirmed, process.Pid) {
			_ = process.Kill() // It may have ended already. If it has not, its cgroup stays busy.
		}

		_ = process.Release()
	}
}

// members leaves out the caller, who is listed for as long as a thread that ran Start takes to exit.
func members(path string) []int {
	content, err := os.ReadFile(filepath.Join(path, "cgroup.procs"))
	if err != nil {
		return nil
	}

	var pids []int

	for _, field := range strings.Fields(string(content)) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 0 && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}

	return pids
}
