package agent_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	service      = "[Service]\nExecStart=/bin/serve\n"
	install      = "[Install]\nWantedBy=multi-user.target\n"
	fileSecret   = "a password from a Secret"
	annasKeys    = "/home/anna/.ssh/authorized_keys"
	ownersNote   = "/etc/motd"
	ownersLink   = "/etc/resolv.conf"
	chrony       = "chrony.service"
	ownersBackup = "backup.service"
)

// furnish gives the machine's owner users, files and units. chrony runs, and the backup does not.
func furnish(r *rig) {
	r.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\nanna:x:1000:1001::/home/anna:/bin/sh\n")
	r.write("/etc/group", "root:x:0:\nanna:x:1001:\nstaff:x:50:anna\n")
	r.write("/home/anna/.profile", "")
	r.write("/root/.ssh/authorized_keys", "# mine\r\nssh-ed25519 OWNER")
	r.write("/sys/module/loop/refcnt", "0\n")
	r.write(ownersNote, "the owner's note")
	r.write("/etc/resolv.owner", "the owner's servers")
	r.write(vendorUnits+chrony, service+install)
	r.write(vendorUnits+ownersBackup, service+install)

	require.NoError(r.t, os.Chown(r.disk.Path(ownersNote), 7, 8))
	require.NoError(r.t, os.Chmod(r.disk.Path(ownersNote), 0o640))
	require.NoError(r.t, r.disk.Symlink(ownersLink, "resolv.owner"))
	require.NoError(r.t, r.disk.Symlink(wantedUnits+chrony, chrony))

	kubelet := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	r.t.Cleanup(kubelet.Close)

	r.kubeletHealth = kubelet.URL
	r.reboot()
	r.restart()
	r.before = r.snapshot()
}

func furnishAndJoin(r *rig) {
	furnish(r)
	r.give(joinOrder(1, "a"))
}

func newNode(t *testing.T) *rig {
	t.Helper()

	r := newRig(t)
	furnishAndJoin(r)

	return r
}

func revisionOf(items ...*wire.Item) *wire.Revision { return &wire.Revision{Items: items} }

func fileItem(path, content string) *wire.Item {
	return ownedItem(&wire.ManagedFile{Path: path, Mode: 0o644, Content: []byte(content)})
}

func ownedItem(file *wire.ManagedFile) *wire.Item {
	return &wire.Item{Kind: &wire.Item_File{File: file}}
}

func unitFileItem(name, content string) *wire.Item {
	item := fileItem(ownUnits+name, content)
	item.Effect = &wire.Effect{DaemonReload: true, Restart: []string{name}}

	return item
}

func unitItem(name string, enabled *bool) *wire.Item {
	return &wire.Item{Kind: &wire.Item_Unit{Unit: &wire.Unit{Name: name, Enabled: enabled}}}
}

func sysctlItem(path, value string) *wire.Item {
	return &wire.Item{Kind: &wire.Item_Sysctl{Sysctl: &wire.Sysctl{Path: strings.TrimPrefix(path, "/proc/sys/"), Value: value}}}
}

func moduleItem(name string) *wire.Item {
	return &wire.Item{Kind: &wire.Item_Module{Module: &wire.Module{Name: name}}}
}

func keysItem(user string, keys ...string) *wire.Item {
	return &wire.Item{Kind: &wire.Item_AuthorizedKeys{AuthorizedKeys: &wire.AuthorizedKeys{User: user, Keys: keys}}}
}

// everything has each kind of item, over an original and over none.
func everything() *wire.Revision {
	return revisionOf(
		fileItem(ownersNote, "the pool's note"), fileItem(ownersLink, "the pool's servers"),
		ownedItem(&wire.ManagedFile{Path: "/etc/site/deep/password", Mode: 0o600, User: "anna", Content: []byte(fileSecret), Secret: true}),
		fileItem("/etc/kubernetes/manifests/site.yaml", "a static pod"), fileItem("/etc/kubernetes/pki/oidc.crt", "a certificate"),
		fileItem("/var/lib/kubelet/seccomp/site.json", "{}"), fileItem("/etc/containerd/certs.d/docker.io/hosts.toml", "a mirror"),
		fileItem(ownUnits+"kubelet.service.d/20-site.conf", "[Service]\n"),
		unitFileItem("site.service", service+install), unitItem("site.service", new(true)),
		unitItem(chrony, new(false)), unitItem(ownersBackup, new(true)),
		moduleItem("loop"), moduleItem("sctp"), sysctlItem(sctpSetting, "1"), sysctlItem(overcommit, "2"),
		keysItem("anna", "ssh-ed25519 ONE"), keysItem("root", "ssh-ed25519 ONE", "ssh-ed25519 TWO"),
	)
}

// move takes the host from one revision to another with the actions that the agent would plan.
func (r *rig) move(from, to *wire.Revision) error {
	return r.managed.Apply(r.t.Context(), to, configplan.For(configplan.Changes(from, to)))
}

func (r *rig) mustMove(from, to *wire.Revision) {
	r.t.Helper()

	require.NoError(r.t, r.move(from, to), r.log.String())
	require.Empty(r.t, r.drift(to))
}

func (r *rig) drift(revision *wire.Revision) (texts []string) {
	for _, drift := range r.managed.Inspect(r.t.Context(), revision) {
		texts = append(texts, drift.String())
	}

	return texts
}

// requireBare checks that the host is as in a snapshot, and that the agent keeps nothing of any revision.
func (r *rig) requireBare(snapshot map[string]string) {
	r.t.Helper()

	require.Equal(r.t, snapshot, r.snapshot(), r.log.String())

	record, err := json.Marshal(r.journal.Read().Claim.Managed)
	require.NoError(r.t, err)
	require.JSONEq(r.t, "{}", string(record))
	require.NoDirExists(r.t, r.disk.Path("/var/lib/hostler/managed-originals"))
}

func configured(order *wire.Assignment, name string, revision *wire.Revision) *wire.Assignment {
	order.GetNode().Config = &wire.ConfigOrder{Id: name, Revision: name, Content: revision}

	return order
}
