package directory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/images"
)

var archiveSuffixes = []string{".tar", ".tar.gz", ".tgz"}

// locate maps each part that the folder has to its file.
func locate(dir, arch string) (map[string]string, error) {
	paths := map[string]string{}

	for _, part := range bundle.Parts() {
		file, err := firstFile(dir, namesFor(part, arch))
		if err != nil {
			return nil, err
		}

		if file != "" {
			paths[part] = file
		}
	}

	return paths, nil
}

// namesFor lists the names that a part may have, the preferred one first. Projects publish single programs
// with the architecture in their names, as in runc.amd64 and flanneld-amd64.
func namesFor(part, arch string) []string {
	var names []string

	program := part

	if bundle.IsComponent(part) {
		program = path.Base(images.ProgramPath(part))

		for _, suffix := range archiveSuffixes {
			names = append(names, part+suffix)
		}
	}

	return append(names, program, program+"."+arch, program+"-"+arch)
}

// firstFile returns "" when none of the names is there. One that cannot be reached is an error, since taking
// it for absent would let a borrowed part stand in for the user's own.
func firstFile(dir string, names []string) (string, error) {
	folders := []string{dir}
	if info, err := os.Stat(filepath.Join(dir, "bin")); err == nil && info.IsDir() {
		folders = append(folders, filepath.Join(dir, "bin"))
	}

	for _, name := range names {
		for _, folder := range folders {
			candidate := filepath.Join(folder, name)

			switch info, err := os.Stat(candidate); {
			case err == nil && info.Mode().IsRegular():
				return candidate, nil
			case err != nil && !errors.Is(err, fs.ErrNotExist):
				return "", err
			case err != nil:
				if target, err := os.Readlink(candidate); err == nil {
					return "", fmt.Errorf("%s is a link to %s, which does not exist", candidate, target)
				}
			}
		}
	}

	return "", nil
}

func isArchive(file string) bool {
	return slices.ContainsFunc(archiveSuffixes, func(suffix string) bool { return strings.HasSuffix(file, suffix) })
}
