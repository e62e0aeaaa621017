package servercmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/destination"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/server"
	"hostler.dev/hostler/internal/vault"
)

func newBackup() *cobra.Command {
	var keys []string

	command := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Back the running server up, into a file or to where the schedule keeps its backups",
		Long:  "Run it on the server's machine. A backup holds every object and key, but neither bundles nor the clusters' etcd snapshots.",
		Example: "  age-keygen -o backup.key\n" +
			"  hostler server backup /mnt/safe/hostler.backup --key backup.key",
		Args: console.Between(0, 1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			return takeBackup(ctx, api, keys, arguments)
		}),
	}
	command.Flags().StringArrayVar(&keys, "key", nil, "encrypt for this public age key, or for the keys in this file (default: the schedule's)")

	return command
}

func takeBackup(ctx context.Context, api *session.Session, keys, arguments []string) error {
	if err := refuseGuest(ctx, api, backUpTheCluster); err != nil {
		return err
	}

	if api.Remote {
		return errors.New("a backup needs the server's own folder; run this on the server's machine, as its user, and without --kubeconfig")
	}

	given, err := backup.ReadKeys(keys...)
	if err != nil {
		return err
	}

	settings, settingsErr := schedule.SettingsNote.Read(ctx, api)
	address, addressErr := installation.ReadAddress(ctx, api)

	if err := errors.Join(settingsErr, addressErr); err != nil {
		return err
	}

	if len(keys) > 0 {
		settings.Recipients = given.Public
	}

	location, err := store(ctx, api, server.BackupSource(api.Home.Active(), address.URL), settings, arguments)
	if err != nil {
		return fmt.Errorf("no backup was taken, and earlier ones are as they were: %w", err)
	}

	return console.Say(api.Command, "The server is backed up to %s. %s", location, describeKeys(settings.Recipients))
}

func store(ctx context.Context, api *session.Session, source backup.Source, settings schedule.Settings, arguments []string) (string, error) {
	if len(arguments) == 0 {
		into, name := &vault.Vault{Folder: api.Home.Active().Backups(), Live: api}, backup.NewName(time.Now(), len(settings.Recipients) > 0)

		stored, err := source.Store(ctx, into, settings.S3, name, settings.Recipients)
		if err != nil {
			return "", err
		}

		return stored.Location, nil
	}

	path := arguments[0]

	switch existing, err := os.Stat(path); {
	case strings.HasPrefix(path, destination.Scheme):
		return "", errors.New("name a bucket with `hostler server schedule --to`, and leave the file out here")
	case err != nil:
	case !existing.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a plain file; name the file to write", path)
	default:
		if err := console.Confirm(api.Command, "Replace %s?", path); err != nil {
			return "", err
		}
	}

	return path, source.Save(ctx, path, settings.Recipients)
}

func describeKeys(recipients []string) string {
	if len(recipients) == 0 {
		return "It is not encrypted, and whoever reads it controls every cluster; see --key."
	}

	return "It is encrypted for " + console.Count(len(recipients), "key") + "."
}
