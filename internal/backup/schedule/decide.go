// Package schedule takes backups of the server as time passes, and removes old ones.
//
// A backup's name is recorded before its file is written, so that no crash leaves a file that is never removed.
// An old one goes only once enough newer ones are stored.
package schedule

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
)

// People write the settings, and the server writes the ledger.
const (
	SettingsNote = installation.Note[Settings]("backup-schedule")
	LedgerNote   = installation.Note[Ledger]("backups")
)

// Limits and defaults of the settings.
const (
	LeastEvery  = 10 * time.Second
	DefaultKeep = 7
	MostKeep    = 1000

	retryAfter = 5 * time.Minute
)

// Settings say when backups are taken, and where to.
type Settings struct {
	// Every is zero for no schedule.
	Every metav1.Duration `json:"every"`
	Keep  int             `json:"keep,omitempty"`
	// S3 is nil for the server's folder.
	S3 *v1alpha1.S3Storage `json:"s3,omitempty"`
	// Recipients are age's public keys. Without any, backups are not encrypted.
	Recipients []string `json:"recipients,omitempty"`
}

// Kept returns how many backups stay.
func (s Settings) Kept() int {
	if s.Keep < 1 {
		return DefaultKeep
	}

	return s.Keep
}

// Ledger is what the schedule has done.
type Ledger struct {
	// Backups has the oldest first.
	Backups []Entry `json:"backups,omitempty"`
	// Failure is why the last try failed.
	Failure string `json:"failure,omitempty"`
}

// Entry is one try at a backup.
type Entry struct {
	Name  string              `json:"name"`
	Began time.Time           `json:"began"`
	S3    *v1alpha1.S3Storage `json:"s3,omitempty"`
	// Epoch is the installation's.
	Epoch int64 `json:"epoch"`
	// Stored is set once the file is whole and was read back.
	Stored *v1alpha1.StoredSnapshot `json:"stored,omitempty"`
}

// Stored returns the backups that are whole.
func (l Ledger) Stored() []Entry {
	return slices.DeleteFunc(slices.Clone(l.Backups), func(entry Entry) bool { return entry.Stored == nil })
}

// dueIn returns the time until the next backup, if there is a schedule.
func dueIn(settings Settings, ledger Ledger, now time.Time) (left time.Duration, scheduled bool) {
	stored := ledger.Stored()
	if settings.Every.Duration <= 0 || len(stored) == 0 {
		return 0, settings.Every.Duration > 0
	}

	// One from the future means that the clock was set back, and must not hold the next up for that long.
	age := now.Sub(stored[len(stored)-1].Began)
	if age < 0 {
		return 0, true
	}

	return max(0, max(settings.Every.Duration, LeastEvery)-age), true
}

// spent returns the tries that came to nothing, and the backups beyond those that stay.
func spent(settings Settings, ledger Ledger) (entries []Entry) {
	extra := len(ledger.Stored()) - settings.Kept()

	for _, entry := range ledger.Backups {
		if entry.Stored == nil || extra > 0 {
			entries = append(entries, entry)
		}

		if entry.Stored != nil {
			extra--
		}
	}

	return entries
}
