package lan

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	probes    = 3
	probeWait = 250 * time.Millisecond
)

// packet is ARP for IPv4 over Ethernet.
type packet struct {
	Hardware, Protocol             uint16
	HardwareLength, ProtocolLength uint8
	Operation                      uint16

	SenderMAC [6]byte
	SenderIP  [4]byte
	TargetMAC [6]byte
	TargetIP  [4]byte
}

// Announce sends a gratuitous ARP request, by which neighbours and switches learn where the address is now.
func (Linux) Announce(address netip.Addr) error {
	link, err := findLink(address)
	if err != nil || !speaksARP(link) {
		return err
	}

	socket, err := openARP(link)
	if err == nil {
		err = errors.Join(socket.ask(address, address), socket.file.Close())
	}

	if err != nil {
		return fmt.Errorf("announce %s on %s: %w", address, link.Name, err)
	}

	return nil
}

// CheckVacant probes for the address as in RFC 5227, but in under a second. It returns why the address cannot be used.
func (Linux) CheckVacant(ctx context.Context, address netip.Addr) error {
	link, err := findLink(address)
	if err != nil || !speaksARP(link) {
		return err
	}

	owner, err := probe(ctx, link, address)
	if err != nil {
		return fmt.Errorf("probe for %s on %s: %w", address, link.Name, err)
	}

	if owner != nil {
		return fmt.Errorf("%s is in use by the machine with the MAC address %s: "+
			"take the address off that machine, or create the cluster again with another virtual IP", address, owner)
	}

	return nil
}

func probe(ctx context.Context, link *netlink.LinkAttrs, address netip.Addr) (net.HardwareAddr, error) {
	socket, err := openARP(link)
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.file.Close() }()

	for range probes {
		// With no sender address, a probe changes nobody's cache.
		if err := errors.Join(ctx.Err(), socket.ask(netip.IPv4Unspecified(), address)); err != nil {
			return nil, err
		}

		if owner, err := socket.listen(address); !errors.Is(err, os.ErrDeadlineExceeded) {
			return owner, err
		}
	}

	return nil, nil
}

func speaksARP(link *netlink.LinkAttrs) bool {
	return len(link.HardwareAddr) == 6 && link.RawFlags&unix.IFF_NOARP == 0
}

// arpSocket sends and receives ARP on one interface.
type arpSocket struct {
	file       *os.File
	descriptor int
	mac        [6]byte
	everyone   *unix.SockaddrLinklayer
}

func openARP(link *netlink.LinkAttrs) (*arpSocket, error) {
	// With no protocol yet, the socket hears nothing from other interfaces before it is bound.
	descriptor, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}

	everyone := &unix.SockaddrLinklayer{
		Protocol: binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ARP)),
		Ifindex:  link.Index, Halen: 6, Addr: [8]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff},
	}
	if err := unix.Bind(descriptor, everyone); err != nil {
		return nil, errors.Join(os.NewSyscallError("bind", err), unix.Close(descriptor))
	}

	return &arpSocket{
		file: os.NewFile(uintptr(descriptor), "arp"), descriptor: descriptor, mac: [6]byte(link.HardwareAddr), everyone: everyone,
	}, nil
}

func (s *arpSocket) ask(sender, target netip.Addr) error {
	const request = 1

	encoded, err := binary.Append(nil, binary.BigEndian, packet{
		Hardware: unix.ARPHRD_ETHER, Protocol: unix.ETH_P_IP, HardwareLength: 6, ProtocolLength: 4, Operation: request,
		SenderMAC: s.mac, SenderIP: sender.As4(), TargetIP: target.As4(),
	})
	if err != nil {
		return err
	}

	return os.NewSyscallError("sendto", unix.Sendto(s.descriptor, encoded, 0, s.everyone))
}

// listen returns the first other machine to speak as the address, within probeWait.
func (s *arpSocket) listen(address netip.Addr) (net.HardwareAddr, error) {
	if err := s.file.SetReadDeadline(time.Now().Add(probeWait)); err != nil {
		return nil, err
	}

	for buffer := make([]byte, 64); ; {
		length, err := s.file.Read(buffer)
		if err != nil {
			return nil, err
		}

		var heard packet

		_, err = binary.Decode(buffer[:length], binary.BigEndian, &heard)
		if err == nil && heard.Protocol == unix.ETH_P_IP && heard.SenderIP == address.As4() && heard.SenderMAC != s.mac {
			return slices.Clone(heard.SenderMAC[:]), nil
		}
	}
}
