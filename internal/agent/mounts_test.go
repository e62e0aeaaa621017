package agent_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestReleaseLeavesWhatWorkloadsStored(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))

	r.write(podVolume+"/rows", "through the volume")
	r.write("/var/lib/workload/rows", "through a host path")
	require.NoError(t, os.Symlink(r.disk.Path("/var/lib/workload"), r.disk.Path("/var/lib/kubelet/pods/1/link")))

	r.give(releaseOrder(2, "a"))
	require.False(t, r.disk.Exists("/var/lib/kubelet"))
	require.Equal(t, "through the volume", r.disk.Text(userVolume+"/rows"))
	require.Equal(t, "through a host path", r.disk.Text("/var/lib/workload/rows"))
}

func TestReleaseNeverCrossesAMountOfTheOwners(t *testing.T) {
	for _, point := range []string{"/var/lib/kubelet/extra", "/etc/kubernetes/pki", "/var/log/pods", "/var/lib/kubelet"} {
		t.Run(point, func(t *testing.T) {
			r := newRig(t)
			r.faults["kubeadm kubelet"] = 1
			r.give(joinOrder(1, "a"))

			// A bind mount has the device number of the folder that it sits in.
			r.bind(userVolume, point)

			r.give(releaseOrder(2, "a"))
			require.Nil(t, r.status())
			require.Equal(t, "a workload's data", r.disk.Text(point+"/table"))
		})
	}
}

func TestReleaseEmptiesADiskThatWasGivenToKubernetesAndLeavesItMounted(t *testing.T) {
	r := newRig(t)
	r.mountDisk("/var/lib/containerd")
	r.mountDisk("/var/lib/kubelet")
	r.write("/var/lib/kubelet/notes", "the owner's")
	r.before = r.snapshot()

	r.give(initOrder(1, "a"))
	r.requireNode()

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestReleaseUndoesKubeletsBindOfItsOwnFolder(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))
	r.bind("/var/lib/kubelet", "/var/lib/kubelet")

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestUnmountingAVolumeLeavesTheDisksBelowItsSource(t *testing.T) {
	r := newRig(t)

	// systemd shares every mount, so that unmounting a copy would unmount its original too.
	require.NoError(t, unix.Mount("", r.disk.Root, "", unix.MS_REC|unix.MS_SHARED, ""))
	r.mountDisk(userVolume + "/disk")
	r.write(userVolume+"/disk/rows", "on a disk of its own")
	r.before = r.snapshot()

	r.give(joinOrder(1, "a"))
	require.True(t, r.disk.Exists(podVolume+"/disk/rows"))

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestReleaseFollowsAFolderThatTheOwnerLinkedElsewhere(t *testing.T) {
	r := newRig(t)
	r.write("/data/kubelet/notes", "the owner's")
	require.NoError(t, os.Symlink("../../data/kubelet", r.disk.Path("/var/lib/kubelet")))
	r.before = r.snapshot()

	r.give(joinOrder(1, "a"))
	r.requireNode()

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestReleaseKeepsAnOriginalWhoseNameIsNotUTF8(t *testing.T) {
	r := newRig(t)
	r.write("/etc/kubernetes/caf\xe9/men\xfc", "the owner's")
	r.before = r.snapshot()

	r.give(joinOrder(1, "a"))
	r.requireNode()

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestReleaseGoesOnWhenAFolderTookThePlaceOfAFile(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))
	r.write("/etc/kubernetes/discovery.conf/made-by-a-pod", "")

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}
