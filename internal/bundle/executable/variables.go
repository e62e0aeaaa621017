package executable

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
)

const (
	wordSize = 8
	// relocationSize is the size of an Elf64_Rela: place, type and addend.
	relocationSize = 3 * wordSize

	shortestVersion = len("1.0.0")
	longestVersion  = 64
)

// variable is the initial value of one of a Go program's global strings.
type variable struct {
	value string
	// stamped means that the linker's -X flag set it. The linker ends such a value with a zero byte,
	// whereas the compiler packs its strings end to end.
	stamped bool
}

// variables returns the global strings that are short enough to be a version.
//
// Release builds use -trimpath, which keeps their linker flags out of the build information, and have
// no symbols. What remains of a stamp is a string header, an address and a length, in the data section.
func (e *Executable) variables() ([]variable, error) {
	section := e.file.Section(".data")
	if section == nil {
		return nil, nil
	}

	data, err := contentOf(section)
	if err != nil {
		return nil, fmt.Errorf("reading its data section: %w", err)
	}

	if err := e.relocate(section.Addr, data); err != nil {
		return nil, err
	}

	var found []variable

	for ; len(data) >= 2*wordSize; data = data[wordSize:] {
		address, length := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[wordSize:])
		if length < uint64(shortestVersion) || length > longestVersion {
			continue
		}

		if text := make([]byte, length+1); e.readMemory(address, text) {
			found = append(found, variable{value: string(text[:length]), stamped: text[length] == 0})
		}
	}

	return found, nil
}

// relocate fills in the addresses that a position-independent executable leaves to the loader.
func (e *Executable) relocate(start uint64, data []byte) error {
	for _, section := range e.file.Sections {
		if section.Type != elf.SHT_RELA {
			continue
		}

		table, err := contentOf(section)
		if err != nil {
			return fmt.Errorf("reading its relocations: %w", err)
		}

		for ; len(table) >= relocationSize; table = table[relocationSize:] {
			// A place below start wraps around to a large offset, and is skipped too.
			offset := binary.LittleEndian.Uint64(table) - start
			if offset < uint64(len(data)) {
				copy(data[offset:], table[2*wordSize:relocationSize])
			}
		}
	}

	return nil
}

// readMemory fills buffer with what the program has at address once it is loaded.
func (e *Executable) readMemory(address uint64, buffer []byte) bool {
	for _, segment := range e.file.Progs {
		if segment.Type == elf.PT_LOAD && address-segment.Vaddr < segment.Filesz {
			_, err := segment.ReadAt(buffer, int64(address-segment.Vaddr))

			return err == nil
		}
	}

	return false
}

// constants returns the read-only data, in which both Go and C keep their string constants.
func (e *Executable) constants() ([]byte, error) {
	section := e.file.Section(".rodata")
	if section == nil {
		return nil, nil
	}

	return contentOf(section)
}
