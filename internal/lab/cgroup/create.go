package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/lab/confine"
)

// delegated are the v2 controllers that kubelet uses.
var delegated = []string{"cpu", "cpuset", "io", "memory", "pids"}

// New creates a group below the caller's own, whose limits then cover it. With v2 alone it goes below
// the root instead, because there a cgroup that holds processes cannot hand controllers down.
func New(name string) (Group, error) {
	parent, err := Of(os.Getpid())
	if err != nil {
		return nil, err
	}

	if parent[0].Mountpoint == Root {
		parent[0].Path = Root
	}

	return parent.Child(name)
}

// Child creates a group below this one, unless it exists.
func (g Group) Child(name string) (Group, error) {
	child := slices.Clone(g)

	for index, parent := range g {
		path := filepath.Join(parent.Path, name)
		child[index].Path = path

		if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("the lab needs to create cgroups: %w", err)
		}

		var err error

		switch {
		case parent.Mountpoint == Root:
			err = delegate(parent.Path)
		case parent.has("cpuset"):
			err = inheritProcessors(parent.Path, path)
		}

		if err != nil {
			return nil, err
		}
	}

	return child, nil
}

func delegate(path string) error {
	available, err := os.ReadFile(filepath.Join(path, "cgroup.controllers"))
	if err != nil {
		return err
	}

	for _, controller := range strings.Fields(string(available)) {
		if !slices.Contains(delegated, controller) {
			continue
		}

		err := write(path, "cgroup.subtree_control", "+"+controller)
		if errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("%w; move the processes in %s into a cgroup below it and try again", err, path)
		} else if err != nil {
			return err
		}
	}

	return nil
}

// inheritProcessors fills a new v1 cpuset, which starts empty and takes no process until then.
func inheritProcessors(parent, child string) error {
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(parent, name))
		if err != nil {
			return err
		}

		if err := write(child, name, string(value)); err != nil {
			return err
		}
	}

	return nil
}

// Start starts a command that is in the group from its first instruction, so that no crash can leave it outside.
// Under v1 that moves the calling thread too: call it within confine.OnThread.
func (g Group) Start(command *exec.Cmd) error {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}

	for _, node := range g {
		if node.Unified() {
			continue
		}

		if err := write(node.Path, "tasks", strconv.Itoa(unix.Gettid())); err != nil {
			return err
		}
	}

	if index := slices.IndexFunc(g, Node.Unified); index >= 0 {
		unified, err := os.Open(g[index].Path)
		if err != nil {
			return err
		}
		defer func() { _ = unified.Close() }()

		command.SysProcAttr.UseCgroupFD = true
		command.SysProcAttr.CgroupFD = int(unified.Fd())
	}

	return command.Start()
}

// Run runs a command in the group and waits for it.
func (g Group) Run(command *exec.Cmd) error {
	if err := confine.OnThread(func() error { return g.Start(command) }); err != nil {
		return err
	}

	return command.Wait()
}

func write(path, name, value string) error {
	return os.WriteFile(filepath.Join(path, name), []byte(value), 0o644)
}
