package upkeep_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/upkeep"
	"hostler.dev/hostler/internal/wire"
)

const (
	day      = 24 * time.Hour
	mebibyte = 1 << 20
	warning  = "level=warning msg=DEPRECATION\n"
)

var exited, scheduler, etcd = strings.Repeat("0", 64), strings.Repeat("1", 64), strings.Repeat("2", 64)

// rig stands in for a member's programs and its etcd.
type rig struct {
	upkeep.Etcd

	t       *testing.T
	disk    disk.Disk
	now     time.Time
	journal *journal.Store
	chores  *upkeep.Upkeep
	order   wire.Member

	done        []string
	failing     string
	total, used uint64
	refusal     error
	holds       bool
}

func newRig(t *testing.T) *rig {
	t.Helper()

	r := &rig{t: t, disk: disk.Disk{Root: t.TempDir()}, now: time.Unix(1e9, 0).UTC()}

	folder, err := state.Open(r.disk.Path(state.Path))
	require.NoError(t, err)

	r.journal, err = journal.Open(folder, func() {})
	require.NoError(t, err)
	require.NoError(t, r.journal.Update(func(record *journal.Journal) { record.Claim = &journal.Claim{ID: "a"} }))

	r.issue("pki/ca.crt", 3650*day)
	r.issue("pki/apiserver.crt", 400*day)
	r.issue("scheduler.conf", 360*day)
	r.restart()

	return r
}

func (r *rig) restart() {
	r.chores = upkeep.New(upkeep.Config{
		Journal: r.journal, Disk: r.disk, Programs: r, Etcd: r, Print: func(string) {}, Changed: func() {}, Now: func() time.Time { return r.now },
		MayStop:      func(context.Context, *journal.Claim) error { return r.refusal },
		HoldsAddress: func(*journal.Claim) bool { return r.holds },
		Assignment: func() *wire.Assignment {
			return &wire.Assignment{Order: &wire.Assignment_Node{Node: &wire.Node{ClaimId: "a", Member: &r.order}}}
		},
	})
}

// issue writes a certificate that starts long ago, as those of a join do.
func (r *rig) issue(name string, life time.Duration) { r.issueFrom(time.Unix(1e8, 0), name, life) }

func (r *rig) issueFrom(start time.Time, name string, life time.Duration) {
	public, key, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(r.t, err)

	template := &x509.Certificate{NotBefore: start, NotAfter: r.now.Add(life)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	require.NoError(r.t, err)

	content, path := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), "/etc/kubernetes/"+name
	if filepath.Ext(name) == ".conf" {
		content = []byte("user:\n  client-certificate-data: " + base64.StdEncoding.EncodeToString(content) + "\n")
	}

	require.NoError(r.t, r.disk.Write(path, content, 0o600))
	require.NoError(r.t, os.Chtimes(r.disk.Path(path), r.now, r.now))
}

func (r *rig) Run(_ context.Context, output io.Writer, program string, arguments ...string) (err error) {
	switch line := strings.Join(append([]string{filepath.Base(program)}, arguments...), " "); {
	case r.failing != "" && strings.Contains(line, r.failing):
		return errors.New("it fails")
	case line == "kubeadm certs renew all":
		for _, name := range []string{"pki/apiserver.crt", "scheduler.conf"} {
			if r.disk.Text("/etc/kubernetes/"+name) == "" {
				return errors.New("there is nothing to renew")
			}

			r.issueFrom(r.now, name, 360*day)
		}

		r.done = append(r.done, "renew")
	case strings.Contains(line, "containers list"):
		_, err = io.WriteString(output, warning+exited+"\n"+scheduler+"\n")
	case strings.Contains(line, "tasks list"):
		_, err = io.WriteString(output, warning+etcd+"\n"+scheduler+"\n")
	default:
		r.done = append(r.done, strings.Join(arguments[len(arguments)-2:], " "))
	}

	return err
}

