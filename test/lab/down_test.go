//go:build e2e

package lab_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/lab/control"
)

// footprint finds what a lab has on the machine, by other means than the lab's own.
type footprint struct {
	lab        testLab
	cgroup     string
	supervisor int
	namespaces []string
}

func footprintOf(lab testLab) footprint {
	lab.t.Helper()

	status, err := control.Client{Folder: lab.dir.Lab()}.Status(lab.t.Context())
	require.NoError(lab.t, err)

	found := footprint{lab: lab, supervisor: status.SupervisorPID}
	found.cgroup = regexp.MustCompile(`hostler-lab-\w+`).FindString(read(lab.t, fmt.Sprintf("/proc/%d/cgroup", found.supervisor)))
	require.NotEmpty(lab.t, found.cgroup)

	found.hold(found.supervisor)

	for _, member := range status.Members {
		found.hold(member.PID)
	}

	require.Greater(lab.t, len(found.processes()), len(status.Members))

	return found
}

// hold notes a process's network namespace, and keeps it open so that its number is not given to another.
func (f *footprint) hold(pid int) {
	path := fmt.Sprintf("/proc/%d/ns/net", pid)

	namespace, err := os.Open(path)
	require.NoError(f.lab.t, err)
	f.lab.t.Cleanup(func() { assert.NoError(f.lab.t, namespace.Close()) })

	name, err := os.Readlink(path)
	require.NoError(f.lab.t, err)

	f.namespaces = append(f.namespaces, name)
}

// processes lists the live processes in the lab's network namespaces.
func (f footprint) processes() []int {
	links, err := filepath.Glob("/proc/[0-9]*/ns/net")
	require.NoError(f.lab.t, err)

	var pids []int

	for _, link := range links {
		if name, err := os.Readlink(link); err == nil && slices.Contains(f.namespaces, name) {
			pid, err := strconv.Atoi(strings.Split(link, "/")[2])
			require.NoError(f.lab.t, err)

			pids = append(pids, pid)
		}
	}

	return pids
}

func (f footprint) crash(pids ...int) {
	for _, pid := range pids {
		if err := unix.Kill(pid, unix.SIGKILL); err != nil {
			require.ErrorIs(f.lab.t, err, unix.ESRCH)
		}
	}

	require.Eventually(f.lab.t, func() bool { return len(f.lab.states()) == 0 }, patience, tick)
}

func (f footprint) assertGone() {
	t := f.lab.t
	t.Helper()

	assert.Empty(t, f.processes())
	assert.NoDirExists(t, f.lab.dir.Lab())

	mounts := read(t, "/proc/self/mountinfo")
	assert.NotContains(t, mounts, filepath.Dir(string(f.lab.dir)))

	for _, namespace := range f.namespaces {
		assert.NotContains(t, mounts, namespace)
	}

	require.NoError(t, filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		assert.NotEqual(t, f.cgroup, filepath.Base(path), path)

		return nil
	}))
}

func TestDownLeavesNothing(t *testing.T) {
	t.Parallel()

	histories := map[string]func(found footprint){
		"of a running lab":                func(footprint) {},
		"after the supervisor was killed": func(found footprint) { found.crash(found.supervisor) },
		"after every process was killed":  func(found footprint) { found.crash(found.processes()...) },
		"after the folder was deleted": func(found footprint) {
			require.NoError(found.lab.t, os.RemoveAll(string(found.lab.dir)))
		},
	}

	for name, history := range histories {
		t.Run(name, func(t *testing.T) {
			lab := startLab(t, 1)
			lab.on("host-1", "mount", "--types", "tmpfs", "scratch", "/var/lib/misc")
			lab.on("host-1", "systemd-run", "sleep", "infinity")
			lab.on("server", "sh", "-c", "sleep infinity >/dev/null 2>&1 &")

			found := footprintOf(lab)
			history(found)
			lab.must("down")

			found.assertGone()
		})
	}
}

func TestDownLeavesAnotherLabAlone(t *testing.T) {
	t.Parallel()

	kept, removed := startLab(t, 1), startLab(t, 1)

	removed.must("down")

	assert.Equal(t, "running", kept.on("host-1", "systemctl", "is-system-running"))
}

func TestDownNeverCrossesAMount(t *testing.T) {
	lab := startLab(t, 0)

	data, mountpoint := t.TempDir(), filepath.Join(lab.dir.Lab(), "mine")
	require.NoError(t, os.WriteFile(filepath.Join(data, "precious"), nil, 0o600))
	require.NoError(t, os.Mkdir(mountpoint, 0o700))
	require.NoError(t, unix.Mount(data, mountpoint, "", unix.MS_BIND, ""))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(mountpoint, 0)) })

	lab.refuses("unmount it", "down")

	assert.FileExists(t, filepath.Join(data, "precious"))
}

func TestUpAgainDisturbsNothing(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 2)
	lab.must("kill", "host-2")
	before := lab.on("host-1", "cat", bootID)

	lab.must("up", "--no-server", "--hosts", "3")

	assert.Equal(t, before, lab.on("host-1", "cat", bootID))
	assert.Equal(t,
		map[string]control.State{"host-1": control.Running, "host-2": control.Off, "host-3": control.Running}, lab.states())
}

func TestUpAfterACrashStartsAfresh(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 1)
	crashed := footprintOf(lab)
	crashed.crash(crashed.supervisor)

	assert.Contains(t, lab.must("up", "--no-server", "--hosts", "1"), "Removed the remains")

	assert.Empty(t, crashed.processes())
	assert.Equal(t, "running", lab.on("host-1", "systemctl", "is-system-running"))
}
