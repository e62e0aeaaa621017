//go:build e2e

package lab_test

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/lab/control"
)

const bootID = "/proc/sys/kernel/random/boot_id"

func TestHostsBootSystemdWithIdentitiesOfTheirOwn(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 2)
	lab.must("add", "edge", "--no-enrol", "--hostname", "Edge.Example")

	assert.Equal(t, "running", lab.on("host-1", "systemctl", "is-system-running"))
	assert.Equal(t, "host-2", lab.on("host-2", "hostname"))
	assert.Equal(t, "Edge.Example", lab.on("edge", "hostname"))

	for _, path := range []string{"/etc/machine-id", bootID, "/sys/class/net/eth0/address"} {
		assert.NotEqual(t, lab.on("host-1", "cat", path), lab.on("host-2", "cat", path), path)
	}

	lab.on("host-1", "touch", "/etc/mine", "/var/lib/mine")
	lab.on("host-2", "test", "!", "-e", "/etc/mine", "-a", "!", "-e", "/var/lib/mine")

	assert.NotEqual(t, "overlayfs", lab.on("host-1", "stat", "--file-system", "--format=%T", "/var/lib"))
}

func TestHostKeepsItsDiskThroughEveryKindOfRestart(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 1)
	lab.on("host-1", "touch", "/etc/kept", "/var/lib/kept")

	// The host may go down under systemctl, whose exit code therefore says nothing.
	restarts := map[string]func(lab testLab){
		"reboot": func(lab testLab) { lab.run("exec", "host-1", "--", "systemctl", "reboot") },
		"power off": func(lab testLab) {
			lab.run("exec", "host-1", "--", "systemctl", "poweroff")
			lab.await("host-1", control.Off)
			lab.must("start", "host-1")
		},
		"power cut": func(lab testLab) {
			lab.must("kill", "host-1")
			lab.refuses("hostler lab start host-1", "exec", "host-1", "--", "true")
			lab.must("start", "host-1")
		},
	}

	for name, restart := range restarts {
		t.Run(name, func(t *testing.T) {
			lab := lab.in(t)
			lab.on("host-1", "touch", "/run/lost")
			before := lab.on("host-1", "cat", bootID)

			restart(lab)

			require.Eventually(t, func() bool {
				now := lab.run("exec", "host-1", "--", "cat", bootID)

				return now.code == 0 && now.stdout != before
			}, patience, tick)
			lab.await("host-1", control.Running)

			lab.on("host-1", "test", "-e", "/etc/kept", "-a", "-e", "/var/lib/kept", "-a", "!", "-e", "/run/lost")
			assert.Equal(t, "running", lab.on("host-1", "systemctl", "is-system-running"))
		})
	}
}

func TestPowerCutEndsPausedProcesses(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 1)

	group, file, frozen := "/sys/fs/cgroup/paused", "cgroup.freeze", "1"
	if lab.run("exec", "host-1", "--", "test", "-d", "/sys/fs/cgroup/freezer").code == 0 {
		group, file, frozen = "/sys/fs/cgroup/freezer/paused", "freezer.state", "FROZEN"
	}

	pid := lab.on("host-1", "sh", "-c", "sleep infinity >/dev/null 2>&1 & echo $!")
	lab.on("host-1", "mkdir", group)
	lab.write("host-1", group+"/cgroup.procs", pid)
	lab.write("host-1", group+"/"+file, frozen)

	lab.must("kill", "host-1")

	assert.Equal(t, control.Off, lab.states()["host-1"])
}

func TestHostsKernelSettingsDoNotReachTheMachine(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 1)

	for _, path := range []string{"/proc/sys/kernel/keys/root_maxkeys", "/proc/sys/net/core/somaxconn"} {
		before := read(t, path)

		lab.write("host-1", path, "1000003")

		assert.Equal(t, "1000003", lab.on("host-1", "cat", path))
		assert.Equal(t, before, read(t, path))
	}

	for _, path := range []string{"/proc/sys/vm/swappiness", "/sys/kernel"} {
		assert.Regexp(t, "^ro,", lab.on("host-1", "findmnt", "--noheadings", "--output=VFS-OPTIONS", "--target", path))
	}

	assert.NotRegexp(t, "sys_time|sys_module|sys_rawio", lab.on("host-1", "setpriv", "--dump"))
}

func TestCloudInitRunsOnlyFromASeed(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 1)
	lab.on("host-1", "test", "!", "-e", "/var/log/cloud-init.log")

	const seed = "/var/lib/cloud/seed/nocloud"

	lab.on("host-1", "mkdir", "--parents", seed)
	lab.write("host-1", seed+"/meta-data", "instance-id: one")
	lab.write("host-1", seed+"/user-data", "#!/bin/sh\ntouch /etc/seeded")
	lab.must("kill", "host-1")
	lab.must("start", "host-1")

	lab.on("host-1", "test", "-e", "/etc/seeded")
}

func TestExecBehavesLikeALocalCommand(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 1)

	t.Run("streams and exit code pass through", func(t *testing.T) {
		outcome := lab.run("exec", "host-1", "--", "sh", "-c", "echo out; echo err >&2; exit 7")
		assert.Equal(t, result{stdout: "out", stderr: "err\n", code: 7}, outcome)

		command := lab.command("exec", "host-1", "--", "cat")
		command.Stdin = strings.NewReader("in")
		output, err := command.Output()
		require.NoError(t, err)
		assert.Equal(t, "in", string(output))
	})

	t.Run("the caller's environment stays outside", func(t *testing.T) {
		assert.NotContains(t, lab.in(t).on("host-1", "env"), "HOSTLER_HOME")
	})

	t.Run("termination reaches the command", func(t *testing.T) {
		command := lab.command("exec", "host-1", "--", "sh", "-c", "echo started; exec sleep infinity")
		output, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())

		_, err = bufio.NewReader(output).ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, command.Process.Signal(syscall.SIGTERM))

		require.Error(t, command.Wait())
		assert.Equal(t, 128+int(syscall.SIGTERM), command.ProcessState.ExitCode())
	})

	t.Run("server means the lab's network and the server's state folder", func(t *testing.T) {
		assert.Equal(t, string(lab.dir.LabServer()), lab.in(t).on("server", "printenv", "HOSTLER_HOME"))

		own, err := os.Readlink("/proc/self/ns/net")
		require.NoError(t, err)
		assert.NotEqual(t, own, lab.in(t).on("server", "readlink", "/proc/self/ns/net"))
	})
}

func TestBadRequestsNameTheCauseAndChangeNothing(t *testing.T) {
	t.Parallel()

	lab := newLab(t)
	lab.refuses("hostler lab up", "list")
	lab.refuses("from 0 to 189", "up", "--hosts", "190")

	lab.must("up", "--no-server", "--hosts", "1")
	lab.refuses("already has a host", "add", "host-1", "--no-enrol")
	lab.refuses("cannot name a host", "add", "../up", "--no-enrol")
	lab.refuses("no server to enrol with", "add", "host-2")
	lab.refuses("has no server", "start", "server")
	lab.refuses(`no host "host-9"`, "kill", "host-9")
	lab.refuses("name one host and a command", "exec", "host-1")
	lab.refuses("no such file", "load", "missing.tar")

	assert.Equal(t, map[string]control.State{"host-1": control.Running}, lab.states())
}
