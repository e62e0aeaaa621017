package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/awskeys"
	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/destination"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/server/embedded"
	"hostler.dev/hostler/internal/vault"
)

type restoring struct {
	keys []string
	s3   v1alpha1.S3Storage
}

func newRestore() *cobra.Command {
	var restoring restoring

	command := &cobra.Command{
		Use:   "restore FILE|s3://BUCKET/KEY",
		Short: "Make a server's folder from a backup",
		Long: "$HOSTLER_HOME has to be new or empty. A server that starts on it changes nothing on any host until `hostler server settle`.\n" +
			"A bucket is read with $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY.",
		Args: console.Exactly(1),
		RunE: restoring.run,
	}
	command.Flags().StringArrayVar(&restoring.keys, "key", nil, "a file with the secret age key")
	destination.AddBucketFlags(command.Flags(), &restoring.s3)

	return command
}

func (r *restoring) run(command *cobra.Command, arguments []string) error {
	dir, err := home.Resolve()
	if err != nil {
		return err
	}

	keys, err := backup.ReadKeys(r.keys...)
	if err == nil && len(r.keys) > 0 && len(keys.Secret) == 0 {
		err = errors.New("--key has only public keys; restoring takes the file with the line AGE-SECRET-KEY-")
	}

	if err = errors.Join(err, embedded.CheckEmpty(string(dir))); err != nil {
		return err
	}

	read := func(snapshot io.Writer) (backup.Manifest, error) {
		content, err := r.open(command.Context(), arguments[0])
		if err != nil {
			return backup.Manifest{}, err
		}
		defer func() { _ = content.Close() }()

		return backup.Read(content, keys.Secret, snapshot)
	}

	// All of it is checked before anything is written.
	manifest, err := read(io.Discard)
	if err == nil {
		err = embedded.Restore(dir.Server(), embedded.Backup{Taken: manifest.Taken, Files: manifest.Files, Snapshot: func(to io.Writer) error {
			again, err := read(to)
			if err == nil && !again.Taken.Equal(manifest.Taken) {
				err = errors.New("it was replaced meanwhile; try again")
			}

			return err
		}}, time.Now())
	}

	if err != nil {
		return fmt.Errorf("%s was not restored: %w", arguments[0], err)
	}

	return console.Say(command, "The backup of %s, taken by hostler %s, is restored into %s. Next:\n"+
		"  1. Make sure that the old server stays off, and that its address leads here.\n"+
		"  2. Bring the bundles back, with `hostler bundle import` or `hostler bundle build`.\n"+
		"  3. Start `hostler server --advertise %s`, with its other flags as before.\n"+
		"  4. Run `hostler server settle`. Until then, nothing changes on any host.",
		manifest.Taken.Format(time.RFC3339), manifest.Build, dir, installation.ShellQuote(manifest.Advertised))
}

func (r *restoring) open(ctx context.Context, location string) (io.ReadCloser, error) {
	if !strings.HasPrefix(location, destination.Scheme) {
		// A pipe cannot be read twice.
		if found, err := os.Stat(location); err == nil && !found.Mode().IsRegular() {
			return nil, errors.New("it is not a plain file")
		}

		return os.Open(location)
	}

	storage, err := locate(r.s3, location)
	if err != nil {
		return nil, err
	}

	value := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	keys := awskeys.Keys{ID: value("AWS_ACCESS_KEY_ID"), Secret: value("AWS_SECRET_ACCESS_KEY"), SessionToken: value("AWS_SESSION_TOKEN")}

	switch {
	case storage.Prefix == "":
		return nil, errors.New("name the backup in the bucket, as s3://BUCKET/KEY")
	case keys.ID == "" || keys.Secret == "":
		return nil, errors.New("a bucket needs $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY")
	}

	key := storage.Prefix
	storage.Prefix = ""

	return vault.Fetch(ctx, *storage, keys, key)
}
