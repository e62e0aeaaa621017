package main

import (
	"debug/elf"
	"embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

//go:embed system
var system embed.FS

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// entry is a file with a source, a link with a target, or a folder with neither.
type entry struct {
	path, source, target string
	mode                 fs.FileMode
	owner                int
	// settings marks a file that an upgrade leaves as the user has it.
	settings bool
}

// program returns the path at which make has built one.
func (r release) program(name, architecture string) string {
	if architecture != runtime.GOARCH {
		name += "-linux-" + architecture
	}

	return filepath.Join(r.programs, name)
}

func (r release) checkPrograms() (err error) {
	for _, architecture := range r.agents {
		err = errors.Join(err, checkProgram(r.program("hostler-agent", architecture), architecture))
	}

	for _, architecture := range r.architectures {
		err = errors.Join(err, checkProgram(r.program("hostler", architecture), architecture))
	}

	return err
}

func checkProgram(path, architecture string) error {
	if _, known := machines[architecture]; !known {
		return fmt.Errorf("there is no release for %s", architecture)
	}

	program, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	defer func() { _ = program.Close() }()

	switch {
	case program.Machine != machines[architecture]:
		return fmt.Errorf("%s is for %s, and not for %s", path, program.Machine, architecture)
	case slices.ContainsFunc(program.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }):
		return fmt.Errorf("%s needs a C library; build it with CGO_ENABLED=0", path)
	default:
		return nil
	}
}

// stage writes the small files into the scratch folder.
func (r release) stage() error {
	// These scripts know only the program's name, and ask it for the rest.
	root := &cobra.Command{Use: "hostler"}

	return errors.Join(os.CopyFS(r.scratch, system),
		root.GenBashCompletionFileV2(r.staged("hostler.bash"), true),
		root.GenZshCompletionFile(r.staged("_hostler")),
		root.GenFishCompletionFile(r.staged("hostler.fish"), true),
		writeFile(r.staged("ca-certificates.crt"), writeAuthorities),
	)
}

func (r release) staged(name string) string { return filepath.Join(r.scratch, "system", name) }

// writeAuthorities writes Mozilla's, as this module pins them, but for those whose limits a PEM file cannot express.
func writeAuthorities(out io.Writer) (err error) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			err = errors.Join(err, pem.Encode(out, &pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}))
		}
	}

	return err
}

// programsIn puts the agents beside the server, which is where it looks for them.
func (r release) programsIn(folder, architecture string) []entry {
	entries := []entry{{path: folder + "/hostler", source: r.program("hostler", architecture), mode: 0o755}}

	for _, agent := range r.agents {
		entries = append(entries, entry{path: folder + "/hostler-agent-linux-" + agent, source: r.program("hostler-agent", agent), mode: 0o755})
	}

	return entries
}

// installed is what the packages and the image share. The server follows the link before it looks beside itself.
func (r release) installed(architecture string) []entry {
	return append(r.programsIn("usr/lib/hostler", architecture),
		entry{path: "usr/bin/hostler", target: "../lib/hostler/hostler", mode: 0o777},
		entry{path: "usr/share/doc/hostler/copyright", source: r.licence, mode: 0o644},
	)
}
