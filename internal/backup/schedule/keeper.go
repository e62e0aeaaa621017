package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/vault"
)

const (
	longestTry = time.Hour
	// longestWait bounds each wait, since timers notice neither a suspend nor a clock that is set.
	longestWait = 10 * time.Minute
)

// Keeper follows the schedule.
type Keeper struct {
	// Live must not cache.
	Live   client.Client
	Clock  clock.Clock
	Source backup.Source
	Vault  *vault.Vault
	// Epoch is the installation's.
	Epoch int64
}

// Run makes passes until ctx ends. A change of the settings brings the next one forward.
func (k *Keeper) Run(ctx context.Context, changed <-chan struct{}) {
	for {
		wait, err := k.Pass(ctx)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot back the server up")
		}

		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-k.Clock.After(wait):
		}
	}
}

// Pass takes a backup if one is due, and returns the time until the next pass.
func (k *Keeper) Pass(ctx context.Context) (time.Duration, error) {
	settings, settingsErr := SettingsNote.Read(ctx, k.Live)
	ledger, ledgerErr := LedgerNote.Read(ctx, k.Live)

	if err := errors.Join(settingsErr, ledgerErr); err != nil {
		return retryAfter, err
	}

	switch left, scheduled := dueIn(settings, ledger, k.Clock.Now()); {
	case !scheduled:
		return longestWait, nil
	case left > 0:
		return min(left, longestWait), nil
	}

	err := k.take(ctx, settings)
	err = errors.Join(err, k.prune(ctx, settings, err == nil))

	noted := LedgerNote.Update(ctx, k.Live, func(ledger *Ledger) {
		if ledger.Failure = ""; err != nil {
			ledger.Failure = err.Error()
		}
	})
	if err = errors.Join(err, noted); err != nil {
		return min(max(settings.Every.Duration, LeastEvery), retryAfter), err
	}

	return 0, nil
}

func (k *Keeper) take(ctx context.Context, settings Settings) error {
	ctx, cancel := context.WithTimeout(ctx, longestTry)
	defer cancel()

	now := k.Clock.Now()
	entry := Entry{Name: backup.NewName(now, len(settings.Recipients) > 0), Began: now, S3: settings.S3, Epoch: k.Epoch}

	if err := LedgerNote.Update(ctx, k.Live, func(ledger *Ledger) { ledger.Backups = append(ledger.Backups, entry) }); err != nil {
		return err
	}

	stored, err := k.Source.Store(ctx, k.Vault, entry.S3, entry.Name, settings.Recipients)
	if err != nil {
		return err
	}

	log.FromContext(ctx).Info("The server is backed up", "to", stored.Location, "bytes", stored.Size)

	return LedgerNote.Update(ctx, k.Live, func(ledger *Ledger) {
		if index := slices.IndexFunc(ledger.Backups, entry.is); index >= 0 {
			ledger.Backups[index].Stored = stored
		}
	})
}

func (e Entry) is(other Entry) bool { return e.Name == other.Name }

// prune removes a whole backup only after a try that succeeded.
func (k *Keeper) prune(ctx context.Context, settings Settings, succeeded bool) error {
	ledger, faults := LedgerNote.Read(ctx, k.Live)

	for _, entry := range spent(settings, ledger) {
		if entry.Stored != nil && !succeeded {
			continue
		}

		var err error

		// Each backup has itself as unfinished. After a restore, that entry names the very file that was restored.
		if entry.Stored != nil || entry.Epoch == k.Epoch {
			err = k.Vault.RemoveFile(ctx, vault.File{Namespace: v1alpha1.SystemNamespace, S3: entry.S3, Key: entry.Name})
		}

		// A try that failed is forgotten in any case, or a bucket that never worked would fill the ledger.
		if err != nil && entry.Stored != nil {
			faults = errors.Join(faults, fmt.Errorf("removing %s: %w", entry.Stored.Location, err))

			continue
		}

		faults = errors.Join(faults, LedgerNote.Update(ctx, k.Live, func(ledger *Ledger) {
			ledger.Backups = slices.DeleteFunc(ledger.Backups, entry.is)
		}))
	}

	return faults
}
