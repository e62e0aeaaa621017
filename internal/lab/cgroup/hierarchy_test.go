package cgroup

import (
	"testing"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
)

func TestMembershipsAreLocatedInEveryLayout(t *testing.T) {
	layouts := map[string]struct {
		memberships string
		mounts      []*mountinfo.Info
		expected    Group
	}{
		"v2": {
			memberships: "0::/user.slice/a:b.scope\n",
			mounts:      []*mountinfo.Info{{Root: "/", Mountpoint: Root, FSType: "cgroup2"}},
			expected:    Group{{Hierarchy{Root, ""}, Root + "/user.slice/a:b.scope"}},
		},
		"hybrid, with shared and unmounted controllers": {
			memberships: "4:rdma:/\n3:cpu,cpuacct:/a\n1:name=systemd:/b\n0::/\n",
			mounts: []*mountinfo.Info{
				{Root: "/", Mountpoint: Root, FSType: "tmpfs", VFSOptions: "ro"},
				{Root: "/", Mountpoint: Root + "/cpuset", FSType: "cgroup", VFSOptions: "rw,cpuset"},
				{Root: "/", Mountpoint: Root + "/cpu,cpuacct", FSType: "cgroup", VFSOptions: "rw,cpu,cpuacct"},
				{Root: "/", Mountpoint: Root + "/systemd", FSType: "cgroup", VFSOptions: "rw,xattr,name=systemd"},
				{Root: "/", Mountpoint: Root + "/unified", FSType: "cgroup2"},
			},
			expected: Group{
				{Hierarchy{Root + "/cpu,cpuacct", "cpu,cpuacct"}, Root + "/cpu,cpuacct/a"},
				{Hierarchy{Root + "/systemd", "name=systemd"}, Root + "/systemd/b"},
				{Hierarchy{Root + "/unified", ""}, Root + "/unified"},
			},
		},
		"v1 in a container that sees only its own subtree": {
			memberships: "2:memory:/container/inner\n",
			mounts:      []*mountinfo.Info{{Root: "/container", Mountpoint: Root + "/memory", FSType: "cgroup", VFSOptions: "memory"}},
			expected:    Group{{Hierarchy{Root + "/memory", "memory"}, Root + "/memory/inner"}},
		},
	}

	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, layout.expected, locate(layout.memberships, layout.mounts))
		})
	}
}
