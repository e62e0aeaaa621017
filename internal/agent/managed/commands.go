package managed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"
)

const (
	// commandTimeout is what systemd allows a unit by default to stop and to start.
	commandTimeout = 3 * time.Minute
	// questionTimeout is for a user's check, and for programs that change nothing.
	questionTimeout = 30 * time.Second
)

// command logs a command with its output. Its error ends with the last lines of that.
func (h *Host) command(ctx context.Context, words ...string) error {
	return h.logged(ctx, commandTimeout, words)
}

func (h *Host) logged(ctx context.Context, limit time.Duration, words []string) error {
	output := h.Log.Command(words...)
	err := h.bounded(ctx, limit, output, words)

	if tail := output.Finish(); err != nil && tail != "" {
		return fmt.Errorf("%w\n%s", err, tail)
	}

	return err
}

// ask returns what a program prints, and logs nothing.
func (h *Host) ask(ctx context.Context, words ...string) (string, error) {
	var output bytes.Buffer

	err := h.bounded(ctx, questionTimeout, &output, words)

	return output.String(), err
}

func (h *Host) bounded(ctx context.Context, limit time.Duration, output io.Writer, words []string) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	err := h.Programs.Run(ctx, output, words[0], words[1:]...)
	if err == nil {
		return nil
	}

	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("not done after %s", limit)
	}

	return fmt.Errorf("%s: %w", filepath.Base(words[0]), err)
}

// Check implements configure.Host.
func (h *Host) Check(ctx context.Context, command []string) error {
	if len(command) == 0 {
		return errors.New("it has no command")
	}

	return h.logged(ctx, questionTimeout, command)
}

// Reboot implements configure.Host.
func (h *Host) Reboot(ctx context.Context) error {
	return h.command(ctx, "systemctl", "reboot")
}

func firstLine(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")

	return first
}
