package enrol

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"hostler.dev/hostler/internal/agent/system"
)

const (
	programPath = "/usr/local/bin/hostler-agent"
	unitName    = "hostler-agent.service"
	unitFolder  = "/etc/systemd/system/"
	unitPath    = unitFolder + unitName
)

// The agent does not wait for the network: it can finish a release without one.
const unit = `# Written by hostler-agent enrol.
[Unit]
Description=Hostler agent
After=network.target local-fs.target
StartLimitIntervalSec=0

[Service]
ExecStart=` + programPath + ` run
Restart=always
RestartSec=1
# The agent ends its own commands, so that it does not count their death as a failure.
KillMode=mixed

[Install]
WantedBy=multi-user.target
`

// installService puts the program and its unit in place, and leaves an unchanged agent running.
func (e Enrolment) installService(ctx context.Context) error {
	program, err := os.ReadFile(e.Executable)
	if err != nil {
		return fmt.Errorf("read the agent's own program: %w", err)
	}

	files := []struct {
		path    string
		content []byte
		mode    fs.FileMode
	}{{programPath, program, 0o755}, {unitPath, []byte(unit), 0o644}}

	for _, file := range files {
		if installed, err := os.ReadFile(e.Disk.Path(file.path)); err == nil && bytes.Equal(installed, file.content) {
			continue
		}

		// Stopping comes first: a run that died after the write would leave no sign that a restart is owed.
		if err := e.stopService(ctx); err != nil {
			return err
		}

		if err := e.Disk.Write(file.path, file.content, file.mode); err != nil {
			return fmt.Errorf("install the agent: %w", err)
		}
	}

	// Enabling also makes systemd read the unit again.
	return e.systemctl(ctx, "enable", "--now", unitName)
}

func (e Enrolment) stopService(ctx context.Context) error {
	if !e.Disk.Exists(unitPath) {
		return nil
	}

	if err := e.systemctl(ctx, "stop", unitName); !system.UnitMissing(err) {
		return err
	}

	return nil
}

func (e Enrolment) systemctl(ctx context.Context, arguments ...string) error {
	var output strings.Builder
	if err := e.System.Run(ctx, &output, "systemctl", arguments...); err != nil {
		return fmt.Errorf("systemctl %s: %w: %s", strings.Join(arguments, " "), err, strings.TrimSpace(output.String()))
	}

	return nil
}
