package confine

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's struct seccomp_data.
const (
	numberOffset       = 0
	architectureOffset = 4
)

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// withheld are the capabilities that reach the machine's clock, kernel and hardware through every namespace.
var withheld = []uintptr{unix.CAP_SYS_TIME, unix.CAP_SYS_MODULE, unix.CAP_SYS_RAWIO}

// answers lists the system calls that return at once, and with what.
var answers = []struct {
	call  uint32
	errno unix.Errno
}{
	// A host's power cut leaves the page cache intact, and a lab does not outlive its machine's kernel.
	// Flushing would therefore protect nothing, and would make every host wait for every other's writes.
	{unix.SYS_FSYNC, 0},
	{unix.SYS_FDATASYNC, 0},
	{unix.SYS_SYNC, 0},
	{unix.SYS_SYNCFS, 0},
	{unix.SYS_SYNC_FILE_RANGE, 0},

	// These act on the whole machine, under capabilities that a host cannot do without.
	{unix.SYS_SWAPON, unix.EPERM},
	{unix.SYS_SWAPOFF, unix.EPERM},
	{unix.SYS_KEXEC_LOAD, unix.EPERM},
	{unix.SYS_KEXEC_FILE_LOAD, unix.EPERM},
}

// Restrict keeps the programs that the calling thread starts from changing the machine by accident,
// and turns their requests to flush the disk into no-ops.
func Restrict() error {
	for _, capability := range withheld {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return fmt.Errorf("dropping capability %d: %w", capability, err)
		}
	}

	filter, err := assembleFilter()
	if err != nil {
		return err
	}

	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	_, _, errno := unix.Syscall(unix.SYS_SECCOMP,
		unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("installing a seccomp filter: %w", errno)
	}

	return nil
}

func assembleFilter() ([]unix.SockFilter, error) {
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the lab runs on amd64 and arm64, not on %s", runtime.GOARCH)
	}

	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	instructions := []bpf.Instruction{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architecture, SkipTrue: 1},
		allow,
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}

	for _, answer := range answers {
		instructions = append(instructions,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: answer.call, SkipFalse: 1},
			bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(answer.errno)})
	}

	assembled, err := bpf.Assemble(append(instructions, allow))
	if err != nil {
		return nil, fmt.Errorf("assembling a seccomp filter: %w", err)
	}

	filter := make([]unix.SockFilter, len(assembled))
	for index, raw := range assembled {
		filter[index] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}

	return filter, nil
}
