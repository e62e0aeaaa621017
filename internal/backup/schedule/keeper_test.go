package schedule_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/test/fixture"
)

type rig struct {
	*schedule.Keeper

	t     *testing.T
	clock *clocktesting.FakeClock
	fault error
}

func newRig(t *testing.T) *rig {
	api := fixture.API()
	r := &rig{t: t, clock: clocktesting.NewFakeClock(fixture.Now)}

	r.Keeper = &schedule.Keeper{Live: api, Clock: r.clock, Vault: &vault.Vault{Folder: t.TempDir(), Live: api}}
	r.Source = func(context.Context) (backup.Manifest, io.ReadCloser, error) {
		empty := sha256.Sum256(nil)

		return backup.Manifest{}, io.NopCloser(bytes.NewReader(empty[:])), r.fault
	}

	r.set(func(settings *schedule.Settings) { settings.Every.Duration, settings.Keep = time.Hour, 2 })

	return r
}

func (r *rig) set(change func(*schedule.Settings)) {
	require.NoError(r.t, schedule.SettingsNote.Update(r.t.Context(), r.Live, change))
}

// after makes a pass, and returns the hour and minute of each file that is there then. The ledger has to list just those.
func (r *rig) after(passed time.Duration) (times []string, failure string) {
	r.clock.Step(passed)
	_, passErr := r.Pass(r.t.Context())

	ledger, err := schedule.LedgerNote.Read(r.t.Context(), r.Live)
	require.NoError(r.t, err)
	require.Equal(r.t, passErr != nil, ledger.Failure != "")

	files, err := filepath.Glob(filepath.Join(r.Vault.Folder, "server-*"))
	require.NoError(r.t, err)

	var listed []string

	for _, entry := range ledger.Backups {
		listed, times = append(listed, entry.Stored.Location), append(times, entry.Began.Format("15:04"))
	}

	require.ElementsMatch(r.t, files, listed)

	return times, ledger.Failure
}

func (r *rig) has(passed time.Duration, want ...string) {
	r.t.Helper()

	times, failure := r.after(passed)
	assert.Equal(r.t, want, times)
	assert.Empty(r.t, failure)
}

func TestBackupsFollowTheScheduleAndTheOldestGo(t *testing.T) {
	r := newRig(t)

	r.has(0, "03:04")
	r.has(59*time.Minute, "03:04")
	r.has(time.Minute, "03:04", "04:04")
	r.has(5*time.Hour, "04:04", "09:04")
	r.has(-8*time.Hour, "09:04", "01:04")

	r.set(func(settings *schedule.Settings) { settings.Every.Duration = 0 })
	r.has(48*time.Hour, "09:04", "01:04")
}

func TestNoBackupGoesWhileNewOnesFail(t *testing.T) {
	r := newRig(t)
	r.has(0, "03:04")
	r.has(time.Hour, "03:04", "04:04")

	r.set(func(settings *schedule.Settings) { settings.Keep = 1 })
	r.fault = errors.New("etcd does not answer")

	times, failure := r.after(time.Hour)
	assert.Equal(t, []string{"03:04", "04:04"}, times)
	assert.Equal(t, "etcd does not answer", failure)

	r.fault = nil
	r.set(func(settings *schedule.Settings) {
		settings.S3 = &v1alpha1.S3Storage{Bucket: "backups", SecretName: "keys"}
	})

	times, failure = r.after(time.Minute)
	assert.Equal(t, []string{"03:04", "04:04"}, times)
	assert.Contains(t, failure, "The Secret keys does not exist")

	r.set(func(settings *schedule.Settings) { settings.S3 = nil })
	r.has(time.Minute, "05:06")
}

func TestTheFileOfATryThatACrashCutOffIsRemoved(t *testing.T) {
	r := newRig(t)
	r.has(0, "03:04")

	require.NoError(t, schedule.LedgerNote.Update(t.Context(), r.Live, func(ledger *schedule.Ledger) { ledger.Backups[0].Stored = nil }))
	r.has(time.Minute, "03:05")
}

func TestARestoredServerKeepsTheBackupThatItCameFrom(t *testing.T) {
	r := newRig(t)
	r.has(0, "03:04")

	var restored string

	require.NoError(t, schedule.LedgerNote.Update(t.Context(), r.Live, func(ledger *schedule.Ledger) {
		restored, ledger.Backups[0].Stored = ledger.Backups[0].Stored.Location, nil
	}))

	r.Epoch++

	_, err := r.Pass(t.Context())
	require.NoError(t, err)
	assert.FileExists(t, restored)
}
