// Package driver runs the hostler binary as a user would, for the tests and benchmarks that need the lab.
package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hostler.dev/hostler/internal/home"
)

// Hostler is the binary, with a state folder.
type Hostler struct {
	Binary string
	Home   home.Dir
	// Environment adds variables, as NAME=VALUE.
	Environment []string
}

// New uses $HOSTLER_BIN, or else the binary that make built in the checkout.
func New(checkout, state string) (Hostler, error) {
	binary, err := filepath.Abs(cmp.Or(os.Getenv("HOSTLER_BIN"), filepath.Join(checkout, "bin", "hostler")))
	if err == nil {
		_, err = os.Stat(binary)
	}

	if err != nil {
		return Hostler{}, fmt.Errorf("%w; run `make build`, or set HOSTLER_BIN", err)
	}

	return Hostler{Binary: binary, Home: home.Dir(state)}, nil
}

// Command returns a command that has not been started.
func (h Hostler) Command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, h.Binary, arguments...)
	command.Env = append(os.Environ(), home.Variable+"="+string(h.Home), "KUBECACHEDIR="+filepath.Join(string(h.Home), "kubectl"))
	command.Env = append(command.Env, h.Environment...)

	return command
}

// Run returns what a command printed. Its error holds all that it said.
func (h Hostler) Run(ctx context.Context, arguments ...string) (string, error) {
	return h.Feed(ctx, "", arguments...)
}

// Apply gives a manifest to the management plane.
func (h Hostler) Apply(ctx context.Context, manifest string) error {
	_, err := h.Feed(ctx, manifest, "kubectl", "apply", "-f", "-")

	return err
}

// Feed is Run with an input.
func (h Hostler) Feed(ctx context.Context, input string, arguments ...string) (string, error) {
	var output, complaints bytes.Buffer

	command := h.Command(ctx, arguments...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &output, &complaints

	if err := command.Run(); err != nil {
		return output.String(), fmt.Errorf("hostler %s: %w\n%s%s", strings.Join(arguments, " "), err, &output, &complaints)
	}

	return strings.TrimSpace(output.String()), nil
}

// Shell runs a script on a host of the lab.
func (h Hostler) Shell(ctx context.Context, host, script string) (string, error) {
	return h.Run(ctx, "lab", "exec", host, "--", "sh", "-ec", script)
}

// Read decodes what a command prints with -o json.
func Read[T any](ctx context.Context, hostler Hostler, arguments ...string) (T, error) {
	var value T

	output, err := hostler.Run(ctx, append(arguments, "-o", "json")...)
	if err == nil {
		err = json.Unmarshal([]byte(output), &value)
	}

	return value, err
}
