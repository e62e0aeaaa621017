package source

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/bundle"
)

// failureLines is how much of a failed command's output its error repeats.
const failureLines = 20

// workspace is a folder with the pinned modules and the programs built from them.
type workspace struct {
	dir  string
	arch string
}

// prepare writes the embedded modules out, over whatever an interrupted build left.
func (w workspace) prepare() error {
	if err := os.RemoveAll(w.dir); err != nil {
		return err
	}

	embedded, err := fs.Sub(modules, "_modules")
	if err != nil {
		return err
	}

	if err := os.CopyFS(w.dir, embedded); err != nil {
		return err
	}

	pinned, err := fs.Glob(embedded, "*/pinned.*")
	if err != nil {
		return err
	}

	for _, name := range pinned {
		from := filepath.Join(w.dir, name)
		if err := os.Rename(from, filepath.Join(filepath.Dir(from), "go"+filepath.Ext(from))); err != nil {
			return err
		}
	}

	return nil
}

// program is where the program of a file or component is put.
func (w workspace) program(name string) string {
	return filepath.Join(w.dir, "bin", name)
}

func (w workspace) compile(ctx context.Context, target target) error {
	names := slices.Sorted(maps.Keys(target.Packages))

	// Into a folder, Go names each program after its package. A single one can be given any name.
	output := w.program("") + "/"
	if len(names) == 1 {
		output = w.program(names[0])
	}

	linkerFlags := strings.Join(append([]string{"-s", "-w"}, target.LinkerFlags...), " ")
	arguments := slices.Concat(
		[]string{"build", "-mod=readonly", "-buildvcs=false", "-o", output, "-ldflags", linkerFlags},
		target.Flags,
		slices.Sorted(maps.Values(target.Packages)),
	)

	_, err := run(w.goCommand(ctx, target, arguments...))

	return err
}

// compilePause builds the one program that is written in C. Its source comes with the Kubernetes module.
func (w workspace) compilePause(ctx context.Context) error {
	dir, err := run(w.goCommand(ctx, target{Module: "kubernetes"}, "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes"))
	if err != nil {
		return err
	}

	_, err = run(exec.CommandContext(ctx, "gcc", "-Os", "-static", "-s", "-DVERSION="+pauseVersion,
		"-o", w.program(bundle.ComponentPause), filepath.Join(dir, "build", "pause", "linux", "pause.c")))

	return err
}

func (w workspace) goCommand(ctx context.Context, target target, arguments ...string) *exec.Cmd {
	cgo := "CGO_ENABLED=0"
	if target.Cgo {
		cgo = "CGO_ENABLED=1"
	}

	command := exec.CommandContext(ctx, "go", arguments...)
	command.Dir = filepath.Join(w.dir, target.Module)
	command.Env = append(command.Environ(), "GOWORK=off", "GOOS=linux", "GOARCH="+w.arch, cgo)

	// An interrupted Go leaves its temporary folder behind. Here, that goes with the workspace.
	command.Env = append(command.Env, "GOTMPDIR="+w.dir)

	return command
}

// run returns what a command prints. When it fails, the error carries the end of its complaints.
func run(command *exec.Cmd) (string, error) {
	var complaints bytes.Buffer

	command.Stderr = &complaints

	output, err := command.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(complaints.String()), "\n")
		tail := strings.Join(lines[max(0, len(lines)-failureLines):], "\n")

		return "", fmt.Errorf("%s: %w%s", command.Args[0], err, strings.TrimSuffix("\n"+tail, "\n"))
	}

	return strings.TrimSpace(string(output)), nil
}