func (r *rig) Sizes(context.Context) (total, used uint64, err error) { return r.total, r.used, nil }

func (r *rig) Defragment(context.Context) error {
	r.done = append(r.done, "defragment")

	return nil
}

func (r *rig) after(elapsed time.Duration) *wire.MemberReport {
	report := &wire.MemberReport{ClaimId: "a"}

	r.now = r.now.Add(elapsed)
	r.chores.Step(r.t.Context(), r.journal.Read().Claim)
	r.chores.Describe(report)

	return report
}

func TestCertificatesAreRenewedOnceAtHalfOfTheirLife(t *testing.T) {
	r := newRig(t)

	require.Equal(t, r.now.Add(360*day), r.after(179*day).GetCertificatesExpire().AsTime())
	require.Empty(t, r.done)

	require.Equal(t, r.now.Add(361*day), r.after(day).GetCertificatesExpire().AsTime())
	r.after(day)
	require.Equal(t, []string{"renew", "kill " + scheduler}, r.done)
}

func TestARenewalThatWasCutShortIsReportedAndFinished(t *testing.T) {
	r := newRig(t)
	r.failing = "tasks kill"

	require.Contains(t, r.after(400*day).GetRenewalFailure(), "ctr: it fails")
	r.after(time.Minute)
	require.Equal(t, []string{"renew"}, r.done, "a fault is not retried at once")

	r.failing = ""
	r.restart()

	require.Empty(t, r.after(0).GetRenewalFailure())
	require.Equal(t, []string{"renew", "renew", "kill " + scheduler}, r.done)
}

func TestACertificateThatAPowerCutToreIsRenewedFromItsCopy(t *testing.T) {
	r := newRig(t)
	r.failing = "kubeadm"
	r.after(200 * day)

	require.NoError(t, r.disk.Write("/etc/kubernetes/scheduler.conf", nil, 0o600))

	r.failing = ""
	r.restart()

	require.Empty(t, r.after(0).GetRenewalFailure())
	require.Contains(t, r.done, "renew")
	require.Empty(t, r.disk.List("/etc/kubernetes/tmp"))
}

func TestCertificatesFromAClockThatWasAheadAreRenewedAgain(t *testing.T) {
	r := newRig(t)
	right := r.now

	r.now = time.Unix(0, 0)
	r.after(0)
	require.Empty(t, r.done, "a clock that has been reset")

	r.now = right
	r.after(400 * day)
	r.now = right
	r.restart()

	require.Equal(t, right.Add(360*day), r.after(0).GetCertificatesExpire().AsTime())
}

func TestAMemberIsDefragmentedOnlyWhenItPaysIsOrderedAndCanBeSpared(t *testing.T) {
	r := newRig(t)

	for _, sizes := range [][2]uint64{{60, 1}, {1000, 501}} {
		r.total, r.used = sizes[0]*mebibyte, sizes[1]*mebibyte
		require.False(t, r.after(0).GetFragmented(), sizes)
	}

	r.order.Defragment = "stale"
	require.Equal(t, "stale", r.after(0).GetDefragmented())

	r.used = 500 * mebibyte
	require.True(t, r.after(0).GetFragmented())

	r.order.Defragment, r.refusal = "turn", errors.New("another is down")
	require.Equal(t, "stale", r.after(0).GetDefragmented())
	require.Empty(t, r.done)

	r.refusal, r.holds = nil, true
	r.after(0)
	require.True(t, r.journal.Read().Claim.Member.Defragmenting)
	require.Empty(t, r.done, "the virtual IP goes first")

	r.holds = false
	require.Equal(t, "turn", r.after(0).GetDefragmented())
	require.False(t, r.after(time.Minute).GetFragmented(), "one that freed nothing takes no second turn at once")
	require.Equal(t, []string{"defragment"}, r.done)
	require.False(t, r.journal.Read().Claim.Member.Defragmenting)
}
