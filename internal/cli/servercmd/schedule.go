package servercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
)

const (
	ownFolder     = "server"
	noKey         = "none"
	bucketScheme  = "s3://"
	defaultRegion = "us-east-1"
)

type scheduling struct {
	every time.Duration
	keep  int
	to    string
	keys  []string
	s3    v1alpha1.S3Storage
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
	flags.StringVar(&scheduling.to, "to", "", "where new backups go: s3://BUCKET[/PREFIX], or "+ownFolder+" for its own folder")
	flags.StringArrayVar(&scheduling.keys, "key", nil, "encrypt for this public age key, or for the keys in this file; "+noKey+" to stop")
	flags.StringVar(&scheduling.s3.SecretName, "s3-secret", "",
		"a Secret in "+v1alpha1.SystemNamespace+" with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	addBucketFlags(flags, &scheduling.s3)

	return command
}

func addBucketFlags(flags *pflag.FlagSet, storage *v1alpha1.S3Storage) {
	flags.StringVar(&storage.Endpoint, "s3-endpoint", "", "the URL of a server other than AWS's")
	flags.StringVar(&storage.Region, "s3-region", "", "the bucket's region (default "+defaultRegion+")")
}

// locate adds an s3:// URL to what the flags have set.
func locate(storage v1alpha1.S3Storage, location string) (*v1alpha1.S3Storage, error) {
	storage.Region = cmp.Or(storage.Region, defaultRegion)
	storage.Bucket, storage.Prefix, _ = strings.Cut(strings.TrimRight(strings.TrimPrefix(location, bucketScheme), "/"), "/")

	switch endpoint, err := url.Parse(storage.Endpoint); {
	case storage.Bucket == "":
		return nil, fmt.Errorf("%s names no bucket", location)
	case storage.Endpoint != "" && (err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http"):
		return nil, fmt.Errorf("--s3-endpoint takes a URL such as https://s3.example.com, not %q", storage.Endpoint)
	default:
		return &storage, nil
	}
}

func (s *scheduling) run(ctx context.Context, api *session.Session, _ []string) error {
	if flags := api.Command.Flags(); slices.ContainsFunc([]string{"every", "keep", "to", "key"}, flags.Changed) || s.s3 != (v1alpha1.S3Storage{}) {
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

		if s.to != "" {
			settings.S3 = storage
		}
	})
}

func (s *scheduling) storage(ctx context.Context, api *session.Session) (*v1alpha1.S3Storage, error) {
	switch isBucket := strings.HasPrefix(s.to, bucketScheme); {
	case !isBucket && s.to != "" && s.to != ownFolder:
		return nil, fmt.Errorf("--to takes s3://BUCKET[/PREFIX] or %s, not %q", ownFolder, s.to)
	case !isBucket && s.s3 != v1alpha1.S3Storage{}:
		return nil, errors.New("the --s3 flags need --to s3://BUCKET")
	case !isBucket:
		return nil, nil
	case s.s3.SecretName == "":
		return nil, errors.New("a bucket needs --s3-secret; the server's own credentials are never used for one")
	}

	if _, err := awskeys.Read(ctx, api, client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: s.s3.SecretName}); err != nil {
		return nil, err
	}

	return locate(s.s3, s.to)
}

func describeSchedule(settings schedule.Settings, ledger schedule.Ledger) string {
	where := "the server's folder"
	if settings.S3 != nil {
		where = strings.TrimSuffix(bucketScheme+settings.S3.Bucket+"/"+settings.S3.Prefix, "/")
	}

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
