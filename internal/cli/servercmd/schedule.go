package servercmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/destination"
	"hostler.dev/hostler/internal/cli/session"
)

const noKey = "none"

type scheduling struct {
	every time.Duration
	keep  int
	keys  []string
	place destination.Flags
}

func newSchedule() *cobra.Command {
	var scheduling scheduling

	command := &cobra.Command{
		Use: "schedule", Short: "Show or change when the server is backed up, and list those backups", Args: console.Exactly(0),
		Example: "  hostler server schedule --every 1h --keep 48 --key backup.key\n" +
			"  hostler server schedule --to s3://backups/hostler --s3-secret backup-keys",
		RunE: session.Run(scheduling.run),
	}

	flags := command.Flags()
	flags.DurationVar(&scheduling.every, "every", 0, "the time between backups; 0 for none")
	flags.IntVar(&scheduling.keep, "keep", schedule.DefaultKeep, "how many scheduled backups stay")
	flags.StringArrayVar(&scheduling.keys, "key", nil, "encrypt for this public age key, or for the keys in this file; "+noKey+" to stop")
	scheduling.place.AddTo(flags, "backups", "a Secret in "+v1alpha1.SystemNamespace)

	return command
}

func (s *scheduling) run(ctx context.Context, api *session.Session, _ []string) error {
	if err := refuseGuest(ctx, api, backUpTheCluster); err != nil {
		return err
	}

	flags := api.Command.Flags()
	if slices.ContainsFunc([]string{"every", "keep", "to", "key"}, flags.Changed) || s.place.S3 != (v1alpha1.S3Storage{}) {
		if err := s.change(ctx, api, flags); err != nil {
			return err
		}
	}

	settings, settingsErr := schedule.SettingsNote.Read(ctx, api)
	ledger, ledgerErr := schedule.LedgerNote.Read(ctx, api)

	if err := errors.Join(settingsErr, ledgerErr); err != nil {
		return err
	}

	return console.Say(api.Command, "%s", describeSchedule(settings, ledger))
}

func (s *scheduling) change(ctx context.Context, api *session.Session, flags *pflag.FlagSet) error {
	switch {
	case s.every != 0 && s.every < schedule.LeastEvery:
		return fmt.Errorf("--every takes at least %s, or 0 for no schedule", schedule.LeastEvery)
	case s.keep < 1 || s.keep > schedule.MostKeep:
		return fmt.Errorf("--keep takes 1 to %d", schedule.MostKeep)
	case slices.Equal(s.keys, []string{noKey}):
		s.keys = nil
	}

	keys, err := backup.ReadKeys(s.keys...)
	if err == nil {
		_, err = backup.Recipients(keys.Public)
	}

	storage, storageErr := s.storage(ctx, api)
	if err = errors.Join(err, storageErr); err != nil {
		return err
	}

	return schedule.SettingsNote.Update(ctx, api, func(settings *schedule.Settings) {
		if flags.Changed("every") {
			settings.Every.Duration = s.every
		}

		if flags.Changed("keep") {
			settings.Keep = s.keep
		}

		if flags.Changed("key") {
			settings.Recipients = keys.Public
		}

		if s.place.To != "" {
			settings.S3 = storage
		}
	})
}

func (s *scheduling) storage(ctx context.Context, api *session.Session) (*v1alpha1.S3Storage, error) {
	storage, err := s.place.Storage(ctx, api, v1alpha1.SystemNamespace)
	if storage == nil {
		return nil, err
	}

	return locate(*storage, s.place.To)
}

func describeSchedule(settings schedule.Settings, ledger schedule.Ledger) string {
	where := destination.Describe(settings.S3)

	text := fmt.Sprintf("No backups are scheduled. One that you take goes to %s.", where)
	if settings.Every.Duration > 0 {
		text = fmt.Sprintf("A backup goes to %s every %s, and the last %d stay.", where, settings.Every.Duration, settings.Kept())
	}

	if text += " " + describeKeys(settings.Recipients); ledger.Failure != "" {
		text += "\nThe last try failed: " + ledger.Failure
	}

	if stored := ledger.Stored(); len(stored) > 0 {
		text += "\n\n" + console.List[schedule.Entry]{Heading: "AGE BYTES LOCATION", Row: func(entry schedule.Entry) []string {
			return []string{console.Age(entry.Began), strconv.FormatInt(entry.Stored.Size, 10), entry.Stored.Location}
		}}.Text(stored)
	}

	return strings.TrimSuffix(text, "\n")
}
