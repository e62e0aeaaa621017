package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/folder"
	"hostler.dev/hostler/internal/lab/host"
	"hostler.dev/hostler/internal/lab/network"
)

// addHost gives a new host its address and its disk, lets prepare add to that, and leaves it off.
func (s *supervisor) addHost(spec control.HostSpec, prepare func(host.Host) error) error {
	if err := spec.Validate(); err != nil {
		return err
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()

	if s.members[spec.Name] != nil {
		return fmt.Errorf("the lab already has a host %q; choose another name", spec.Name)
	}

	taken := make([]netip.Addr, 0, len(s.members))
	for _, other := range s.members {
		taken = append(taken, other.identity.Address)
	}

	address, err := network.Allocate(spec.Name, taken)
	if err != nil {
		return err
	}

	machine := host.Host{Folder: s.hostFolder(spec.Name), Hostname: spec.Hostname, Cards: network.Cards{Address: address, Second: spec.SecondNIC}}

	if err = machine.CreateDisk(s.rootfs); err == nil && prepare != nil {
		err = prepare(machine)
	}

	if err != nil {
		return errors.Join(fmt.Errorf("making the disk of %s: %w", spec.Name, err), folder.Remove(machine.Folder))
	}

	s.members[spec.Name] = &member{
		identity: control.Member{Name: spec.Name, Hostname: spec.Hostname, Address: address},
		launch:   func() (process, error) { return s.boot(spec.Name, machine) },
		diagnose: func() string { return fmt.Sprintf("see `hostler lab exec %s -- journalctl --boot`", spec.Name) },
	}

	return nil
}

func (s *supervisor) hostFolder(name string) string { return filepath.Join(s.dir.Lab(), "hosts", name) }

// hostProcess is a boot, with what the supervisor must take back when it ends.
type hostProcess struct {
	*host.Boot

	cards network.Cards
	group cgroup.Group
}

func (s *supervisor) boot(name string, machine host.Host) (process, error) {
	// The suffix keeps a host's name apart from the other cgroups and files here, such as "tasks".
	group, err := s.group.Child(name + ".host")
	if err != nil {
		return nil, err
	}

	started := hostProcess{cards: machine.Cards, group: group}

	if started.Boot, err = machine.Boot(group); err != nil {
		return nil, errors.Join(err, started.release())
	}

	return started, nil
}

// Kill reaches paused containers too, for which the host's first process would otherwise wait for ever.
func (p hostProcess) Kill() {
	p.Boot.Kill()
	p.group.Thaw()
}

func (p hostProcess) Wait() bool {
	reboot := p.Boot.Wait()

	if err := p.release(); err != nil {
		slog.Error("Cannot clean up after a host", "address", p.cards.Address, "error", err)
	}

	return reboot
}

func (p hostProcess) release() error {
	return errors.Join(p.cards.Unplug(), p.group.Destroy(context.Background()))
}
