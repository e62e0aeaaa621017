package firewall

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The socket options of linux/netfilter_ipv4/ip_tables.h. Those for IPv6 have the same numbers.
const (
	optionGetInfo     = 64
	optionGetEntries  = 65
	optionReplace     = 64
	optionAddCounters = 65
)

// legacyFamily is what differs between iptables and ip6tables.
type legacyFamily struct {
	domain, level int
	// names lists the tables in use. Asking the kernel for any other would create it.
	names string
	// offsetsAt and countersAt are the positions of target_offset and counters in an entry.
	offsetsAt, countersAt int
}

var legacyFamilies = []legacyFamily{
	{domain: unix.AF_INET, level: unix.SOL_IP, names: "/proc/net/ip_tables_names", offsetsAt: 88, countersAt: 96},
	{domain: unix.AF_INET6, level: unix.SOL_IPV6, names: "/proc/net/ip6_tables_names", offsetsAt: 140, countersAt: 152},
}

// tableInfo is struct ipt_getinfo.
type tableInfo struct {
	Name       [32]byte
	ValidHooks uint32
	HookEntry  [5]uint32
	Underflow  [5]uint32
	Entries    uint32
	Size       uint32
}

// tableHeader starts both struct ipt_get_entries, where Count is bytes, and struct xt_counters_info.
type tableHeader struct {
	Name  [32]byte
	Count uint32
	_     uint32
}

// replaceHeader starts struct ipt_replace on a 64-bit machine.
type replaceHeader struct {
	Name        [32]byte
	ValidHooks  uint32
	Entries     uint32
	Size        uint32
	HookEntry   [5]uint32
	Underflow   [5]uint32
	OldEntries  uint32
	OldCounters uint64
}

func surveyLegacy() (Baseline, error) {
	var baseline Baseline

	err := eachLegacyTable(func(_ int, table legacyTable) error {
		for _, entry := range table.entries {
			if entry.startsChain {
				baseline = append(baseline, table.key()+"/"+entry.chain)
			}
		}

		return nil
	})

	return baseline, err
}

func cleanLegacy(baseline Baseline) error {
	return eachLegacyTable(func(socket int, table legacyTable) error {
		cleaned := table.without(func(chain string) bool { return baseline.added(table.key(), chain) })
		if len(cleaned.entries) == len(table.entries) {
			return nil
		}

		return replaceTable(socket, cleaned, table.info.Entries)
	})
}

func eachLegacyTable(visit func(socket int, table legacyTable) error) error {
	for _, family := range legacyFamilies {
		names, err := os.ReadFile(family.names)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}

		for name := range strings.FieldsSeq(string(names)) {
			if err := visitLegacyTable(family, name, visit); err != nil {
				return fmt.Errorf("legacy iptables table %s: %w", name, err)
			}
		}
	}

	return nil
}

func visitLegacyTable(family legacyFamily, name string, visit func(socket int, table legacyTable) error) error {
	// A table is replaced whole, so a rule that iptables added between our read and our write would be lost.
	if lock, err := os.Open("/run/xtables.lock"); err == nil {
		defer func() { _ = lock.Close() }()

		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
			return os.NewSyscallError("flock", err)
		}
	}

	socket, err := unix.Socket(family.domain, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer func() { _ = unix.Close(socket) }()

	var info tableInfo

	copy(info.Name[:], name)

	reply, err := getOption(socket, family.level, optionGetInfo, encode(info))
	if err != nil {
		return err
	}

	if _, err := binary.Decode(reply, binary.NativeEndian, &info); err != nil {
		return err
	}

	header := encode(tableHeader{Name: info.Name, Count: info.Size})

	reply, err = getOption(socket, family.level, optionGetEntries, slices.Concat(header, make([]byte, info.Size)))
	if err != nil {
		return err
	}

	return visit(socket, parseLegacyTable(family, info, reply[len(header):]))
}

func replaceTable(socket int, table legacyTable, oldEntries uint32) error {
	// The kernel writes the old counters to an address that travels as a number, so the buffer must not move.
	oldCounters := make([]byte, oldEntries*counterBytes)

	var pinner runtime.Pinner

	pinner.Pin(&oldCounters[0])
	defer pinner.Unpin()

	info := table.info
	replacement := encode(replaceHeader{
		Name: info.Name, ValidHooks: info.ValidHooks, Entries: info.Entries, Size: info.Size,
		HookEntry: info.HookEntry, Underflow: info.Underflow,
		OldEntries: oldEntries, OldCounters: uint64(uintptr(unsafe.Pointer(&oldCounters[0]))),
	})
	counters := encode(tableHeader{Name: info.Name, Count: info.Entries})

	for _, entry := range table.entries {
		replacement = append(replacement, entry.content...)
		counters = append(counters, entry.content[table.family.countersAt:][:counterBytes]...)
	}

	if err := unix.SetsockoptString(socket, table.family.level, optionReplace, string(replacement)); err != nil {
		return os.NewSyscallError("setsockopt", err)
	}

	err := unix.SetsockoptString(socket, table.family.level, optionAddCounters, string(counters))

	return os.NewSyscallError("setsockopt", err)
}

// getOption calls getsockopt with a buffer that holds the question and receives the answer.
func getOption(socket, level, option int, buffer []byte) ([]byte, error) {
	length := uint32(len(buffer))

	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(socket), uintptr(level), uintptr(option),
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&length)), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("getsockopt", errno)
	}

	return buffer, nil
}

func encode[Header tableInfo | tableHeader | replaceHeader](header Header) []byte {
	content, _ := binary.Append(nil, binary.NativeEndian, header) // Only types of varying size can fail.

	return content
}
