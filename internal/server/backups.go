package server

import (
	"context"
	"io"
	"time"

	"k8s.io/utils/clock"

	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/backup/schedule"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/server/embedded"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/internal/version"
)

// BackupSource copies the server that runs on a state folder.
func BackupSource(dir home.Dir, advertised string) backup.Source {
	return func(ctx context.Context) (backup.Manifest, io.ReadCloser, error) {
		manifest := backup.Manifest{Taken: time.Now().UTC(), Build: version.String(), Advertised: advertised}

		files, snapshot, err := embedded.Copy(ctx, dir.Server())
		manifest.Files = files

		return manifest, snapshot, err
	}
}

// startBackups waits at the gate, so that copies of an old state push out no newer backup.
func (s *server) startBackups(ctx context.Context, epoch int64) error {
	keeper := &schedule.Keeper{
		Live: s.live, Clock: clock.RealClock{}, Epoch: epoch,
		Source: BackupSource(s.Home, s.Advertise), Vault: &vault.Vault{Folder: s.Home.Backups(), Live: s.live},
	}
	if err := keeper.Vault.Tidy(); err != nil {
		return err
	}

	changed, err := s.follow(ctx, configMaps, string(schedule.SettingsNote))
	if err != nil {
		return err
	}

	s.parts.Go(func() error {
		return s.gate.Then(ctx, func(ctx context.Context) error { keeper.Run(ctx, changed); return nil })
	})

	return nil
}
