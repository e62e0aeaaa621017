package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

func TestFilesArriveByteForByteWithTheirOwnerAndMode(t *testing.T) {
	const content = "\xef\xbb\xbfone\r\n\x00\xff two  "

	r := newNode(t)
	r.mustMove(nil, revisionOf(
		ownedItem(&wire.ManagedFile{Path: "/srv/new/a", Mode: 0o7755, User: "anna", Content: []byte(content)}),
		ownedItem(&wire.ManagedFile{Path: "/srv/new/b", User: "anna", Group: "staff"}),
		ownedItem(&wire.ManagedFile{Path: "/srv/new/c", Mode: 0o400, User: "remote"}),
		ownedItem(&wire.ManagedFile{Path: "/srv/new/d", Mode: 0o400, User: "4242"}),
		fileItem("/srv/new/"+strings.Repeat("e", 255), "long"),
	))

	require.Equal(t, map[string]string{
		"/srv/new":   "drwxr-xr-x ",
		"/srv/new/a": "ugtrwxr-xr-x " + content + " of 1000:1001",
		"/srv/new/b": "----------  of 1000:50",
		"/srv/new/c": "-r--------  of 5000:5001",
		"/srv/new/d": "-r--------  of 4242:0",

		"/srv/new/" + strings.Repeat("e", 255): "-rw-r--r-- long",
	}, r.files("/srv/new"))
}

