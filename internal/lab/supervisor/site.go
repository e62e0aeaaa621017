package supervisor

import (
	"context"
	"errors"
	"net/netip"

	"hostler.dev/hostler/internal/lab/cloud/nlb"
	"hostler.dev/hostler/internal/lab/cloud/query"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/folder"
	"hostler.dev/hostler/internal/lab/host"
	"hostler.dev/hostler/internal/lab/network"
)

// site makes each of AWS's instances a host of the lab, named by its ID.
type site struct {
	*nlb.Fleet

	supervisor *supervisor
}

func (s site) Launch(id string, userData []byte) (netip.Addr, error) {
	err := s.supervisor.addHost(control.HostSpec{Name: id, Hostname: id}, func(machine host.Host) error { return machine.Seed(id, userData) })
	if errors.Is(err, network.ErrFull) {
		return netip.Addr{}, query.Refuse("InsufficientFreeAddressesInSubnet", err.Error())
	} else if err != nil {
		return netip.Addr{}, err
	}

	if err := s.Power(id, true); err != nil {
		return netip.Addr{}, errors.Join(err, s.Remove(id))
	}

	return s.supervisor.find(id).identity.Address, nil
}

// Power does not wait for a host to boot. Neither does AWS.
func (s site) Power(id string, on bool) error {
	if !on {
		return s.supervisor.find(id).kill(context.Background())
	}

	_, err := s.supervisor.find(id).ensureRunning()

	return err
}

func (s site) IsOn(id string) bool { return s.supervisor.find(id).running() != nil }

func (s site) Remove(id string) error {
	if err := s.supervisor.find(id).retire(context.Background()); err != nil {
		return err
	}

	s.supervisor.mutex.Lock()
	delete(s.supervisor.members, id)
	s.supervisor.mutex.Unlock()

	return folder.Remove(s.supervisor.hostFolder(id))
}
