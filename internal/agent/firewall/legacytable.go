package firewall

import (
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// The layout of struct xt_entry_target and struct xt_counters.
const (
	targetNameAt    = 2
	targetNameBytes = 29
	targetDataAt    = 32
	counterBytes    = 16
)

// legacyTable is a table as the kernel holds it: one run of entries that refer to each other by offset.
type legacyTable struct {
	family  legacyFamily
	info    tableInfo
	entries []legacyEntry
}

type legacyEntry struct {
	offset  uint32
	content []byte
	// chain is empty in a built-in chain.
	chain       string
	startsChain bool
	// jumpAt is the position in content of the offset at which evaluation goes on, or 0 if there is none.
	jumpAt int
}

func parseLegacyTable(family legacyFamily, info tableInfo, content []byte) legacyTable {
	table := legacyTable{family: family, info: info}
	chain := ""

	for offset := uint32(0); offset < info.Size; {
		rest := content[offset:]
		targetAt := int(binary.NativeEndian.Uint16(rest[family.offsetsAt:]))
		size := binary.NativeEndian.Uint16(rest[family.offsetsAt+2:])
		entry := legacyEntry{offset: offset, content: rest[:size]}
		data := entry.content[targetAt+targetDataAt:]

		for hook, start := range info.HookEntry {
			if info.ValidHooks&(1<<hook) != 0 && start == offset {
				chain = ""
			}
		}

		switch unix.ByteSliceToString(rest[targetAt+targetNameAt:][:targetNameBytes]) {
		case "ERROR": // It heads a chain and carries its name. One more ends the table.
			chain, entry.startsChain = unix.ByteSliceToString(data), true
		case "": // The standard target: a verdict if negative, else an offset.
			if int32(binary.NativeEndian.Uint32(data)) >= 0 {
				entry.jumpAt = targetAt + targetDataAt
			}
		}

		entry.chain = chain
		table.entries = append(table.entries, entry)
		offset += uint32(size)
	}

	return table
}

func (t legacyTable) key() string {
	return fmt.Sprintf("legacy/%d/%s", t.family.domain, unix.ByteSliceToString(t.info.Name[:]))
}

// without returns the table less the doomed chains and the rules that jump to them.
func (t legacyTable) without(doomed func(chain string) bool) legacyTable {
	chainAt := map[uint32]string{}
	for _, entry := range t.entries {
		chainAt[entry.offset] = entry.chain
	}

	result := legacyTable{family: t.family, info: t.info}
	result.info.Size = 0

	// The offset of a removed entry leads to the next one that stays.
	moved := map[uint32]uint32{}

	for _, entry := range t.entries {
		moved[entry.offset] = result.info.Size

		if doomed(entry.chain) || (entry.jumpAt != 0 && doomed(chainAt[entry.jump()])) {
			continue
		}

		entry.offset, entry.content = result.info.Size, slices.Clone(entry.content)
		result.entries = append(result.entries, entry)
		result.info.Size += uint32(len(entry.content))
	}

	for _, entry := range result.entries {
		if entry.jumpAt != 0 {
			binary.NativeEndian.PutUint32(entry.content[entry.jumpAt:], moved[entry.jump()])
		}
	}

	for hook := range t.info.HookEntry {
		if t.info.ValidHooks&(1<<hook) != 0 {
			result.info.HookEntry[hook], result.info.Underflow[hook] = moved[t.info.HookEntry[hook]], moved[t.info.Underflow[hook]]
		}
	}

	result.info.Entries = uint32(len(result.entries))

	return result
}

func (e legacyEntry) jump() uint32 {
	return binary.NativeEndian.Uint32(e.content[e.jumpAt:])
}
