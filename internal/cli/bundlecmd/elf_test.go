package bundlecmd_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	loadAddress = 0x400000
	// headersSize leaves room for the file header and the segment table.
	headersSize = 256
)

// fakeProgram describes a small ELF file that has only what Hostler examines.
type fakeProgram struct {
	arch  string
	build debug.BuildInfo
	// variable is a global string, which the linker set if stamped.
	variable string
	stamped  bool
	// relocated leaves the variable's address to the loader, as in a position-independent executable.
	relocated bool
	constants string

	loader    string
	libraries []string
	// patched overwrites the first section header and puts an empty segment first, as patchelf does.
	patched bool
}

// elfFile collects sections, all inside one loaded segment.
type elfFile struct {
	content  []byte
	names    []byte
	sections []elf.Section64
}

func (f *elfFile) add(name string, kind elf.SectionType, content []byte) elf.Section64 {
	f.content = append(f.content, make([]byte, 16-len(f.content)%16)...)
	offset := uint64(len(f.content))

	section := elf.Section64{
		Name: uint32(len(f.names)), Type: uint32(kind), Addr: loadAddress + offset, Off: offset, Size: uint64(len(content)),
	}

	f.content = append(f.content, content...)
	f.names = append(f.names, name+"\x00"...)
	f.sections = append(f.sections, section)

	return section
}

func words(values ...uint64) []byte {
	var encoded []byte
	for _, value := range values {
		encoded = binary.LittleEndian.AppendUint64(encoded, value)
	}

	return encoded
}

func (p fakeProgram) bytes(t *testing.T) []byte {
	t.Helper()

	file := &elfFile{content: make([]byte, headersSize), names: []byte{0}, sections: make([]elf.Section64, 1)}
	if p.patched {
		file.sections[0] = elf.Section64{Type: uint32(elf.SHT_DYNAMIC), Off: 1 << 30, Size: 16}
	}

	file.add(".go.buildinfo", elf.SHT_PROGBITS, p.buildInfo())
	p.addStrings(file)
	p.addLibraries(file)

	loader := file.add(".interp", elf.SHT_PROGBITS, []byte(p.loader+"\x00"))
	file.add(".shstrtab", elf.SHT_STRTAB, fmt.Appendf(nil, "%s.shstrtab\x00", file.names))

	size := uint64(len(file.content))
	segments := []elf.Prog64{{Type: uint32(elf.PT_LOAD), Vaddr: loadAddress, Filesz: size, Memsz: size}}

	if p.patched {
		segments = append([]elf.Prog64{{Type: uint32(elf.PT_TLS)}}, segments...)
	}

	if p.loader != "" {
		segments = append(segments, elf.Prog64{Type: uint32(elf.PT_INTERP), Off: loader.Off, Filesz: loader.Size})
	}

	header := elf.Header64{
		Ident:   [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Type:    uint16(elf.ET_EXEC),
		Machine: uint16(map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[p.arch]),
		Version: 1,
		Phoff:   64, Phentsize: 56, Phnum: uint16(len(segments)),
		Shoff: size, Shentsize: 64, Shnum: uint16(len(file.sections)), Shstrndx: uint16(len(file.sections) - 1),
	}

	_, err := binary.Encode(file.content, binary.LittleEndian, header)
	require.NoError(t, err)

	_, err = binary.Encode(file.content[header.Phoff:], binary.LittleEndian, segments)
	require.NoError(t, err)

	content, err := binary.Append(file.content, binary.LittleEndian, file.sections)
	require.NoError(t, err)

	return content
}

func (p fakeProgram) buildInfo() []byte {
	encoded := make([]byte, 32)
	copy(encoded, "\xff Go buildinf:\x08\x02")

	frame := strings.Repeat("#", 16)
	for _, text := range []string{"go1.26.8", frame + p.build.String() + frame} {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
	}

	return encoded
}

func (p fakeProgram) addStrings(file *elfFile) {
	next := "next"
	if p.stamped {
		next = "\x00"
	}

	address := file.add(".rodata", elf.SHT_PROGBITS, []byte(p.variable+next+p.constants)).Addr

	if !p.relocated {
		file.add(".data", elf.SHT_PROGBITS, words(address, uint64(len(p.variable))))

		return
	}

	place := file.add(".data", elf.SHT_PROGBITS, words(0, uint64(len(p.variable)))).Addr
	file.add(".rela", elf.SHT_RELA, words(place, uint64(elf.R_X86_64_RELATIVE), address))
}

func (p fakeProgram) addLibraries(file *elfFile) {
	names, needed := []byte{0}, []byte(nil)

	for _, library := range p.libraries {
		needed = append(needed, words(uint64(elf.DT_NEEDED), uint64(len(names)))...)
		names = append(names, library+"\x00"...)
	}

	file.add(".dynstr", elf.SHT_STRTAB, names)
	file.add(".dynamic", elf.SHT_DYNAMIC, append(needed, words(0, 0)...))
	file.sections[len(file.sections)-1].Link = uint32(len(file.sections) - 2)
}
