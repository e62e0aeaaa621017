// Package executable learns the architecture and version of a node program without running it, so that
// the checks are the same for every architecture and nothing untrusted is executed.
package executable

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"strings"

	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/bundle"
)

const (
	// maxSectionSize bounds what is read into memory at once.
	maxSectionSize = 128 << 20
	maxPathSize    = 4 << 10
)

// Executable is a parsed ELF file.
type Executable struct {
	file *elf.File
}

// Parse reads an executable or a shared library, and refuses one for another architecture than arch.
func Parse(content io.ReaderAt, arch string) (*Executable, error) {
	file, err := elf.NewFile(content)
	if err != nil {
		return nil, fmt.Errorf("it is not a complete Linux executable: %w", err)
	}

	if actual := archOf(file); actual != arch {
		return nil, fmt.Errorf("it is built for %s, not %s", actual, arch)
	}

	// The first section is a placeholder. Programs that patchelf has edited, as conda's are, have garbage there.
	if len(file.Sections) > 0 {
		file.Sections[0].Type = elf.SHT_NULL
	}

	for _, segment := range file.Progs {
		if segment.Filesz == 0 {
			continue
		}

		if _, err := segment.ReadAt(make([]byte, 1), int64(segment.Filesz-1)); err != nil {
			return nil, errors.New("it is cut short")
		}
	}

	return &Executable{file: file}, nil
}

// Interpreter returns the path of the dynamic loader, or "" for a static executable.
func (e *Executable) Interpreter() (string, error) {
	for _, segment := range e.file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := bounded.ReadAll(segment.Open(), maxPathSize)

			return strings.TrimRight(string(path), "\x00"), err
		}
	}

	return "", nil
}

// Libraries returns the names of the shared libraries that the file needs directly.
func (e *Executable) Libraries() ([]string, error) {
	return e.file.ImportedLibraries()
}

// contentOf goes by a section's size once it is unpacked.
func contentOf(section *elf.Section) ([]byte, error) {
	if section.Size > maxSectionSize {
		return nil, fmt.Errorf("its section %.64q: %w", section.Name, bounded.Error(maxSectionSize))
	}

	content := make([]byte, section.Size)
	_, err := io.ReadFull(section.Open(), content)

	return content, err
}

func archOf(file *elf.File) string {
	switch {
	case file.Class == elf.ELFCLASS64 && file.Machine == elf.EM_X86_64:
		return bundle.ArchAMD64
	case file.Class == elf.ELFCLASS64 && file.Machine == elf.EM_AARCH64:
		return bundle.ArchARM64
	default:
		return strings.ToLower(strings.TrimPrefix(file.Machine.String(), "EM_"))
	}
}
