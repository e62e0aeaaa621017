package standin

import (
	"debug/elf"
	"encoding/binary"
	"runtime/debug"
	"strings"
)

// Version is that of Kubernetes. Every other project has the second.
const (
	Version      = "v1.36.3"
	otherVersion = "v2.9.1"
)

// Program returns an executable for amd64 that passes for any part of a bundle. Its constants fill a section of the given size, or more.
func Program(constants int64) Content {
	const (
		names                   = "\x00.shstrtab\x00.go.buildinfo\x00.rodata\x00"
		headerSize, sectionSize = 64, 64
		sections                = 4
	)

	info := buildInfo()
	text := Of([]byte("pause.c "+otherVersion+"\x00")).Padded(constants, 0)
	at := uint64(headerSize + sections*sectionSize)
	section := func(name string, kind elf.SectionType, size int64) elf.Section64 {
		at += uint64(size)

		return elf.Section64{Name: uint32(strings.Index(names, name)), Type: uint32(kind), Off: at - uint64(size), Size: uint64(size)}
	}

	// Values of a fixed size always encode.
	head, _ := binary.Append(nil, binary.LittleEndian, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1, Shoff: headerSize, Shentsize: sectionSize, Shnum: sections, Shstrndx: 1,
	})
	head, _ = binary.Append(head, binary.LittleEndian, [sections]elf.Section64{
		{},
		section(".shstrtab", elf.SHT_STRTAB, int64(len(names))),
		section(".go.buildinfo", elf.SHT_PROGBITS, int64(len(info))),
		section(".rodata", elf.SHT_PROGBITS, text.Size),
	})

	return join(Of(head), Of([]byte(names)), Of(info), text)
}

func buildInfo() []byte {
	flags := "-X k8s.io/component-base/version.gitVersion=" + Version
	build := debug.BuildInfo{Path: "stand-in", Settings: []debug.BuildSetting{{Key: "-ldflags", Value: flags}}}

	for _, module := range []string{
		"github.com/containerd/containerd/v2", "github.com/opencontainers/runc", "github.com/containernetworking/plugins",
		"go.etcd.io/etcd/api/v3", "github.com/coredns/coredns", "github.com/flannel-io/flannel",
	} {
		build.Deps = append(build.Deps, &debug.Module{Path: module, Version: otherVersion})
	}

	encoded, frame := make([]byte, 32), strings.Repeat("#", 16)
	copy(encoded, "\xff Go buildinf:\x08\x02")

	for _, text := range []string{"go1.26.0", frame + build.String() + frame} {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
	}

	return encoded
}