func TestReadOnlyTargetIsNamedAndNoOtherFileIsReplaced(t *testing.T) {
	r := newNode(t)
	r.mountDisk("/usr/share")
	r.write("/usr/share/old", "the vendor's")
	require.NoError(t, unix.Mount("", r.disk.Path("/usr/share"), "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	bare := r.snapshot()

	for _, path := range []string{"/usr/share/old", "/usr/share/new", "/usr/share/deep/new"} {
		revision := revisionOf(fileItem(ownersNote, "the pool's note"), fileItem(path, "ours"))

		require.EqualError(t, r.move(nil, revision), "cannot write "+path+": read-only file system")
		require.Equal(t, bare, r.snapshot())

		r.mustMove(revision, nil)
		r.requireBare(bare)
	}
}

func TestFileAndFolderCanTakeEachOthersPlace(t *testing.T) {
	r := newNode(t)
	bare := r.snapshot()
	flat, deep := revisionOf(fileItem("/etc/site", "flat")), revisionOf(fileItem("/etc/site/a/b", "deep"))

	r.mustMove(nil, flat)
	r.mustMove(flat, deep)
	r.mustMove(deep, flat)
	r.mustMove(flat, nil)
	r.requireBare(bare)
}

func TestFolderThatOthersHaveFilledStays(t *testing.T) {
	r, revision := newNode(t), revisionOf(fileItem("/etc/site/ours", "ours"))
	r.mustMove(nil, revision)
	r.write("/etc/site/theirs", "theirs")

	r.mustMove(revision, nil)
	r.give(releaseOrder(2, "a"))
	require.Equal(t, []string{"theirs"}, r.disk.List("/etc/site"))
}

func TestPlantedLinkRedirectsNoWriteRestoreOrRemoval(t *testing.T) {
	for name, path := range map[string]string{"an original": "/srv/app/old", "none": "/srv/app/new"} {
		t.Run(name, func(t *testing.T) {
			r, revision := newNode(t), revisionOf(fileItem(path, "ours"))
			r.write("/srv/app/old", "the owner's")
			r.write("/srv/other/old", "another's")
			r.write("/srv/other/new", "another's")
			other := r.files("/srv/other")
			r.mustMove(nil, revision)

			require.NoError(t, os.Rename(r.disk.Path("/srv/app"), r.disk.Path("/srv/moved")))
			require.NoError(t, r.disk.Symlink("/srv/app", "other"))

			require.Equal(t, []string{"file " + path + " lies behind the symbolic link /srv/app"}, r.drift(revision))
			require.ErrorContains(t, r.move(revision, revision), `/srv/app is a symbolic link to "other"`)
			require.ErrorContains(t, r.move(revision, nil), `/srv/app is a symbolic link to "other"`)

			err := r.managed.Undo(t.Context(), configplan.Actions{})
			require.Equal(t, name == "none", err == nil, "only an original that would be lost holds up a release: %v", err)
			require.Equal(t, other, r.files("/srv/other"))
		})
	}
}

func TestKeysJoinTheUsersOwnAndANewFileIsTheUsers(t *testing.T) {
	r := newNode(t)
	r.mustMove(nil, everything())

	require.Equal(t, "drwx------  of 1000:1001", r.files("/home/anna")["/home/anna/.ssh"])
	require.Regexp(t, `(?s)^-rw------- # BEGIN .*\nssh-ed25519 ONE\n# END .* of 1000:1001$`, r.files("/home/anna")[annasKeys])
	require.True(t, strings.HasSuffix(r.disk.Text("/root/.ssh/authorized_keys"), "\n# mine\r\nssh-ed25519 OWNER"))

	r.write(annasKeys, r.disk.Text(annasKeys)+"\nssh-ed25519 HERS\n")
	require.Empty(t, r.drift(everything()))

	r.mustMove(everything(), nil)
	require.Equal(t, "-rw------- ssh-ed25519 HERS\n of 1000:1001", r.files("/home/anna")[annasKeys])
}

func TestWhatAUserPutsInTheirHomeIsRefusedAndHoldsUpNoRelease(t *testing.T) {
	for reason, plant := range map[string]func(r *rig) error{
		"is a symbolic link, ": func(r *rig) error { return r.disk.Symlink(annasKeys, "../../../srv/private/authorized_keys") },
		"is a hard link": func(r *rig) error {
			return os.Link(r.disk.Path("/srv/private/authorized_keys"), r.disk.Path(annasKeys))
		},
		"socket or pipe": func(r *rig) error { return unix.Mkfifo(r.disk.Path(annasKeys), 0o600) },
		"is larger than": func(r *rig) error { return os.WriteFile(r.disk.Path(annasKeys), make([]byte, 2<<20), 0o600) },
		".ssh is a symbolic link to": func(r *rig) error {
			r.remove("/home/anna/.ssh")

			return r.disk.Symlink("/home/anna/.ssh", "../../srv/private")
		},
	} {
		t.Run(reason, func(t *testing.T) {
			r, revision := newNode(t), revisionOf(keysItem("anna", "ssh-ed25519 ONE"))
			r.write("/srv/private/authorized_keys", "another's")
			private := r.files("/srv/private")
			r.mustMove(nil, revision)

			r.remove(annasKeys)
			require.NoError(t, plant(r))

			require.Len(t, r.drift(revision), 1)
			require.ErrorContains(t, r.move(revision, revision), reason)
			require.ErrorContains(t, r.move(revision, nil), reason)
			require.NoError(t, r.managed.Undo(t.Context(), configplan.Actions{}))
			require.Equal(t, private, r.files("/srv/private"))
		})
	}
}

func TestEveryKindOfDriftIsNamedAndRepaired(t *testing.T) {
	for text, disturb := range map[string]func(r *rig) error{
		"file /etc/motd has other content":            func(r *rig) error { return os.WriteFile(r.disk.Path(ownersNote), []byte("the POOL's note"), 0) },
		"file /etc/motd has the mode 0666, not 0644":  func(r *rig) error { return os.Chmod(r.disk.Path(ownersNote), 0o666) },
		"file /etc/motd has the owner 1:2, not 0:0":   func(r *rig) error { return os.Chown(r.disk.Path(ownersNote), 1, 2) },
		"file /etc/motd is a symbolic link":           func(r *rig) error { return r.disk.Symlink(ownersNote, "resolv.owner") },
		"file /etc/motd is missing":                   func(r *rig) error { return os.Remove(r.disk.Path(ownersNote)) },
		`sysctl vm.overcommit_memory is "1", not "2"`: func(r *rig) error { return r.disk.Set(overcommit, "1") },
		"module sctp is not loaded":                   func(r *rig) error { return os.RemoveAll(r.disk.Path("/sys/module/sctp")) },
		"SSH keys of anna are missing from":           func(r *rig) error { return os.RemoveAll(r.disk.Path("/home/anna/.ssh")) },
		"unit site.service is not running":            func(r *rig) error { return r.manage("stop", []string{"site.service"}) },
		"unit site.service is not enabled":            func(r *rig) error { return r.manage("disable", []string{"site.service"}) },
		"unit chrony.service is running":              func(r *rig) error { return r.manage("start", []string{chrony}) },
		"unit chrony.service is enabled":              func(r *rig) error { return r.manage("enable", []string{chrony}) },
	} {
		t.Run(text, func(t *testing.T) {
			r, revision := newNode(t), everything()
			r.mustMove(nil, revision)
			whole := r.snapshot()

			require.NoError(t, disturb(r))
			require.Len(t, r.drift(revision), 1)
			require.Contains(t, r.drift(revision)[0], text)

			r.mustMove(revision, revision)
			require.Equal(t, whole, r.snapshot())
		})
	}
}
