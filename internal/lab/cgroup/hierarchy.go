// Package cgroup keeps the lab's processes in cgroups of their own, under cgroup v1, v2 or both.
// Membership is the only evidence on which the lab ends a process.
package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Root is where the hierarchies are mounted, on the machine and on a host.
const Root = "/sys/fs/cgroup"

// Hierarchy is one mounted tree of cgroups.
type Hierarchy struct {
	// Mountpoint is Root, or a folder in it.
	Mountpoint string
	// Controllers names a v1 hierarchy as mount options do: "cpu,cpuacct" or "name=systemd". It is empty for v2.
	Controllers string
}

// Unified reports whether this is the v2 hierarchy.
func (h Hierarchy) Unified() bool { return h.Controllers == "" }

func (h Hierarchy) has(controller string) bool {
	return slices.Contains(strings.Split(h.Controllers, ","), controller)
}

// Node is one cgroup in one hierarchy.
type Node struct {
	Hierarchy

	// Path is the cgroup's folder.
	Path string
}

// Group is a cgroup across hierarchies.
type Group []Node

// Of returns the cgroups that a process is in.
func Of(pid int) (Group, error) {
	memberships, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	if err != nil {
		return nil, err
	}

	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(Root))
	if err != nil {
		return nil, fmt.Errorf("listing mounts: %w", err)
	}

	group := locate(string(memberships), mounts)
	if len(group) == 0 {
		return nil, fmt.Errorf("the lab needs cgroups, and none are mounted at %s", Root)
	}

	return group, nil
}

// locate matches the lines of /proc/PID/cgroup with mounts. Hierarchies that are not mounted are left out.
func locate(memberships string, mounts []*mountinfo.Info) Group {
	var group Group

	for line := range strings.Lines(memberships) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, path, _ := strings.Cut(rest, ":")

		for _, mount := range mounts {
			relative, err := filepath.Rel(mount.Root, path)
			if err != nil || !filepath.IsLocal(relative) || !carries(mount, controllers) {
				continue
			}

			group = append(group, Node{
				Hierarchy: Hierarchy{Mountpoint: mount.Mountpoint, Controllers: controllers},
				Path:      filepath.Join(mount.Mountpoint, relative),
			})

			break
		}
	}

	return group
}

func carries(mount *mountinfo.Info, controllers string) bool {
	if controllers == "" {
		return mount.FSType == "cgroup2"
	}

	first, _, _ := strings.Cut(controllers, ",")

	return mount.FSType == "cgroup" && slices.Contains(strings.Split(mount.VFSOptions, ","), first)
}

// Hierarchies lists the trees in which the group has a cgroup.
func (g Group) Hierarchies() []Hierarchy {
	hierarchies := make([]Hierarchy, len(g))
	for index, node := range g {
		hierarchies[index] = node.Hierarchy
	}

	return hierarchies
}

// Parent returns the group one level up.
func (g Group) Parent() Group {
	parent := slices.Clone(g)
	for index := range parent {
		parent[index].Path = filepath.Dir(parent[index].Path)
	}

	return parent
}
