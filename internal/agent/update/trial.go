package update

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"hostler.dev/hostler/internal/agent/state"
)

// Patience is how long a new agent has to connect.
const Patience = time.Minute

// pollInterval is for a file that another program writes once.
const pollInterval = 250 * time.Millisecond

// Try is the part of the previous program: it ends the recorded update one way or the other. It can be repeated from any point.
func (h Host) Try(ctx context.Context, patience time.Duration) error {
	last, err := h.read()
	if err != nil {
		return err
	}

	if last.Digest != "" && last.Failure == "" {
		connected, err := h.swap(ctx, last.Digest, patience)
		if ctx.Err() != nil {
			return ctx.Err()
		}

		switch {
		case err != nil:
			last.Failure = err.Error()
		case !connected:
			last.Failure = fmt.Sprintf("it did not connect within %s; see `journalctl -u hostler-agent` on the host", patience)
		}

		if err := h.conclude(last); err != nil {
			return err
		}
	}

	if last.Failure != "" && h.Disk.Exists(PreviousPath) {
		if err := h.install(ctx, PreviousPath); err != nil {
			return err
		}
	}

	// The unit goes before its program, so that no boot finds the one without the other.
	err = remove(h.Disk.Path(LinkPath), h.Disk.Path(UnitPath), h.Disk.Path(NextPath), h.Folder.Path(connectedName), h.Disk.Path(PreviousPath))

	return errors.Join(err, h.run(ctx, "systemctl", "daemon-reload"))
}

func (h Host) conclude(last record) error {
	if last.Failure != "" {
		return h.write(last.Digest, last.Failure)
	}

	return errors.Join(os.Remove(h.Folder.Path(recordName)), h.Disk.Sync(state.Path))
}

func (h Host) swap(ctx context.Context, digest string, patience time.Duration) (connected bool, err error) {
	said := func() bool {
		content, _ := h.Folder.Read(connectedName)

		return string(content) == digest
	}

	if !said() {
		if err := h.install(ctx, NextPath); err != nil {
			return false, err
		}
	}

	polls, deadline := time.NewTicker(pollInterval), time.After(patience)
	defer polls.Stop()

	for !said() {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-deadline:
			return false, nil
		case <-polls.C:
		}
	}

	return true, nil
}

func (h Host) install(ctx context.Context, program string) error {
	if err := h.Disk.Place(programPath, h.Disk.Path(program)); err != nil {
		return err
	}

	if err := h.Disk.Sync(programPath); err != nil {
		return err
	}

	return h.run(ctx, "systemctl", "restart", agentUnit)
}
