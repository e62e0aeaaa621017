package source

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"hostler.dev/hostler/internal/bundle/images"
)

// checkPrerequisites names everything that is missing at once, before minutes go into compiling.
func checkPrerequisites(ctx context.Context, system images.System) error {
	if runtime.GOOS != "linux" || runtime.GOARCH != system.Arch {
		return fmt.Errorf("a bundle for %[1]s cannot be built from source on %s/%s, because it takes iptables and the "+
			"C libraries from the machine that builds it; build it on linux/%[1]s with --output, or use --from upstream",
			system.Arch, runtime.GOOS, runtime.GOARCH)
	}

	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("building from source needs Go, from https://go.dev/dl: %w", err)
	}

	prerequisites := []struct {
		debianPackage string
		present       bool
	}{
		{"gcc", onPath("gcc")},
		{"libc6-dev", hasStaticLibrary(ctx, "libc.a")},
		{"libseccomp-dev", hasStaticLibrary(ctx, "libseccomp.a")},
		{"pkg-config", onPath("pkg-config")},
		{"iptables", system.CheckIPTables() == nil},
	}

	var missing []string

	for _, prerequisite := range prerequisites {
		if !prerequisite.present {
			missing = append(missing, prerequisite.debianPackage)
		}
	}

	if len(missing) > 0 {
		return fmt.Errorf("building from source needs more packages; on Debian or Ubuntu, run: apt-get install %s",
			strings.Join(missing, " "))
	}

	return nil
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)

	return err == nil
}

// hasStaticLibrary asks gcc, which answers with the bare name for a library that it cannot find.
func hasStaticLibrary(ctx context.Context, library string) bool {
	location, err := run(exec.CommandContext(ctx, "gcc", "-print-file-name="+library))

	return err == nil && filepath.IsAbs(location)
}
