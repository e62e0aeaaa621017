// Package update replaces the agent's own program with the server's.
//
// The running agent only fetches the new program, and hands over to a copy of itself in a unit of its own. That copy swaps the program,
// waits for the new agent to say that it has connected, and else puts itself back. The unit also starts at boot, so a power cut changes nothing.
package update

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/worklog"
)

// What an update puts on the host, beside its files in the agent's folder.
const (
	PreviousPath = programPath + ".previous"
	NextPath     = programPath + ".next"
	UnitName     = "hostler-agent-update.service"
	UnitPath     = "/etc/systemd/system/" + UnitName
	LinkPath     = "/etc/systemd/system/multi-user.target.wants/" + UnitName
)

const (
	programPath = "/usr/local/bin/hostler-agent"
	agentUnit   = "hostler-agent.service"

	formatVersion = 1
	recordName    = "update.json"
	// connectedName is the file in which an agent on trial gives its digest. Every later agent has to go on writing it.
	connectedName = "update.connected"
)

// Programs runs those of the host.
type Programs interface {
	Run(ctx context.Context, output io.Writer, program string, arguments ...string) error
}

// Host is where an update happens.
type Host struct {
	Folder   state.Folder
	Disk     disk.Disk
	Programs Programs
}

// record is the last update. Without a failure it is under way.
type record struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	Failure string `json:"failure,omitempty"`
}

// read returns an empty record if there is none.
func (h Host) read() (record, error) {
	content, err := h.Folder.Read(recordName)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	} else if err != nil {
		return record{}, err
	}

	return state.Decode[record](recordName, content, formatVersion)
}

func (h Host) write(digest, failure string) error {
	content, err := json.Marshal(record{Version: formatVersion, Digest: digest, Failure: failure})
	if err != nil {
		return err
	}

	return h.Folder.Write(recordName, content)
}

func (h Host) run(ctx context.Context, program string, arguments ...string) error {
	var output strings.Builder
	if err := h.Programs.Run(ctx, &output, program, arguments...); err != nil {
		return fmt.Errorf("%s %s: %w: %s", program, strings.Join(arguments, " "), err, strings.TrimSpace(worklog.Tail(output.String(), 300)))
	}

	return nil
}

func remove(paths ...string) (err error) {
	for _, path := range paths {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}

	return err
}

// Digest returns that of a file.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()

	hash := sha256.New()
	_, err = io.Copy(hash, file)

	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}
