package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/network"
)

func (s *supervisor) status(context.Context, control.Nothing) (control.Status, error) {
	s.mutex.Lock()
	members := slices.Collect(maps.Values(s.members))
	s.mutex.Unlock()

	status := control.Status{SupervisorPID: os.Getpid(), AWS: s.aws.Load() != nil, Members: make([]control.Member, len(members))}
	for index, member := range members {
		status.Members[index] = member.describe()
	}

	slices.SortFunc(status.Members, func(a, b control.Member) int { return a.Address.Compare(b.Address) })

	return status, nil
}

func (s *supervisor) get(_ context.Context, name string) (control.Member, error) {
	return s.with(name, func(*member) error { return nil })
}

func (s *supervisor) add(ctx context.Context, spec control.HostSpec) (control.Member, error) {
	if err := s.addHost(spec, nil); err != nil {
		return control.Member{}, err
	}

	return s.start(ctx, spec.Name)
}

func (s *supervisor) start(ctx context.Context, name string) (control.Member, error) {
	if name == control.ServerName {
		s.addServer()
	}

	return s.with(name, func(found *member) error { return found.start(ctx) })
}

func (s *supervisor) kill(ctx context.Context, name string) (control.Member, error) {
	return s.with(name, func(found *member) error { return found.kill(ctx) })
}

func (s *supervisor) markEnrolled(_ context.Context, name string) (control.Member, error) {
	return s.with(name, func(found *member) error {
		found.markEnrolled()

		return nil
	})
}

// with acts on the member of that name, and describes it as it is afterwards.
func (s *supervisor) with(name string, act func(*member) error) (control.Member, error) {
	found := s.find(name)

	switch {
	case found == nil && name == control.ServerName:
		return control.Member{}, errors.New("this lab has no server; `hostler lab up` adds one")
	case found == nil:
		return control.Member{}, fmt.Errorf("the lab has no host %q; `hostler lab list` shows those it has", name)
	}

	if err := act(found); err != nil {
		return control.Member{}, err
	}

	return found.describe(), nil
}

func (s *supervisor) lookup(name string) (netip.Addr, bool) {
	if found := s.find(name); found != nil {
		return found.identity.Address, true
	}

	if aws := s.aws.Load(); aws != nil {
		return aws.fleet.Lookup(name + "." + network.Domain)
	}

	return netip.Addr{}, false
}

func (s *supervisor) find(name string) *member {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	return s.members[name]
}
